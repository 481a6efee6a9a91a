# Each replay adds a to every element of x.
variable "a" { default = 1 }
variable "n" { default = 4 }

program "p" { source = "kernels.ptx" }

buffer "x" {
  type  = "f32"
  shape = [var.n]
}

kernel "add" {
  program = program.p
  threads = [var.n]
  block   = [32]
  args    = [buffer.x, var.a, var.n]
}

output "x" { value = buffer.x }
