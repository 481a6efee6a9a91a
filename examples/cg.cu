// Conjugate gradient for a symmetric positive definite matrix in CSR form.
//
// A dot product takes no launch of its own: one kernel leaves a partial sum for
// each block, and every block of the next adds them up. All use the same grid.
#include "reduce.cuh"

#define FOR_EACH_ROW(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)

__device__ bool is_first_thread() { return blockIdx.x == 0 && threadIdx.x == 0; }

__device__ void leave_partial(double x, double *partials) {
  x = block_sum(x);
  if (threadIdx.x == 0) partials[blockIdx.x] = x;
}

__device__ double total(const double *partials) {
  double x = 0;
  for (int i = threadIdx.x; i < gridDim.x; i += blockDim.x) x += partials[i];
  return block_sum(x);
}

// Builds the five-point Laplacian of a side by side grid.
__global__ void laplacian(int side, int *starts, int *columns, double *values) {
  int n = side * side;
  FOR_EACH_ROW(i, n) {
    int y = i / side, x = i % side;
    // Each earlier row has five entries, less one for each edge that its point lies on.
    int k = 5 * i - min(i, side) - max(i - (n - side), 0) - (y + (x > 0)) - y;
    starts[i] = k;
    if (y > 0) columns[k] = i - side, values[k++] = -1;
    if (x > 0) columns[k] = i - 1, values[k++] = -1;
    columns[k] = i, values[k++] = 4;
    if (x < side - 1) columns[k] = i + 1, values[k++] = -1;
    if (y < side - 1) columns[k] = i + side, values[k++] = -1;
    if (i == n - 1) starts[n] = k;
  }
}

// x = 0, so the residual r and the direction p are b.
__global__ void start(int n, const double *b, double *x, double *r, double *p, double *rr_partials) {
  double rr = 0;
  FOR_EACH_ROW(i, n) {
    x[i] = 0;
    r[i] = p[i] = b[i];
    rr += b[i] * b[i];
  }
  leave_partial(rr, rr_partials);
}

__global__ void measure(const double *rr_partials, double *bb, double *rr, int *iterations, int *unfinished) {
  double sum = total(rr_partials);
  if (is_first_thread()) {
    *bb = *rr = sum;
    *iterations = 0;
    *unfinished = sum != 0;
  }
}

// q = A p
__global__ void multiply(int n, const int *__restrict__ starts, const int *__restrict__ columns,
                         const double *__restrict__ values, const double *__restrict__ p, double *__restrict__ q,
                         double *pq_partials) {
  double pq = 0;
  FOR_EACH_ROW(i, n) {
    double sum = 0;
    for (int k = starts[i]; k < starts[i + 1]; k++) sum += values[k] * p[columns[k]];
    q[i] = sum;
    pq += p[i] * sum;
  }
  leave_partial(pq, pq_partials);
}

// r -= alpha q. The next kernel overwrites rr, so it gets a copy, in step.
__global__ void descend(int n, const double *pq_partials, const double *rr, const double *__restrict__ q,
                        double *__restrict__ r, double *rr_partials, double *step) {
  double alpha = *rr / total(pq_partials), new_rr = 0;
  FOR_EACH_ROW(i, n) {
    r[i] -= alpha * q[i];
    new_rr += r[i] * r[i];
  }
  leave_partial(new_rr, rr_partials);
  if (is_first_thread()) step[0] = alpha, step[1] = *rr;
}

// x += alpha p, and p = r + beta p. Decides whether the loop goes on.
__global__ void turn(int n, const double *rr_partials, const double *step, const double *__restrict__ r,
                     double *__restrict__ p, double *__restrict__ x, double tolerance, const double *bb, double *rr,
                     int *iterations, int *unfinished) {
  double new_rr = total(rr_partials), alpha = step[0], beta = new_rr / step[1];
  FOR_EACH_ROW(i, n) {
    x[i] += alpha * p[i];
    p[i] = r[i] + beta * p[i];
  }
  if (is_first_thread()) {
    *rr = new_rr;
    *iterations += 1;
    *unfinished = !(new_rr <= tolerance * tolerance * *bb);  // NaN has not converged
  }
}
