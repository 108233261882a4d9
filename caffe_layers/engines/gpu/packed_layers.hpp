// The stand-ins that pass maps of packs to each other: convolutions, and what lies between them.
#pragma once

#include "engines/fast_convolution.hpp"
#include "engines/fast_elementwise.hpp"
#include "engines/fast_pooling.hpp"
#include "engines/gpu/bodies/pooling.hpp"
#include "engines/gpu/bodies/sums.hpp"
#include "engines/gpu/convolver.hpp"
#include "engines/gpu/stand_in.hpp"

namespace lsdgf::gpu {

/// Runs `body`, and leaves its sums with `tensor`.
template <typename Pack>
void SumPixelsInto(Tensor<Pack>& tensor, SumPixels<Pack> body) {
  body.sums = tensor.sums.emplace(body.parts, body.width()).rows;
  Cuda::Run(body);
}

template <typename Plain>
class FastConvolution : public StandIn<lsdgf::FastConvolution<Plain>> {
 public:
  using StandIn<lsdgf::FastConvolution<Plain>>::StandIn;

 protected:
  // Groups must consist of whole packs.
  bool CoversOnGpu(const Floats& bottom, const Floats& top) const override {
    const int unit = this->group_ > 1 ? this->group_ * Bf16Pack::kLanes : 1;
    return bottom[0]->channels() % unit == 0 && top[0]->channels() % unit == 0;
  }

  void GpuForward(const Floats& bottom, const Floats& top) override {
    const Convolver& convolver = GpuConvolverFor(bottom, top);
    const float* bias = this->bias_term_ ? this->blobs_[1]->gpu_data() : nullptr;
    WithPacks([&]<typename Pack>() {
      for (size_t i = 0; i < bottom.size(); ++i) {
        const auto x = Tensors<Pack>::Data(*bottom[i]);
        convolver.Apply(this->kReversed, *x, this->blobs_[0]->gpu_data(), bias, this->fuse_relu,
                        Tensors<Pack>::NewData(*top[i]));
      }
    });
  }

  void GpuBackward(const Floats& top, const Flags& down, const Floats& bottom) override {
    const Convolver& convolver = GpuConvolverFor(bottom, top);
    WithPacks([&]<typename Pack>() {
      for (size_t i = 0; i < bottom.size(); ++i) {
        const auto dy = Tensors<Pack>::Diff(*top[i]);
        if (this->bias_term_ && this->param_propagate_down_[1]) {
          if (!dy->sums) SumPixelsInto(*dy, {dy->shape, dy->packs});
          AddRows<Cuda>(dy->sums->rows, dy->sums->count, dy->sums->stride, dy->shape.channels,
                        this->blobs_[1]->mutable_gpu_diff());
        }
        dy->sums.reset();
        if (this->param_propagate_down_[0]) {
          const auto x = Tensors<Pack>::Data(*bottom[i]);
          convolver.AddWeightGradient(this->kReversed ? *dy : *x, this->kReversed ? *x : *dy,
                                      this->blobs_[0]->mutable_gpu_diff());
        }
        if (down[i]) {
          convolver.Apply(!this->kReversed, *dy, this->blobs_[0]->gpu_data(), nullptr, false,
                          Tensors<Pack>::NewDiff(*bottom[i]));
        }
      }
    });
  }

 private:
  const Convolver& GpuConvolverFor(const Floats& bottom, const Floats& top) {
    const Geometry geometry = this->CheckedGeometry(bottom, top);
    const Precision precision = DevicePrecision();
    if (!convolver_ || !convolver_->Is(geometry, precision))
      convolver_.emplace(geometry, precision);
    return *convolver_;
  }

  std::optional<Convolver> convolver_;
};

class FastReLU : public StandIn<lsdgf::FastReLU> {
 public:
  using StandIn::StandIn;

 protected:
  void GpuForward(const Floats& bottom, const Floats& top) override {
    WithPacks([&]<typename Pack>() {
      const auto x = Tensors<Pack>::Data(*bottom[0]);
      if (x->rectified && top[0] == bottom[0]) return;
      Cuda::Run(Activate<Pack>{x->shape, nullptr, slope(), x->packs,
                               Tensors<Pack>::NewData(*top[0]).packs});
    });
  }

