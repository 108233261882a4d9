#pragma once

#include "vit/frozen_layer.hpp"

namespace lsdgf {

/// DINOv2 learned its positions for 518 pixels, which are 37 patches.
constexpr int kLearnedSide = 37;

/// Where output `index` of `size` lies on the learned axis, and Keys' cubic (a = −3/4) around it.
template <typename Dtype>
struct CubicTaps {
  int first;
  Dtype weights[4];

  LSDGF_HOST_DEVICE CubicTaps(int index, int size) {
    const Dtype centre = (index + Dtype(0.5)) * kLearnedSide / size - Dtype(0.5);
    const Dtype below = floor(centre), t = centre - below, u = 1 - t, a = -0.75;
    first = int(below) - 1;
    weights[0] = a * t * u * u;
    weights[1] = ((a + 2) * t - (a + 3)) * t * t + 1;
    weights[2] = ((a + 2) * u - (a + 3)) * u * u + 1;
    weights[3] = a * u * t * t;
  }

  /// Beyond its ends the axis repeats its last value.
  LSDGF_HOST_DEVICE Dtype Of(const Dtype* axis, int stride) const {
    Dtype sum = 0;
    for (int k = 0; k < 4; ++k) {
      const int at = first + k < 0 ? 0 : first + k < kLearnedSide ? first + k : kLearnedSide - 1;
      sum += weights[k] * axis[at * stride];
    }
    return sum;
  }
};

/// One thread's work: one row of one channel, and after the last row the class token.
template <typename Dtype>
struct EmbedRow {
  const Dtype *patches, *positions, *class_token;
  Dtype* tokens;
  int channels, height, width;

  LSDGF_HOST_DEVICE void operator()(int row) const {
    const int plane = row / height, c = plane % channels;
    const CubicTaps<Dtype> down(row % height, height);
    Dtype line[kLearnedSide];
    for (int x = 0; x < kLearnedSide; ++x) {
      line[x] = down.Of(positions + c * kLearnedSide * kLearnedSide + x, kLearnedSide);
    }
    Dtype* to = tokens + row * width + plane;
    for (int x = 0; x < width; ++x) {
      to[x] = patches[row * width + x] + CubicTaps<Dtype>(x, width).Of(line, 1);
    }
    if (row % height == height - 1) to[width] = class_token[c];
  }
};

/// Turns a map of patches into tokens: adds the learned positions, resized to the map, and appends
/// the class token.
///
///   bottom[0]   N×C×h×w
///   top[0]      N×C×1×(h·w+1)
///   parameters  the positions, 1×C×37×37, and the class token with its own position added, C
template <typename Dtype>
class PositionEmbeddingLayer : public FrozenLayer<PositionEmbeddingLayer<Dtype>, Dtype> {
 public:
  using FrozenLayer<PositionEmbeddingLayer, Dtype>::FrozenLayer;
  const char* type() const override { return "PositionEmbedding"; }

  void Reshape(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) override {
    const caffe::Blob<Dtype>& map = *bottom[0];
    this->RequireMap(map);
    this->Require(top[0] != bottom[0], "cannot work in place");
    this->HaveParameters(map, {{1, map.channels(), kLearnedSide, kLearnedSide}, {map.channels()}});
    top[0]->Reshape(map.num(), map.channels(), 1, map.count(2) + 1);
  }

  template <typename Device>
  void Run(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) {
    const caffe::Blob<Dtype>& map = *bottom[0];
    Device::ForEach(
        map.count(0, 3),
        EmbedRow<Dtype>{Device::Data(map), this->template Parameter<Device>(0),
                        this->template Parameter<Device>(1), Device::MutableData(*top[0]),
                        map.channels(), map.height(), map.width()});
  }
};

}  // namespace lsdgf
