#include "engines/gpu/cuda.hpp"

#include <atomic>

#include "caffe/common.hpp"
#include "common/launch.hpp"

namespace lsdgf {

void CheckLaunch() { CUDA_POST_KERNEL_CHECK; }

namespace gpu {

static std::atomic<bool> pool_in_use = false;

/// The current device's. It keeps its memory, since each pass asks for the same sizes again.
static cudaMemPool_t Pool() {
  static thread_local int known_device = -1;
  static thread_local cudaMemPool_t pool;
  int device;
  CUDA_CHECK(cudaGetDevice(&device));
  if (device != known_device) {
    uint64_t kept = UINT64_MAX;
    CUDA_CHECK(cudaDeviceGetDefaultMemPool(&pool, device));
    CUDA_CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
    known_device = device;
    pool_in_use = true;
  }
  return pool;
}

Buffer::Buffer(size_t bytes, const void* contents) {
  if (bytes) CUDA_CHECK(cudaMallocFromPoolAsync(&data_, bytes, Pool(), nullptr));
  if (contents) CUDA_CHECK(cudaMemcpy(data_, contents, bytes, cudaMemcpyHostToDevice));
}

// These two run in destructors, perhaps after CUDA has shut down, so they cannot report failure.
Buffer::~Buffer() {
  if (data_) cudaFreeAsync(data_, nullptr);
}

void Buffer::ReleaseIdle() {
  int device;
  cudaMemPool_t pool;
  if (!pool_in_use || cudaGetDevice(&device) || cudaDeviceGetDefaultMemPool(&pool, device)) return;
  cudaStreamSynchronize(nullptr);
  cudaMemPoolTrimTo(pool, 0);
}

void Cuda::Multiply(const Products& p) {
  // cuBLAS is column-major, so it is asked for cᵀ = bᵀ·aᵀ.
  const float zero = 0;
  const cublasHandle_t handle = caffe::Caffe::cublas_handle();
  if (p.tf32) CUBLAS_CHECK(cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH));
  const cublasStatus_t multiplied = cublasSgemmStridedBatched(
      handle, p.b_turned ? CUBLAS_OP_T : CUBLAS_OP_N, p.a_turned ? CUBLAS_OP_T : CUBLAS_OP_N,
      p.columns, p.rows, p.depth, &p.scale, p.b, p.b_turned ? p.depth : p.columns,
      int64_t{p.depth} * p.columns, p.a, p.a_turned ? p.rows : p.depth, int64_t{p.rows} * p.depth,
      &zero, p.c, p.columns, int64_t{p.rows} * p.columns, p.count);
  if (p.tf32) CUBLAS_CHECK(cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH));
  CUBLAS_CHECK(multiplied);
}

}  // namespace gpu
}  // namespace lsdgf
