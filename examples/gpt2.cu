// GPT-2 for one token at a time. At batch 1 the time goes into reading the
// weights once, so each matrix takes one launch, with what surrounds it fused in.
//
// Matrices are [outputs, inputs]: a warp takes a row, and reads it 16 bytes a lane.
#include <math.h>

#include "reduce.cuh"

extern __shared__ float4 shared[];

__device__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

__device__ int warp_row() { return (blockIdx.x * blockDim.x + threadIdx.x) / 32; }

__device__ bool is_first_lane() { return threadIdx.x % 32 == 0; }

// One row of a matrix times x.
__device__ float row_dot(const float4 *__restrict__ matrix, int row, const float4 *x, int inputs) {
  constexpr int batch = 6;  // loads in flight for each lane, to hide their latency
  int n = inputs / 4;
  float sum = 0;
  for (int first = threadIdx.x % 32; first < n; first += 32 * batch) {
    float4 w[batch];
#pragma unroll
    for (int j = 0; j < batch; j++) w[j] = matrix[(size_t)row * n + min(first + 32 * j, n - 1)];
#pragma unroll
    for (int j = 0; j < batch; j++) {
      float product = dot(w[j], x[min(first + 32 * j, n - 1)]);
      sum += first + 32 * j < n ? product : 0;
    }
  }
  return warp_sum(sum);
}

// Layer normalization, into shared memory. It is cheaper for every block to repeat it than to launch it.
__device__ void normalize(const float4 *x, const float4 *scale, const float4 *shift, int width) {
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < width / 4; i += blockDim.x) sum += dot(x[i], {1, 1, 1, 1});
  float mean = block_sum(sum) / width;
  for (int i = threadIdx.x; i < width / 4; i += blockDim.x) {
    float4 centred = {x[i].x - mean, x[i].y - mean, x[i].z - mean, x[i].w - mean};
    shared[i] = centred;
    squares += dot(centred, centred);
  }
  float r = rsqrtf(block_sum(squares) / width + 1e-5f);
  for (int i = threadIdx.x; i < width / 4; i += blockDim.x) {
    float4 c = shared[i], g = scale[i], b = shift[i];
    shared[i] = {c.x * r * g.x + b.x, c.y * r * g.y + b.y, c.z * r * g.z + b.z, c.w * r * g.w + b.w};
  }
  __syncthreads();
}

// Starts a text with the prompt. A token of -1 is yet to be chosen.
__global__ void begin(const int *prompt, int length, int *tokens, int context, int *position) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < context) tokens[i] = i < length ? prompt[i] : -1;
  if (i == 0) *position = 0;
}

__global__ void embed(const int *tokens, const int *position, const float *wte, const float *wpe, float *x, int width) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < width) x[i] = wte[(size_t)tokens[*position] * width + i] + wpe[*position * width + i];
}

// Makes the query, and adds a key and a value to the cache, which is [2, context, width].
__global__ void project_qkv(const float4 *x, const float4 *scale, const float4 *shift, const float4 *__restrict__ weight,
                            const float *bias, const int *position, float *query, float *cache, int width, int context) {
  int row = warp_row(), t = *position;
  float b = bias[row];
  normalize(x, scale, shift, width);
  float y = row_dot(weight, row, shared, width) + b;
  if (!is_first_lane()) return;
  if (row < width) query[row] = y;
  else cache[((row / width - 1) * context + t) * width + row % width] = y;
}

