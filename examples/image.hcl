# Sharpens an 8-bit PNG image. For a folder of frames, each the size of the input:
#
#   gplan run examples/image.hcl -feed 'buffer.input=in/*.png' -collect buffer.result=out/%04d.png

variable "input" { default = "data/frames/0.png" }
variable "output" { default = "out/sharpened.png" }

variable "sigma" {
  description = "The size of the details to bring out, in pixels"
  default     = 1.5

  validation {
    condition     = var.sigma > 0
    error_message = "Sigma must be above zero."
  }
}

variable "amount" {
  description = "How much to bring them out"
  default     = 1.5
}

program "image" { source = "image.cu" }

# The file gives the shape: [height, width], and then channels unless it is gray.
buffer "input" {
  type = "u8"
  file = var.input
}

buffer "result" {
  type  = "u8"
  shape = buffer.input.shape
}

buffer "stage" {
  for_each  = ["across", "blurred", "sharp"]
  type      = "f32"
  shape     = buffer.input.shape
  transient = true
}

locals {
  n        = buffer.input.length
  height   = buffer.input.shape[0]
  width    = buffer.input.shape[1]
  channels = local.n / (local.height * local.width)
}

# This one is not fusible: the next kernel reads what other threads wrote here.
kernel "blur_across" {
  program  = program.image
  function = "blur<unsigned char>"
  threads  = [local.n]
  block    = [256]
  args     = [buffer.input, buffer.stage["across"], local.n, local.width, local.channels, var.sigma]
}

# From here on, no thread touches what another writes. So these three may
# become one launch, with the two stages between them in registers.
kernel "blur_down" {
  program  = program.image
  function = "blur<float>"
  threads  = [local.n]
  block    = [256]
  args     = [buffer.stage["across"], buffer.stage["blurred"], local.n, local.height, local.width * local.channels, var.sigma]
  fusible  = true
}

kernel "sharpen" {
  program = program.image
  threads = [local.n]
  block   = [256]
  args    = [buffer.input, buffer.stage["blurred"], buffer.stage["sharp"], local.n, var.amount]
  fusible = true
}

kernel "quantize" {
  program = program.image
  threads = [local.n]
  block   = [256]
  args    = [buffer.stage["sharp"], buffer.result, local.n]
  fusible = true
}

output "result" {
  value = buffer.result
  file  = var.output
}

# SciPy's Gaussian filter, with the default variables: see data/generate.py.
check "matches_scipy" {
  count = var.input == "data/frames/0.png" ? 1 : 0
  value = buffer.result
  file  = "data/image_expected.png"
  atol  = 1
}
