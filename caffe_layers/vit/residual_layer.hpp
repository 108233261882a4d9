// The two halves of a transformer block differ only in the middle step of
//   y = x + W₂·middle(W₁·LayerNorm(x) + b₁) + b₂.
// Each half is one layer, so that the fast engine can keep a few tokens in cache all the way.
#pragma once

#include "vit/layer_norm_layer.hpp"

namespace lsdgf {

/// y = the bias of its channel, plus `base` if there is one. A product is then added to it.
template <typename Dtype>
struct StartFromBias {
  const Dtype *bias, *base;
  Dtype* y;
  int tokens;

  LSDGF_HOST_DEVICE void operator()(int i) const { y[i] = bias[i / tokens] + (base ? base[i] : 0); }
};

/// How many values each token has after W₁, and after the middle step.
struct Widths {
  int64_t expanded, middle;
};

/// Derived gives WidthsFor(channels), and Middle<Device>(middle width, tokens, expanded, middle).
///
///   bottom[0]   tokens, N×C×H×W
///   top[0]      of the same shape, and may be that blob
///   parameters  the normalisation's gain and offset, W₁, b₁, W₂, b₂
template <typename Derived, typename Dtype>
class ResidualLayer : public FrozenLayer<Derived, Dtype> {
 public:
  using FrozenLayer<Derived, Dtype>::FrozenLayer;

  void Reshape(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) override {
    const caffe::Blob<Dtype>& x = *bottom[0];
    this->RequireMap(x);
    const int c = x.channels();
    const Widths widths = static_cast<Derived*>(this)->WidthsFor(c);
    this->Require((c + widths.expanded + widths.middle) * x.count(2) <= INT_MAX, "the bottom ",
                  x.shape_string(), " is too large");
    const int expanded = widths.expanded, middle = widths.middle;
    this->HaveParameters(x, {{c}, {c}, {expanded, c}, {expanded}, {c, middle}, {c}});
    top[0]->ReshapeLike(x);
  }

  template <typename Device>
  void Run(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) {
    const int channels = bottom[0]->channels(), tokens = bottom[0]->count(2);
    const int wide = this->blobs_[2]->shape(0), narrow = this->blobs_[4]->shape(1);
    // Not kept between passes: a net has dozens of these layers, and runs one at a time.
    caffe::Blob<Dtype> scratch(std::vector{channels + wide + narrow, tokens});
    Dtype *normal = Device::MutableData(scratch), *expanded = normal + channels * tokens;
    Dtype* middle = expanded + wide * tokens;
    const auto parameter = [&](int index) { return this->template Parameter<Device>(index); };
    for (int at = 0; at < bottom[0]->count(); at += channels * tokens) {
      const Dtype* x = Device::Data(*bottom[0]) + at;
      Dtype* y = Device::MutableData(*top[0]) + at;
      Device::ForEach(
          tokens, NormaliseToken<Dtype>{x, parameter(0), parameter(1), normal, channels, tokens});
      Device::ForEach(wide * tokens, StartFromBias<Dtype>{parameter(3), nullptr, expanded, tokens});
      Device::template Gemm<Dtype>(CblasNoTrans, CblasNoTrans, wide, tokens, channels, 1,
                                   parameter(2), normal, 1, expanded);
      static_cast<Derived*>(this)->template Middle<Device>(narrow, tokens, expanded, middle);
      Device::ForEach(channels * tokens, StartFromBias<Dtype>{parameter(5), x, y, tokens});
      Device::template Gemm<Dtype>(CblasNoTrans, CblasNoTrans, channels, tokens, narrow, 1,
                                   parameter(4), middle, 1, y);
    }
  }
};

}  // namespace lsdgf
