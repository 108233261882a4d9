// Running a per-thread body as a CUDA kernel.
#pragma once

#include <cstdint>

namespace lsdgf {

/// Throws if the last launch failed.
void CheckLaunch();

#ifdef __CUDACC__
constexpr int kThreadsABlock = 256;

template <typename Body>
__global__ void __launch_bounds__(kThreadsABlock)
    ForEachKernel(int64_t count, const __grid_constant__ Body body) {
  const int64_t i = int64_t{blockIdx.x} * kThreadsABlock + threadIdx.x;
  if (i < count) body(i);
}

template <typename Body>
void Launch(int64_t count, const Body& body) {
  if (count == 0) return;
  ForEachKernel<<<(count - 1) / kThreadsABlock + 1, kThreadsABlock>>>(count, body);
  CheckLaunch();
}
#endif

}  // namespace lsdgf