  void GpuBackward(const Floats& top, const Flags&, const Floats& bottom) override {
    WithPacks([&]<typename Pack>() {
      const auto x = Tensors<Pack>::Data(*bottom[0]), dy = Tensors<Pack>::Diff(*top[0]);
      Tensor<Pack>& dx = Tensors<Pack>::NewDiff(*bottom[0]);
      SumPixels<Pack> body(x->shape, dy->packs);
      body.x = x->packs, body.slope = slope(), body.dx = dx.packs;
      SumPixelsInto(dx, body);
    });
  }
};

class FastKeyedDropout : public StandIn<lsdgf::FastDropout<KeyedDropoutLayer<float>>> {
 public:
  using StandIn::StandIn;

 protected:
  void GpuForward(const Floats& bottom, const Floats& top) override {
    if (DoesNothing(bottom, top)) return;
    WithPacks([&]<typename Pack>() {
      const auto x = Tensors<Pack>::Data(*bottom[0]);
      Cuda::Run(
          gpu::Drop<Pack>{x->shape, Rule(bottom), x->packs, Tensors<Pack>::NewData(*top[0]).packs});
    });
  }

  void GpuBackward(const Floats& top, const Flags& down, const Floats& bottom) override {
    if (!down[0] || DoesNothing(bottom, top)) return;
    WithPacks([&]<typename Pack>() {
      const auto dy = Tensors<Pack>::Diff(*top[0]);
      Cuda::Run(gpu::Drop<Pack>{dy->shape, Rule(bottom), dy->packs,
                                Tensors<Pack>::NewDiff(*bottom[0]).packs});
    });
  }

 private:
  DropoutRule<float> Rule(const Floats& bottom) const {
    return RuleOf(layer_param_, bottom[1]->gpu_data());
  }
};

class FastSplit : public StandIn<lsdgf::FastSplit> {
 public:
  using StandIn::StandIn;

 protected:
  bool CoversOnGpu(const Floats&, const Floats& top) const override {
    return top.size() <= SumMaps<FloatPack>::kTerms;
  }

  void GpuForward(const Floats& bottom, const Floats& top) override { FastForward(bottom, top); }

  void GpuBackward(const Floats& top, const Flags&, const Floats& bottom) override {
    WithPacks([&]<typename Pack>() {
      std::vector<TensorPtr<Pack>> terms;
      SumMaps<Pack> body{ShapeOf(*bottom[0])};
      for (size_t i = 0; i < top.size(); ++i)
        body.terms[i] = terms.emplace_back(Tensors<Pack>::Diff(*top[i]))->packs;
      body.sum = Tensors<Pack>::NewDiff(*bottom[0]).packs;
      Cuda::Run(body);
    });
  }
};

class FastPooling : public StandIn<lsdgf::FastPooling> {
 public:
  using StandIn::StandIn;

 protected:
  bool CoversOnGpu(const Floats&, const Floats&) const override {
    return kernel_h_ * kernel_w_ < kNoWinner;
  }

  void GpuForward(const Floats& bottom, const Floats& top) override {
    WithPacks([&]<typename Pack>() {
      const auto x = Tensors<Pack>::Data(*bottom[0]);
      const Tensor<Pack>& y = Tensors<Pack>::NewData(*top[0]);
      winners_.emplace(Filled<Pack>(y.shape).count());
      winners_shape_ = Filled<Pack>(y.shape);
      Cuda::Run(MaxPool<Pack>{Describe(bottom, top), x->packs, y.packs, *winners_});
    });
  }

  void GpuBackward(const Floats& top, const Flags&, const Floats& bottom) override {
    WithPacks([&]<typename Pack>() {
      const auto dy = Tensors<Pack>::Diff(*top[0]);
      CHECK(winners_ && winners_shape_ == Filled<Pack>(dy->shape))
          << "Layer '" << layer_param_.name() << "' needs a forward pass on the GPU first.";
      Cuda::Run(MaxPoolBackward<Pack>{Describe(bottom, top), dy->packs, *winners_,
                                      Tensors<Pack>::NewDiff(*bottom[0]).packs});
    });
  }

 private:
  std::optional<Buffer> winners_;
  Shape winners_shape_;
};

}  // namespace lsdgf::gpu
