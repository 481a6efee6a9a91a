// One explicit step of the heat equation. Beyond the plate's edges it is 0 degrees.
__global__ void diffuse(const float *field, float *next, int rows, int columns, float coefficient) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;

  size_t i = (size_t)row * columns + column;
  float up = row > 0 ? field[i - columns] : 0;
  float down = row < rows - 1 ? field[i + columns] : 0;
  float left = column > 0 ? field[i - 1] : 0;
  float right = column < columns - 1 ? field[i + 1] : 0;
  next[i] = field[i] + coefficient * (up + down + left + right - 4 * field[i]);
}
