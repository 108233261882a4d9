// Adding a layer template to Caffe's registry.
#pragma once

#include <string>

#include "caffe/layer_factory.hpp"

namespace lsdgf {

template <template <typename> class Layer, typename Dtype>
caffe::shared_ptr<caffe::Layer<Dtype>> Create(const caffe::LayerParameter& param) {
  return caffe::shared_ptr<caffe::Layer<Dtype>>(new Layer<Dtype>(param));
}

/// In float and in double.
template <template <typename> class Layer>
void AddLayer(const std::string& type) {
  caffe::LayerRegistry<float>::AddCreator(type, Create<Layer, float>);
  caffe::LayerRegistry<double>::AddCreator(type, Create<Layer, double>);
}

}  // namespace lsdgf
