// Bound by arithmetic: n dependent multiply-adds in each thread.
extern "C" __global__ void churn(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i];
#pragma unroll 16
  for (int step = 0; step < n; step++) x = fmaf(x, 0.999f, 1.0f);
  out[i] = x;
}

// Bound by memory: one read and one write in each thread.
extern "C" __global__ void stream(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + 1.0f;
}
