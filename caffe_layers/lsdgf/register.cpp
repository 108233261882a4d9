// Registers the family with Caffe.
#include "lsdgf/register.hpp"

#include "common/create.hpp"
#include "lsdgf/gated_fusion_layer.hpp"
#include "lsdgf/interp_layer.hpp"
#include "lsdgf/keyed_dropout_layer.hpp"
#include "lsdgf/ls_ave_pooling_layer.hpp"
#include "lsdgf/ls_unpooling_layer.hpp"

namespace lsdgf {
namespace {

template <typename Dtype>
void RegisterAs() {
  using Registry = caffe::LayerRegistry<Dtype>;
  Registry::AddCreator("GatedFusion", Create<GatedFusionLayer, Dtype>);
  Registry::AddCreator("Interp", Create<InterpLayer, Dtype>);
  Registry::AddCreator("LSAvePooling", Create<LSAvePoolingLayer, Dtype>);
  Registry::AddCreator("LSUnpooling", Create<LSUnpoolingLayer, Dtype>);

  static const auto stock_dropout = Registry::Registry().at("Dropout");
  Registry::Registry()["Dropout"] = [](const caffe::LayerParameter& param) {
    return param.bottom_size() == 2 ? Create<KeyedDropoutLayer, Dtype>(param)
                                    : stock_dropout(param);
  };
}

}  // namespace

void RegisterLsdgfLayers() {
  RegisterAs<float>();
  RegisterAs<double>();
}

}  // namespace lsdgf
