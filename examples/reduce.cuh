// Sums across threads. They add in a fixed order, so every run gives the same bits.
#pragma once

// The sum over each aligned group of lanes, a power of two up to 32. The whole warp must call it.
template <typename T> __device__ T warp_sum(T x, int lanes = 32) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) x += __shfl_xor_sync(~0u, x, distance);
  return x;
}

// The sum over a block of whole warps. Every thread must call it, and gets the result.
template <typename T> __device__ T block_sum(T x) {
  __shared__ T warps[32];
  int lane = threadIdx.x % 32;
  x = warp_sum(x);
  __syncthreads();  // an earlier call may still be reading
  if (lane == 0) warps[threadIdx.x / 32] = x;
  __syncthreads();
  return warp_sum(lane < blockDim.x / 32 ? warps[lane] : T(0));
}
