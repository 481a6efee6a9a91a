# Conjugate gradient: each replay solves A x = b from x = 0, where A is the sparse
# Laplacian of a square grid. The loop runs on the device until the residual is
# small, and the host takes no part in it.

variable "side" {
  description = "The grid's side: 1000 gives a million unknowns"
  default     = 24
}

variable "tolerance" {
  description = "The solver stops at |b - A x| <= tolerance * |b|"
  default     = 1e-8
}

variable "output" {
  description = "A .npy file to save x to, in place of printing it"
  type        = string
  default     = null
}

locals {
  n        = var.side * var.side
  nonzeros = 5 * local.n - 4 * var.side
  block    = [256]

  # Few enough blocks that a large GPU runs them all at once.
  grid = [min(cdiv(local.n, 256), 768)]
}

program "cg" { source = "cg.cu" }

# The matrix, in compressed sparse rows.
buffer "starts" {
  type  = "i32"
  shape = [local.n + 1]
}

buffer "columns" {
  type  = "i32"
  shape = [local.nonzeros]
}

buffer "values" {
  type  = "f64"
  shape = [local.nonzeros]
}

# This runs once, at apply, and not on each replay.
setup {
  kernel "laplacian" {
    program = program.cg
    grid    = local.grid
    block   = local.block
    args    = [var.side, buffer.starts, buffer.columns, buffer.values]
  }
}

buffer "b" {
  type  = "f64"
  shape = [local.n]
  fill  = 1
}

buffer "x" {
  type  = "f64"
  shape = [local.n]
}

buffer "iterations" {
  type  = "i32"
  shape = [1]
}

# The solver's working space, by length: r is the residual, p the direction and
# q = A p; rr, pq and bb are dot products.
buffer "work" {
  for_each = {
    r           = local.n
    p           = local.n
    q           = local.n
    rr_partials = local.grid[0]
    pq_partials = local.grid[0]
    rr          = 1
    bb          = 1
    step        = 2
  }
  type      = "f64"
  shape     = [each.value]
  transient = true
}

buffer "unfinished" {
  type      = "i32"
  shape     = [1]
  transient = true
}

locals {
  work = buffer.work
}

kernel "start" {
  program = program.cg
  grid    = local.grid
  block   = local.block
  args    = [local.n, buffer.b, buffer.x, local.work.r, local.work.p, local.work.rr_partials]
}

kernel "measure" {
  program = program.cg
  grid    = local.grid
  block   = local.block
  args    = [local.work.rr_partials, local.work.bb, local.work.rr, buffer.iterations, buffer.unfinished]
}

loop "solve" {
  while          = buffer.unfinished
  max_iterations = 20 * var.side
  on_limit       = "error"

  kernel "multiply" {
    program = program.cg
    grid    = local.grid
    block   = local.block
    args    = [local.n, buffer.starts, buffer.columns, buffer.values, local.work.p, local.work.q, local.work.pq_partials]
  }

  kernel "descend" {
    program = program.cg
    grid    = local.grid
    block   = local.block
    args    = [local.n, local.work.pq_partials, local.work.rr, local.work.q, local.work.r, local.work.rr_partials, local.work.step]
  }

  kernel "turn" {
    program = program.cg
    grid    = local.grid
    block   = local.block
    args = [
      local.n, local.work.rr_partials, local.work.step, local.work.r, local.work.p, buffer.x,
      var.tolerance, local.work.bb, local.work.rr, buffer.iterations, buffer.unfinished,
    ]
  }
}

output "iterations" { value = buffer.iterations }

output "x" {
  value = buffer.x
  file  = var.output
}

# SciPy's direct solver, with the default variables: see data/generate.py.
check "matches_scipy" {
  count = var.side == 24 ? 1 : 0
  value = buffer.x
  file  = "data/cg_expected.npy"
  rtol  = 1e-7
}
