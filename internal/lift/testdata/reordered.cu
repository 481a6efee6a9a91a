// A graph that is updated from one of the same shape, whose nodes were made in the opposite order.
#include <cstdio>

__global__ void mix(unsigned *x, unsigned factor) { *x = *x * factor + 1; }

// chain runs mix with each factor in turn.
cudaGraph_t chain(unsigned *x, unsigned *factors, bool lastFirst) {
  cudaGraph_t graph;
  cudaGraphNode_t nodes[3];
  cudaGraphCreate(&graph, 0);
  for (int made = 0; made < 3; made++) {
    int i = lastFirst ? 2 - made : made;
    void *args[] = {&x, &factors[i]};
    cudaKernelNodeParams params = {(void *)mix, 1, 1, 0, args};
    cudaGraphAddKernelNode(&nodes[i], graph, nullptr, 0, &params);
  }
  cudaGraphAddDependencies(graph, nodes, nodes + 1, nullptr, 2);
  return graph;
}

int main() {
  unsigned *x, host, before[] = {2, 3, 5}, after[] = {7, 11, 13};
  cudaMalloc(&x, sizeof host), cudaMemset(x, 0, sizeof host);
  cudaGraphExec_t exec;
  cudaGraphInstantiate(&exec, chain(x, before, false));
  cudaGraphLaunch(exec, 0);
  cudaGraphExecUpdateResultInfo info;
  cudaGraphExecUpdate(exec, chain(x, after, true), &info);
  cudaGraphLaunch(exec, 0);
  cudaMemcpy(&host, x, sizeof host, cudaMemcpyDeviceToHost);
  printf("%u\n", host);
  return cudaGetLastError();
}
