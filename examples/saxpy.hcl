# Each replay adds a * x to y.

variable "a" { default = 2 }
variable "n" { default = 1024 }

program "blas" { source = "saxpy.cu" }

buffer "x" {
  type  = "f32"
  shape = [var.n]
  fill  = 1
}

# A buffer starts as zeros, and keeps its contents across replays and edits.
buffer "y" {
  type  = "f32"
  shape = buffer.x.shape
}

# The label names the function in the program.
kernel "saxpy" {
  program = program.blas
  threads = [buffer.y.length]
  block   = [256]
  args    = [var.a, buffer.x, buffer.y, buffer.y.length]
}

output "y" { value = buffer.y }

# `gplan test` runs this, from fresh buffers.
check "accumulates" {
  replays = 100
  value   = buffer.y
  equals  = 100 * var.a
  rtol    = 1e-5
}
