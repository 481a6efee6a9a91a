# A stopped workspace of format version 2, from an sm_90 GPU. Never make its files again.
buffer "x" {
  type  = "f32"
  shape = [8, 64]
}
buffer "maps" {
  records = [tensor_map(buffer.x, { box = [4, 32], swizzle = 128, l2_promotion = 64, fill = "nan", width = 48 })]
}
