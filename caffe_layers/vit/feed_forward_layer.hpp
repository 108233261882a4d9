#pragma once

#include "vit/residual_layer.hpp"

namespace lsdgf {

template <typename Dtype>
struct Gelu {
  const Dtype* x;
  Dtype* y;

  LSDGF_HOST_DEVICE void operator()(int i) const {
    y[i] = x[i] / 2 * erfc(-x[i] * Dtype(M_SQRT1_2));
  }
};

/// A residual layer whose middle step is GELU.
///
///   options  convolution_param { num_output }: the hidden width
template <typename Dtype>
class FeedForwardLayer : public ResidualLayer<FeedForwardLayer<Dtype>, Dtype> {
 public:
  using ResidualLayer<FeedForwardLayer, Dtype>::ResidualLayer;
  const char* type() const override { return "FeedForward"; }

  Widths WidthsFor(int) const {
    const unsigned hidden = this->layer_param_.convolution_param().num_output();
    this->Require(hidden > 0, "convolution_param needs num_output, the hidden width");
    return {hidden, hidden};
  }

  template <typename Device>
  void Middle(int hidden, int tokens, const Dtype* expanded, Dtype* middle) const {
    Device::ForEach(hidden * tokens, Gelu<Dtype>{expanded, middle});
  }
};

}  // namespace lsdgf
