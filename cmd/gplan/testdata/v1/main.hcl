# Every kind of node and buffer. The stored files beside this one were made from it, and are never made again.
variable "a" { default = 1 }

program "p" { source = "kernels.ptx" }

buffer "x" {
  type  = "f32"
  shape = [2, 2]
}

buffer "identity" {
  type   = "f32"
  values = [[1, 0], [0, 1]]
}

buffer "noise" {
  type      = "f16"
  shape     = [3]
  alignment = 1024
  random {
    seed   = 7
    normal = [0, 1]
  }
}

buffer "in" {
  type  = "f32"
  shape = [4]
  file  = "in.txt"
}

buffer "product" {
  type      = "f32"
  shape     = [2, 2]
  transient = true
}

buffer "seen" {
  type   = "f32"
  shape  = [2, 2]
  memory = "host"
}

buffer "flag" {
  type  = "i32"
  shape = [1]
  fill  = 1
}

buffer "pass" {
  type  = "i64"
  shape = [1]
}

buffer "step" {
  type  = "f32"
  shape = [1]
  lifecycle { prevent_destroy = true }
}

buffer "total" {
  type    = "f32"
  shape   = [1]
  program = program.p
  symbol  = "total"
}

setup {
  kernel "accumulate" {
    program = program.p
    grid    = [1]
    block   = [4]
    args    = [buffer.x, buffer.in]
  }
}

loop "twice" {
  max_iterations = 2
  while          = buffer.flag
  index          = buffer.pass

  conditional "if" {
    condition = buffer.flag
    then {
      kernel "add" {
        program = program.p
        grid    = [1]
        block   = [4]
        args    = [buffer.x, var.a, 4]
      }
    }
    else {
      memset "clear" {
        to    = view(buffer.x, 1, 2)
        value = 0
      }
    }
  }
}

group "copy" {
  gemm "same" {
    a = buffer.x
    b = buffer.identity
    c = buffer.product
  }

  memcpy "out" {
    from    = buffer.product
    to      = buffer.seen
    enabled = true
  }
}

event_record "copied" { depends_on = [group.copy] }

event_wait "copied" { event = event_record.copied }

host "show" {
  function = "print"
  args     = [buffer.seen]
}

barrier "all" {}

kernel "put" {
  program = program.p
  grid    = [1]
  block   = [1]
  args    = [buffer.step, counter(100, 10)]
  stream  = 1
  cost    = 2.5
}

kernel "tally" {
  program = program.p
  grid    = [1]
  block   = [1]
}

output "x" { value = buffer.x }

output "note" { value = { text = "a < b & c", list = [1.5, true] } }
