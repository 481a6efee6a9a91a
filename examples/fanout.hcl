# Fan-out and join: x + x^2 + x^3 + ..., with a branch of the graph for each term.
#
#             ┌─ power[0] ─┐
#   upload ───┼─ power[1] ─┼─── join ─── download
#             └─   ...    ─┘
#
# No edge is written here: gplan finds them from what each node reads and writes.

variable "branches" { default = 4 }
variable "n" { default = 1000 }

locals {
  samples = [for i in range(var.n) : i / var.n]
}

program "series" { source = "fanout.cu" }

# Pinned host memory, which the graph copies from and to on each replay.
buffer "input" {
  type   = "f32"
  memory = "host"
  values = local.samples
}

buffer "result" {
  type   = "f32"
  memory = "host"
  shape  = [var.n]
}

# What is on the device matters only within a replay.
buffer "x" {
  type      = "f32"
  shape     = [var.n]
  transient = true
}

buffer "terms" {
  type      = "f32"
  shape     = [var.branches, var.n]
  transient = true
}

buffer "sum" {
  type      = "f32"
  shape     = [var.n]
  transient = true
}

memcpy "upload" {
  from = buffer.input
  to   = buffer.x
}

# Each instance writes a row of its own, so they all run side by side.
kernel "power" {
  count   = var.branches
  program = program.series
  threads = [var.n]
  block   = [256]
  args    = [buffer.x, view(buffer.terms, count.index * var.n, var.n), count.index + 1, var.n]
}

kernel "join" {
  program = program.series
  threads = [var.n]
  block   = [256]
  args    = [buffer.terms, buffer.sum, var.branches, var.n]
}

memcpy "download" {
  from = buffer.sum
  to   = buffer.result
}

output "result" { value = buffer.result }

check "geometric_series" {
  value  = buffer.result
  equals = [for x in local.samples : x * (1 - pow(x, var.branches)) / (1 - x)]
  rtol   = 1e-5
}
