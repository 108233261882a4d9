#pragma once

#include "vit/residual_layer.hpp"

namespace lsdgf {

/// One thread's work: the softmax of one query's column, over all keys.
template <typename Dtype>
struct WeighKeys {
  Dtype* scores;
  int tokens;

  LSDGF_HOST_DEVICE void operator()(int query) const {
    Dtype* column = scores + query;
    Dtype highest = column[0], sum = 0;
    for (int key = 1; key < tokens; ++key) highest = fmax(highest, column[key * tokens]);
    for (int key = 0; key < tokens; ++key) {
      sum += column[key * tokens] = exp(column[key * tokens] - highest);
    }
    for (int key = 0; key < tokens; ++key) column[key * tokens] /= sum;
  }
};

/// A residual layer whose middle step is multi-head attention among one sample's tokens. The rows
/// of W₁ make all queries, then all keys, then all values.
///
///   options  convolution_param { group }: the number of heads
template <typename Dtype>
class SelfAttentionLayer : public ResidualLayer<SelfAttentionLayer<Dtype>, Dtype> {
 public:
  using ResidualLayer<SelfAttentionLayer, Dtype>::ResidualLayer;
  const char* type() const override { return "SelfAttention"; }

  Widths WidthsFor(int channels) const {
    this->Require(heads() > 0 && channels % heads() == 0, "its ", heads(),
                  " heads (group) cannot share ", channels, " channels evenly");
    return {int64_t{3} * channels, channels};
  }

  template <typename Device>
  void Middle(int channels, int tokens, const Dtype* expanded, Dtype* middle) const {
    const int width = channels / heads(), all = channels * tokens;
    caffe::Blob<Dtype> scratch(std::vector{tokens, tokens});
    Dtype* scores = Device::MutableData(scratch);
    for (int at = 0; at < all; at += width * tokens) {
      const Dtype *queries = expanded + at, *keys = queries + all, *values = keys + all;
      Device::template Gemm<Dtype>(CblasTrans, CblasNoTrans, tokens, tokens, width,
                                   1 / std::sqrt(Dtype(width)), keys, queries, 0, scores);
      Device::ForEach(tokens, WeighKeys<Dtype>{scores, tokens});
      Device::template Gemm<Dtype>(CblasNoTrans, CblasNoTrans, width, tokens, tokens, 1, values,
                                   scores, 0, middle + at);
    }
  }

 protected:
  int heads() const { return this->layer_param_.convolution_param().group(); }
};

}  // namespace lsdgf
