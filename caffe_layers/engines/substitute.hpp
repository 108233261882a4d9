#pragma once

#include "caffe/layer_factory.hpp"
#include "engines/settings.hpp"

namespace lsdgf {

using LayerPtr = caffe::shared_ptr<caffe::Layer<float>>;

// Naming any engine in a layer's options gets that engine, or stock Caffe's refusal.
inline bool NamesAnEngine(const caffe::LayerParameter& layer) {
  return layer.convolution_param().engine() || layer.pooling_param().engine() ||
         layer.relu_param().engine() || layer.softmax_param().engine();
}

/// Has `Fast` made in place of a `type` layer, or only of one with that many `kBottoms`.
template <typename Fast, int kBottoms = -1>
void Substitute(const std::string& type) {
  auto& creator = caffe::LayerRegistry<float>::Registry().at(type);
  static const auto plain = creator;
  creator = [](const caffe::LayerParameter& layer) {
    const bool fits = kBottoms < 0 || layer.bottom_size() == kBottoms;
    return fits && UseFastEngine() && !NamesAnEngine(layer) ? LayerPtr(new Fast(layer))
                                                            : plain(layer);
  };
}

}  // namespace lsdgf
