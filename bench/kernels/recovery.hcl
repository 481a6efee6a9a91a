variable "parts" { type = number }
variable "words" { type = number }
variable "phase" { default = "tick" }
variable "offset" { default = 0 }

program "recovery" { source = "recovery.cu" }

locals {
  grid = [min(cdiv(var.words, 4096), 1024)]
}

buffer "part" {
  count = var.parts
  type  = "u32"
  shape = [var.words]
}

buffer "sums" {
  type  = "u64"
  shape = [var.parts]
}

buffer "ticks" {
  type  = "u32"
  shape = [1]
}

kernel "scramble" {
  count   = var.parts
  enabled = var.phase == "scramble"
  program = program.recovery
  grid    = local.grid
  block   = [256]
  args    = [buffer.part[count.index], var.words, count.index + 1]
}

memset "clear" {
  to    = buffer.sums
  value = 0
}

kernel "checksum" {
  count   = var.parts
  enabled = var.phase == "checksum"
  program = program.recovery
  grid    = local.grid
  block   = [256]
  args    = [buffer.part[count.index], var.words, view(buffer.sums, count.index, 1)]
}

kernel "tick" {
  program = program.recovery
  grid    = [1]
  block   = [1]
  args    = [buffer.ticks, var.offset]
}

output "sums" { value = buffer.sums }
output "ticks" { value = buffer.ticks }
