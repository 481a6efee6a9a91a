// Kernels for random pipelines. edits.ptx is what gplan compile makes of this file, less its comments.
#define KERNEL extern "C" __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL scale(const float *__restrict__ in, float *__restrict__ out, float a, unsigned n) {
  if (INDEX < n) out[INDEX] = in[INDEX] * a;
}
KERNEL shift(const float *__restrict__ in, float *__restrict__ out, float a, unsigned n) {
  if (INDEX < n) out[INDEX] = in[INDEX] + a;
}
KERNEL gather(const float *in, float *out, float a, unsigned n) {
  if (INDEX < n) out[INDEX] = fmaf(in[INDEX], a, out[INDEX]);
}
// The test edits this constant in the PTX.
KERNEL damp(float *x, unsigned n) {
  if (INDEX < n) x[INDEX] *= 0.75f;
}
KERNEL mirror(const float *in, float *out, unsigned n) {
  if (INDEX < n) out[INDEX] = in[n - 1 - INDEX];
}
KERNEL tick(float *x, int count, unsigned n) {
  if (INDEX < n) x[INDEX] += count;
}
KERNEL below(const float *x, int *flag, float limit, unsigned n) {
  if (INDEX == 0 && n) *flag = *x < limit;
}
KERNEL number(const int *index, float *x, unsigned n) {
  if (INDEX < n) x[INDEX] += *index;
}
