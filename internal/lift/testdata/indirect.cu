// Kernels that change managed memory which they were not given, through a pointer that a kernel or the host stored.
#include <cstdio>

__global__ void remember(int **slot, int *x) { *slot = x; }
__global__ void add(int **slot, int term) { (*slot)[threadIdx.x] += term; }
__global__ void multiply(int **table, int factor) { if (*table) (*table)[threadIdx.x] *= factor; }
__global__ void total(int *sum, const int *x, const int *y) { sum[threadIdx.x] = x[threadIdx.x] + y[threadIdx.x]; }

int main() {
  int *x, *y, *sum, **slot, **table, host[4] = {1, 2, 3, 4};
  cudaMallocManaged(&x, sizeof host), cudaMallocManaged(&y, sizeof host), cudaMallocManaged(&table, sizeof(int *));
  cudaMalloc(&sum, sizeof host), cudaMalloc(&slot, sizeof(int *));
  cudaMemcpy(x, host, sizeof host, cudaMemcpyDefault), cudaMemcpy(y, host, sizeof host, cudaMemcpyDefault);
  *table = nullptr;
  remember<<<1, 1>>>(slot, x);
  add<<<1, 4>>>(slot, 5);
  multiply<<<1, 4>>>(table, 3);
  cudaDeviceSynchronize();
  *table = y;
  multiply<<<1, 4>>>(table, 3);
  total<<<1, 4>>>(sum, x, y);
  cudaMemcpy(host, sum, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d\n", host[3]);
  return cudaGetLastError();
}
