// The stand-ins of the decoder and the loss. They stay in float and in Caffe's own layout, in which
// neighbouring threads with a pixel each read neighbouring addresses.
#pragma once

#include "engines/fast_elementwise.hpp"
#include "engines/fast_lsdgf.hpp"
#include "engines/fast_softmax.hpp"
#include "engines/gpu/bodies/regions.hpp"
#include "engines/gpu/bodies/softmax.hpp"
#include "engines/gpu/bodies/sums.hpp"
#include "engines/gpu/stand_in.hpp"
#include "hooks/labels.hpp"
#include "lsdgf/ls_unpooling_layer.hpp"

namespace lsdgf::gpu {

class FastLSUnpooling : public StandIn<lsdgf::FastStencil<LSUnpoolingLayer<float>>> {
 public:
  using StandIn::StandIn;

 protected:
  void GpuForward(const Floats& bottom, const Floats& top) override {
    ApplyInRegions<Cuda>(MakeStencil<Cuda>(bottom, top), false, top[0]->num(), top[0]->channels(),
                         nullptr, bottom[0]->gpu_data(), top[0]->mutable_gpu_data());
  }

  void GpuBackward(const Floats& top, const Flags& down, const Floats& bottom) override {
    if (!down[0]) return;
    ApplyInRegions<Cuda>(MakeStencil<Cuda>(bottom, top), true, top[0]->num(), top[0]->channels(),
                         nullptr, top[0]->gpu_diff(), bottom[0]->mutable_gpu_diff());
  }
};

class FastLSAvePooling : public StandIn<lsdgf::FastLSAvePooling> {
 public:
  using StandIn::StandIn;

 protected:
  void GpuForward(const Floats& bottom, const Floats& top) override {
    Average(bottom, false, bottom[0]->gpu_data(), top[0]->mutable_gpu_data());
  }

  void GpuBackward(const Floats& top, const Flags& down, const Floats& bottom) override {
    if (down[0]) Average(bottom, true, top[0]->gpu_diff(), bottom[0]->mutable_gpu_diff());
  }

 private:
  void Average(const Floats& bottom, bool backward, const float* source, float* target) {
    ApplyInRegions<Cuda>(Window(bottom, bottom[1]->gpu_data(), nullptr), backward, bottom[0]->num(),
                         bottom[0]->channels(), shares_.mutable_gpu_data(), source, target);
  }
};

class FastLog : public StandIn<lsdgf::FastLog> {
 public:
  using StandIn::StandIn;

 protected:
  void GpuForward(const Floats& bottom, const Floats& top) override {
    Cuda::Run(Logarithm{
        {ShapeOf(*top[0])}, log(), bottom[0]->gpu_data(), nullptr, top[0]->mutable_gpu_data()});
  }

  void GpuBackward(const Floats& top, const Flags&, const Floats& bottom) override {
    Cuda::Run(Logarithm{{ShapeOf(*top[0])},
                        log(),
                        bottom[0]->gpu_data(),
                        top[0]->gpu_diff(),
                        bottom[0]->mutable_gpu_diff()});
  }
};

class FastSoftmax : public StandIn<lsdgf::FastSoftmax> {
 public:
  using StandIn::StandIn;

 protected:
  void GpuForward(const Floats& bottom, const Floats& top) override {
    Cuda::Run(
        SoftmaxForward{{ShapeOf(*top[0])}, bottom[0]->gpu_data(), top[0]->mutable_gpu_data()});
  }

  void GpuBackward(const Floats& top, const Flags&, const Floats& bottom) override {
    Cuda::Run(SoftmaxBackward{
        {ShapeOf(*top[0])}, top[0]->gpu_data(), top[0]->gpu_diff(), bottom[0]->mutable_gpu_diff()});
  }
};

/// Four numbers come back to the host: the loss, and the counts that say whether to trust it.
class FastSoftmaxWithLoss : public StandIn<lsdgf::FastSoftmaxWithLoss> {
 public:
  using StandIn::StandIn;

 protected:
  void GpuForward(const Floats& bottom, const Floats& top) override {
    const Shape shape = ShapeOf(*bottom[0]);
    const Buffer rows(shape.pixels() * sizeof(FloatPack));
    Cuda::Run(SoftmaxLoss{{shape}, bottom[0]->gpu_data(), LabelsOf(bottom), rows});
    caffe::caffe_gpu_memset(kLossColumns * sizeof(float), 0, totals_.mutable_gpu_data());
    AddRows<Cuda>(rows, shape.pixels(), kLossColumns, kLossColumns, totals_.mutable_gpu_data());
    const float* totals = totals_.cpu_data();
    if (totals[kOutOfRange])
      CheckLabels(*this, *bottom[1], shape.channels, has_ignore_label_, ignore_label_);
    top[0]->mutable_cpu_data()[0] = totals[kLoss] / Normaliser();
    LossWatch::CountLabels(totals[kCounted], totals[kSaturated]);
  }

  void GpuBackward(const Floats& top, const Flags& down, const Floats& bottom) override {
    CHECK(!down[1]) << type() << " Layer cannot backpropagate to label inputs.";
    Cuda::Run(SoftmaxLossBackward{{ShapeOf(*bottom[0])},
                                  bottom[0]->gpu_data(),
                                  LabelsOf(bottom),
                                  top[0]->gpu_diff(),
                                  Normaliser(),
                                  bottom[0]->mutable_gpu_diff()});
  }

 private:
  Labels LabelsOf(const Floats& bottom) const {
    return {bottom[1]->gpu_data(), has_ignore_label_, has_ignore_label_ ? ignore_label_ : 0};
  }
  float Normaliser() { return get_normalizer(normalization_, totals_.cpu_data()[kCounted]); }

  caffe::Blob<float> totals_{std::vector<int>{kLossColumns}};
};

}  // namespace lsdgf::gpu
