#include "engines/register.hpp"

#include "caffe/layer_factory.hpp"
#include "engines/fast_convolution.hpp"
#include "engines/fast_elementwise.hpp"
#include "engines/fast_lsdgf.hpp"
#include "engines/fast_pooling.hpp"
#include "engines/fast_softmax.hpp"
#include "engines/fast_std2p.hpp"
#include "engines/fast_vit.hpp"
#include "lsdgf/interp_layer.hpp"
#include "lsdgf/ls_unpooling_layer.hpp"

namespace lsdgf {

namespace {

using LayerPtr = caffe::shared_ptr<caffe::Layer<float>>;

// Naming any engine in a layer's options gets that engine, or stock Caffe's refusal.
bool NamesAnEngine(const caffe::LayerParameter& layer) {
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

}  // namespace

void RegisterStandIns() {
  Substitute<FastConvolution<caffe::ConvolutionLayer<float>>>("Convolution");
  Substitute<FastConvolution<caffe::DeconvolutionLayer<float>>>("Deconvolution");
  Substitute<FastPooling>("Pooling");
  Substitute<FastReLU>("ReLU");
  Substitute<FastDropout<caffe::DropoutLayer<float>>, 1>("Dropout");
  Substitute<FastDropout<KeyedDropoutLayer<float>>, 2>("Dropout");
  Substitute<FastLog>("Log");
  Substitute<FastEltwise>("Eltwise");
  Substitute<FastSplit>("Split");
  Substitute<FastSoftmax>("Softmax");
  Substitute<FastSoftmaxWithLoss>("SoftmaxWithLoss");
  Substitute<FastStencil<LSUnpoolingLayer<float>>>("LSUnpooling");
  Substitute<FastStencil<InterpLayer<float>>>("Interp");
  Substitute<FastLSAvePooling>("LSAvePooling");
  Substitute<FastGatedFusion>("GatedFusion");
  Substitute<FastRegionPooling>("RegionPooling");
  Substitute<FastRegionToPixel>("RegionToPixel");
  Substitute<FastLayerNorm>("LayerNorm");
  Substitute<FastFeedForward>("FeedForward");
  Substitute<FastSelfAttention>("SelfAttention");
}

}  // namespace lsdgf
