// Cpu and Gpu offer the same few operations, so a layer states its work once for both.
#pragma once

#include <sstream>
#include <vector>

#include "caffe/layer.hpp"
#include "caffe/util/math_functions.hpp"
#include "common/launch.hpp"

namespace lsdgf {

template <typename Dtype>
using Blobs = std::vector<caffe::Blob<Dtype>*>;

struct Cpu {
  static auto* Data(const auto& blob) { return blob.cpu_data(); }
  static auto* Diff(const auto& blob) { return blob.cpu_diff(); }
  static auto* MutableData(auto& blob) { return blob.mutable_cpu_data(); }
  static auto* MutableDiff(auto& blob) { return blob.mutable_cpu_diff(); }

  template <typename Dtype, typename... Arguments>
  static void Gemm(Arguments... arguments) {
    caffe::caffe_cpu_gemm<Dtype>(arguments...);
  }

  /// Calls body(i) for each i below count, in any order.
  template <typename Body>
  static void ForEach(int count, const Body& body) {
#ifdef _OPENMP
#pragma omp parallel for if (count > 16384)
#endif
    for (int i = 0; i < count; ++i) body(i);
  }
};

#ifdef __CUDACC__
struct Gpu {
  static auto* Data(const auto& blob) { return blob.gpu_data(); }
  static auto* Diff(const auto& blob) { return blob.gpu_diff(); }
  static auto* MutableData(auto& blob) { return blob.mutable_gpu_data(); }
  static auto* MutableDiff(auto& blob) { return blob.mutable_gpu_diff(); }

  template <typename Dtype, typename... Arguments>
  static void Gemm(Arguments... arguments) {
    caffe::caffe_gpu_gemm<Dtype>(arguments...);
  }

  template <typename Body>
  static void ForEach(int count, const Body& body) {
    Launch(count, body);
  }
};
#endif

/// A Caffe layer whose work is Derived::Run<Device> and Derived::RunBack<Device>. The GPU methods
/// are instantiated in a .cu file with LSDGF_INSTANTIATE_GPU.
template <typename Derived, typename Dtype>
class DeviceLayer : public caffe::Layer<Dtype> {
 public:
  using caffe::Layer<Dtype>::Layer;

  /// Shapes and options are refused in one voice, which names the layer.
  template <typename... Parts>
  void Require(bool condition, const Parts&... parts) const {
    if (condition) return;
    std::ostringstream cause;
    (cause << ... << parts);
    LOG(FATAL) << this->type() << " layer '" << this->layer_param_.name() << "': " << cause.str();
  }

  /// Refuses bottoms that are not non-empty N×C×H×W, and a top that is also a bottom.
  void RequireMaps(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) const {
    for (const auto* blob : bottom) {
      Require(blob->num_axes() == 4 && blob->count() > 0, "needs two N C H W bottoms, but has ",
              bottom[0]->shape_string(), " and ", bottom[1]->shape_string());
      for (const auto* output : top) Require(output != blob, "cannot work in place");
    }
  }

 protected:
  void Forward_cpu(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) override {
    static_cast<Derived*>(this)->template Run<Cpu>(bottom, top);
  }
  void Backward_cpu(const Blobs<Dtype>& top, const std::vector<bool>& propagate_down,
                    const Blobs<Dtype>& bottom) override {
    static_cast<Derived*>(this)->template RunBack<Cpu>(top, propagate_down, bottom);
  }
#ifndef CPU_ONLY
  void Forward_gpu(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) override;
  void Backward_gpu(const Blobs<Dtype>& top, const std::vector<bool>& propagate_down,
                    const Blobs<Dtype>& bottom) override;
#endif
};

#ifdef __CUDACC__
template <typename Derived, typename Dtype>
void DeviceLayer<Derived, Dtype>::Forward_gpu(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) {
  static_cast<Derived*>(this)->template Run<Gpu>(bottom, top);
}

template <typename Derived, typename Dtype>
void DeviceLayer<Derived, Dtype>::Backward_gpu(const Blobs<Dtype>& top,
                                               const std::vector<bool>& propagate_down,
                                               const Blobs<Dtype>& bottom) {
  static_cast<Derived*>(this)->template RunBack<Gpu>(top, propagate_down, bottom);
}

#define LSDGF_INSTANTIATE_GPU_AS(Layer, Dtype)                                      \
  template void DeviceLayer<Layer<Dtype>, Dtype>::Forward_gpu(const Blobs<Dtype>&,  \
                                                              const Blobs<Dtype>&); \
  template void DeviceLayer<Layer<Dtype>, Dtype>::Backward_gpu(                     \
      const Blobs<Dtype>&, const std::vector<bool>&, const Blobs<Dtype>&)
#define LSDGF_INSTANTIATE_GPU(Layer)      \
  LSDGF_INSTANTIATE_GPU_AS(Layer, float); \
  LSDGF_INSTANTIATE_GPU_AS(Layer, double)
#endif

}  // namespace lsdgf
