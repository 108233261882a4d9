#include "engines/register.hpp"

#include "engines/fast_convolution.hpp"
#include "engines/fast_elementwise.hpp"
#include "engines/fast_lsdgf.hpp"
#include "engines/fast_pooling.hpp"
#include "engines/fast_softmax.hpp"
#include "engines/fast_std2p.hpp"
#include "engines/fast_vit.hpp"
#include "engines/substitute.hpp"
#include "lsdgf/interp_layer.hpp"
#include "lsdgf/ls_unpooling_layer.hpp"

namespace lsdgf {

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
