// The stand-ins for the transformer's layers. With tf32 or bf16, their products are in tf32.
#pragma once

#include "engines/fast_vit.hpp"
#include "engines/gpu/stand_in.hpp"
#include "engines/gpu/transformer.hpp"

namespace lsdgf::gpu {

template <typename Fast>
class FastFrozen : public StandIn<Fast> {
 public:
  using StandIn<Fast>::StandIn;

 protected:
  void GpuForward(const Floats& bottom, const Floats& top) override {
    const caffe::Blob<float>& blob = *bottom[0];
    const float* x = blob.gpu_data();
    float* y = top[0]->mutable_gpu_data();
    const kernels::Norm norm = {this->blobs_[0]->gpu_data(), this->blobs_[1]->gpu_data()};
    if constexpr (std::is_same_v<Fast, FastLayerNorm>) {
      RunOnColumns<Cuda>(NormaliseTokens{
          {blob.num(), blob.channels(), blob.count(2)}, x, norm.gain, norm.offset, y});
    } else {
      const kernels::Residual residual = {
          {blob.channels(), blob.count(2)}, norm, Linear(2), Linear(4)};
      int heads = 0;
      if constexpr (std::is_same_v<Fast, FastSelfAttention>) heads = this->heads();
      for (int at = 0; at < blob.count(); at += blob.count(1)) {
        AddResidual<Cuda>(residual, heads, DevicePrecision() != Precision::kFp32, x + at, y + at);
      }
    }
  }

  void GpuBackward(const Floats& top, const Flags& down, const Floats& bottom) override {
    this->FastBackward(top, down, bottom);  // which refuses
  }

 private:
  kernels::Linear Linear(int index) const {
    const caffe::Blob<float>& weights = *this->blobs_[index];
    return {weights.gpu_data(), this->blobs_[index + 1]->gpu_data(), weights.shape(0),
            weights.shape(1)};
  }
};

}  // namespace lsdgf::gpu
