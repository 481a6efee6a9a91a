// An unsharp mask. Each thread takes one sample: one channel of one pixel.
#include <math.h>

__device__ int sample_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// A Gaussian blur along one axis, which has extent pixels, stride samples apart.
// Pixels at the edge repeat beyond it.
template <typename T> __global__ void blur(const T *in, float *out, int n, int extent, int stride, float sigma) {
  int i = sample_index();
  if (i >= n) return;
  int at = i / stride % extent, radius = (int)(3 * sigma + 0.5f);
  float sum = 0, weights = 0;
  for (int d = -radius; d <= radius; d++) {
    float weight = expf(-0.5f * d * d / (sigma * sigma));
    sum += weight * in[i + (min(max(at + d, 0), extent - 1) - at) * stride];
    weights += weight;
  }
  out[i] = sum / weights;
}

// Adds more of what blurring takes away.
__global__ void sharpen(const unsigned char *original, const float *blurred, float *out, int n, float amount) {
  int i = sample_index();
  if (i < n) out[i] = original[i] + amount * (original[i] - blurred[i]);
}

__global__ void quantize(const float *in, unsigned char *out, int n) {
  int i = sample_index();
  if (i < n) out[i] = (unsigned char)rintf(fminf(fmaxf(in[i], 0), 255));
}
