// y = x to the power of exponent.
__global__ void power(const float *x, float *y, int exponent, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float product = 1;
  for (int k = 0; k < exponent; k++) product *= x[i];
  y[i] = product;
}

// Adds up the rows of a matrix.
__global__ void join(const float *terms, float *sum, int rows, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float total = 0;
  for (int row = 0; row < rows; row++) total += terms[(size_t)row * n + i];
  sum[i] = total;
}
