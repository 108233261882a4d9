// What the GPU engine needs of a device. All its work is queued on CUDA's default stream, as
// Caffe's is. The tests have a twin of `Cuda` that runs on the host.
#pragma once

#include <cstddef>

namespace lsdgf::gpu {

/// Uninitialised device memory from CUDA's pool. Neither taking nor returning it waits for the GPU.
class Buffer {
 public:
  /// With `contents`, a copy of that host memory.
  explicit Buffer(size_t bytes, const void* contents = nullptr);
  Buffer(const Buffer&) = delete;
  ~Buffer();

  template <typename T>
  operator T*() const {
    return static_cast<T*>(data_);
  }

  /// Returns the pool's idle memory to the driver.
  static void ReleaseIdle();

 private:
  void* data_ = nullptr;
};

/// `count` products c = scale·a·b of row-major matrices that lie end to end. c is rows×columns, and
/// a turned factor is stored as its transpose.
struct Products {
  int count, rows, columns, depth;
  const float* a;
  bool a_turned;
  const float* b;
  bool b_turned;
  float* c;
  /// Whether tensor cores may round the factors.
  bool tf32 = false;
  float scale = 1;
};

struct Cuda {
  using Buffer = gpu::Buffer;

  /// For the bodies that kernels.cu lists.
  template <typename Body>
  static void Run(const Body& body);

  static void Multiply(const Products& products);

  static auto* Data(const auto& blob) { return blob.gpu_data(); }
};

}  // namespace lsdgf::gpu
