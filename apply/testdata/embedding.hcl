# Waits for the program's "ready", copies its memory to the host for its "total", and records its "done".
buffer "theirs" {
  type     = "u8"
  shape    = [4]
  external = true
}

buffer "copy" {
  type   = "u8"
  shape  = [4]
  memory = "host"
}

event_wait "ready" { event = "ready" }

memcpy "down" {
  from = buffer.theirs
  to   = buffer.copy
}

host "total" {
  function = "total"
  args     = [buffer.copy]
}

event_record "done" { event = "done" }
