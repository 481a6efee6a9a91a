// The baseline runs the very kernels that gplan is given.
#include "../kernels/affine.cu"
#include "../kernels/chain.cu"
