#pragma once

#include "vit/frozen_layer.hpp"

namespace lsdgf {

template <typename Dtype>
struct SkipClassToken {
  const Dtype* tokens;
  Dtype* map;
  int pixels;

  LSDGF_HOST_DEVICE void operator()(int i) const { map[i] = tokens[i + i / pixels]; }
};

/// Lays tokens out as a map again, without the class token.
///
///   bottom[0]  tokens, N×C×1×(h·w+1)
///   bottom[1]  any map of h×w, which gives only its size
///   top[0]     N×C×h×w
template <typename Dtype>
class TokenGridLayer : public FrozenLayer<TokenGridLayer<Dtype>, Dtype> {
 public:
  using FrozenLayer<TokenGridLayer, Dtype>::FrozenLayer;
  const char* type() const override { return "TokenGrid"; }
  int ExactNumBottomBlobs() const override { return 2; }

  void Reshape(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) override {
    this->RequireMaps(bottom, top);
    const caffe::Blob<Dtype>&tokens = *bottom[0], &map = *bottom[1];
    this->Require(tokens.count(2) - 1 == map.count(2), "the tokens ", tokens.shape_string(),
                  " must be one more than the pixels of ", map.shape_string());
    top[0]->Reshape(tokens.num(), tokens.channels(), map.height(), map.width());
  }

  template <typename Device>
  void Run(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) {
    Device::ForEach(top[0]->count(),
                    SkipClassToken<Dtype>{Device::Data(*bottom[0]), Device::MutableData(*top[0]),
                                          top[0]->count(2)});
  }
};

}  // namespace lsdgf
