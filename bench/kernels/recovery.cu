typedef unsigned long long u64;

#define FOR_EACH_WORD(i, n) for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)

// Makes data that no initial contents can reproduce.
__global__ void scramble(unsigned *words, u64 n, unsigned seed) {
  FOR_EACH_WORD(i, n) words[i] = ((unsigned)i + seed) * 2654435761u ^ (unsigned)(i >> 7);
}

// Each weight is odd, so a change to any one word changes the sum.
__global__ void checksum(const unsigned *words, u64 n, u64 *sum) {
  u64 part = 0;
  FOR_EACH_WORD(i, n) part += words[i] * (2 * i + 1);
  atomicAdd(sum, part);
}

// A large offset is an illegal address.
__global__ void tick(unsigned *ticks, u64 offset) { ticks[offset] += 1; }
