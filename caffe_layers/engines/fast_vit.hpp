// Stand-ins for the transformer's layers. They work on Caffe's own layout, two channels at a time.
#pragma once

#include "engines/kernels/transformer.hpp"
#include "engines/stand_in.hpp"
#include "vit/feed_forward_layer.hpp"
#include "vit/self_attention_layer.hpp"

namespace lsdgf {

template <typename Plain>
class FastFrozen : public StandIn<Plain> {
 public:
  using StandIn<Plain>::StandIn;

 protected:
  virtual void ForwardSample(kernels::Tokens tokens, const float* x, float* y) = 0;

  void FastForward(const Floats& bottom, const Floats& top) final {
    const caffe::Blob<float>& x = *bottom[0];
    for (int at = 0; at < x.count(); at += x.count(1)) {
      ForwardSample({x.channels(), x.count(2)}, x.cpu_data() + at, top[0]->mutable_cpu_data() + at);
    }
  }
  void FastBackward(const Floats& top, const Flags& down, const Floats& bottom) final {
    Plain::Backward_cpu(top, down, bottom);
  }

  kernels::Norm norm() const { return {this->blobs_[0]->cpu_data(), this->blobs_[1]->cpu_data()}; }
  kernels::Linear linear(int index) const {
    const caffe::Blob<float>& weights = *this->blobs_[index];
    return {weights.cpu_data(), this->blobs_[index + 1]->cpu_data(), weights.shape(0),
            weights.shape(1)};
  }
  kernels::Residual residual(kernels::Tokens tokens) const {
    return {tokens, norm(), linear(2), linear(4), UseBf16()};
  }
};

class FastLayerNorm : public FastFrozen<LayerNormLayer<float>> {
 public:
  using FastFrozen::FastFrozen;

 protected:
  bool Covers(const Floats& bottom, const Floats&) const override {
    return bottom[0]->channels() % 2 == 0;
  }
  void ForwardSample(kernels::Tokens tokens, const float* x, float* y) override {
    kernels::LayerNorm(tokens, norm(), x, y);
  }
};

class FastFeedForward : public FastFrozen<FeedForwardLayer<float>> {
 public:
  using FastFrozen::FastFrozen;

 protected:
  bool Covers(const Floats& bottom, const Floats&) const override {
    return bottom[0]->channels() % 2 == 0 && blobs_[2]->shape(0) % 2 == 0;
  }
  void ForwardSample(kernels::Tokens tokens, const float* x, float* y) override {
    kernels::FeedForward(residual(tokens), x, y);
  }
};

class FastSelfAttention : public FastFrozen<SelfAttentionLayer<float>> {
 public:
  using FastFrozen::FastFrozen;

 protected:
  bool Covers(const Floats& bottom, const Floats&) const override {
    return bottom[0]->channels() / heads() % 2 == 0;
  }
  void ForwardSample(kernels::Tokens tokens, const float* x, float* y) override {
    kernels::SelfAttention(residual(tokens), heads(), x, y);
  }
};

}  // namespace lsdgf