// Attention, a block for each head. The block is 32 teams of head_size / 4 lanes.
// Each team keeps a running softmax over every 32nd position; then they are merged.
__global__ void attend(const float4 *query, const float4 *__restrict__ cache, const int *position, float *out, int width,
                       int context) {
  constexpr int teams = 32, batch = 4, max_head_size = 128;
  __shared__ float peaks[teams], totals[teams], sums[teams * max_head_size];
  int lanes = blockDim.x / teams, head_size = 4 * lanes, team = threadIdx.x / lanes;
  int column = blockIdx.x * lanes + threadIdx.x % lanes, last = *position;
  float4 q = query[column], sum = {0, 0, 0, 0};
  float scale = rsqrtf(head_size), peak = -1e30f, total = 0;

  for (int first = 0; first <= last; first += teams * batch) {
    float4 k[batch], v[batch];
#pragma unroll
    for (int j = 0; j < batch; j++) {
      int t = min(first + teams * j + team, last);
      k[j] = cache[t * (width / 4) + column];
      v[j] = cache[(context + t) * (width / 4) + column];
    }
#pragma unroll
    for (int j = 0; j < batch; j++) {
      float score = warp_sum(dot(q, k[j]), lanes) * scale;
      if (first + teams * j + team > last) score = -INFINITY;
      float higher = fmaxf(peak, score), fade = expf(peak - higher), p = expf(score - higher);
      sum = {sum.x * fade + p * v[j].x, sum.y * fade + p * v[j].y, sum.z * fade + p * v[j].z, sum.w * fade + p * v[j].w};
      total = total * fade + p;
      peak = higher;
    }
  }

  if (threadIdx.x % lanes == 0) peaks[team] = peak, totals[team] = total;
  __syncthreads();
  // Every warp finds the overall softmax, with a lane for each team.
  float other = peaks[threadIdx.x % 32], highest = other;
  for (int distance = 16; distance > 0; distance /= 2) highest = fmaxf(highest, __shfl_xor_sync(~0u, highest, distance));
  float share = expf(peak - highest) / warp_sum(totals[threadIdx.x % 32] * expf(other - highest));
  float *mine = sums + 4 * threadIdx.x;
  mine[0] = sum.x * share, mine[1] = sum.y * share, mine[2] = sum.z * share, mine[3] = sum.w * share;
  __syncthreads();
  if (threadIdx.x >= head_size) return;
  float merged = 0;
  for (int i = 0; i < teams; i++) merged += sums[i * head_size + threadIdx.x];
  out[blockIdx.x * head_size + threadIdx.x] = merged;
}

// x += weight * in + bias
__global__ void project_add(const float4 *__restrict__ in, const float4 *__restrict__ weight, const float *bias, float *x,
                            int inputs) {
  int row = warp_row();
  float before = x[row] + bias[row];
  float y = row_dot(weight, row, in, inputs);
  if (is_first_lane()) x[row] = before + y;
}

// hidden = gelu(weight * normalize(x) + bias)
__global__ void expand(const float4 *x, const float4 *scale, const float4 *shift, const float4 *__restrict__ weight,
                       const float *bias, float *hidden, int width) {
  int row = warp_row();
  float b = bias[row];
  normalize(x, scale, shift, width);
  float y = row_dot(weight, row, shared, width) + b;
  if (is_first_lane()) hidden[row] = 0.5f * y * (1 + tanhf(0.7978845608f * (y + 0.044715f * y * y * y)));
}

// logits = wte * normalize(x). There are many rows, so each warp takes several.
__global__ void unembed(const float4 *x, const float4 *scale, const float4 *shift, const float4 *__restrict__ wte,
                        float *logits, int width, int vocabulary) {
  normalize(x, scale, shift, width);
  for (int row = warp_row(); row < vocabulary; row += gridDim.x * blockDim.x / 32) {
    float y = row_dot(wte, row, shared, width);
    if (is_first_lane()) logits[row] = y;
  }
}

// Leaves every lane with the warp's highest logit, and the first token that has it.
__device__ void warp_best(float &logit, int &token) {
  for (int distance = 16; distance > 0; distance /= 2) {
    float other_logit = __shfl_xor_sync(~0u, logit, distance);
    int other_token = __shfl_xor_sync(~0u, token, distance);
    if (other_logit > logit || (other_logit == logit && other_token < token)) logit = other_logit, token = other_token;
  }
}

// Greedy sampling, in one block of 1024 threads. It leaves the prompt alone, and stops at the context's end.
__global__ void choose(const float *__restrict__ logits, int vocabulary, int *tokens, int context, int *position) {
  __shared__ float warp_logits[32];
  __shared__ int warp_tokens[32];
  float logit = -INFINITY;
  int token = 0;
#pragma unroll 8
  for (int i = threadIdx.x; i < vocabulary; i += 1024) {
    if (logits[i] > logit) logit = logits[i], token = i;
  }
  warp_best(logit, token);
  if (is_first_lane()) warp_logits[threadIdx.x / 32] = logit, warp_tokens[threadIdx.x / 32] = token;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  logit = warp_logits[threadIdx.x], token = warp_tokens[threadIdx.x];
  warp_best(logit, token);
  if (threadIdx.x > 0) return;
  int next = *position + 1;
  if (next == context) return;
  if (tokens[next] < 0) tokens[next] = token;
  *position = next;
}
