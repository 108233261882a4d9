#pragma once

#include "vit/frozen_layer.hpp"
#include "vit/variance_floor.hpp"

namespace lsdgf {

/// One thread's work: all channels of one token.
template <typename Dtype>
struct NormaliseToken {
  const Dtype *x, *gain, *offset;
  Dtype* y;
  int channels, tokens;

  LSDGF_HOST_DEVICE void operator()(int index) const {
    const int first = index / tokens * channels * tokens + index % tokens;
    Dtype mean = 0, variance = 0;
    for (int c = 0; c < channels; ++c) mean += x[first + c * tokens];
    mean /= channels;
    for (int c = 0; c < channels; ++c) {
      const Dtype centred = x[first + c * tokens] - mean;
      variance += centred * centred;
    }
    const Dtype scale = 1 / sqrt(variance / channels + Dtype(kVarianceFloor));
    for (int c = 0; c < channels; ++c) {
      y[first + c * tokens] = (x[first + c * tokens] - mean) * scale * gain[c] + offset[c];
    }
  }
};

/// Brings the channels of each token or pixel to mean 0 and variance 1, then scales and shifts
/// them.
///
///   bottom[0]   N×C×H×W
///   top[0]      of the same shape, and may be that blob
///   parameters  gain and offset, C each
template <typename Dtype>
class LayerNormLayer : public FrozenLayer<LayerNormLayer<Dtype>, Dtype> {
 public:
  using FrozenLayer<LayerNormLayer, Dtype>::FrozenLayer;
  const char* type() const override { return "LayerNorm"; }

  void Reshape(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) override {
    this->RequireMap(*bottom[0]);
    const int channels = bottom[0]->channels();
    this->HaveParameters(*bottom[0], {{channels}, {channels}});
    top[0]->ReshapeLike(*bottom[0]);
  }

  template <typename Device>
  void Run(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) {
    const caffe::Blob<Dtype>& x = *bottom[0];
    Device::ForEach(x.num() * x.count(2),
                    NormaliseToken<Dtype>{Device::Data(x), this->template Parameter<Device>(0),
                                          this->template Parameter<Device>(1),
                                          Device::MutableData(*top[0]), x.channels(), x.count(2)});
  }
};

}  // namespace lsdgf
