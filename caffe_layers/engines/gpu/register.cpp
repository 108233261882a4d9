#include "engines/register.hpp"

#include "engines/gpu/packed_layers.hpp"
#include "engines/gpu/planar_layers.hpp"
#include "engines/gpu/vit_layers.hpp"
#include "engines/substitute.hpp"

namespace lsdgf {

void RegisterGpuStandIns() {
  Substitute<gpu::FastConvolution<caffe::ConvolutionLayer<float>>>("Convolution");
  Substitute<gpu::FastConvolution<caffe::DeconvolutionLayer<float>>>("Deconvolution");
  Substitute<gpu::FastPooling>("Pooling");
  Substitute<gpu::FastReLU>("ReLU");
  Substitute<gpu::FastKeyedDropout, 2>("Dropout");
  Substitute<gpu::FastSplit>("Split");
  Substitute<gpu::FastLog>("Log");
  Substitute<gpu::FastSoftmax>("Softmax");
  Substitute<gpu::FastSoftmaxWithLoss>("SoftmaxWithLoss");
  Substitute<gpu::FastLSUnpooling>("LSUnpooling");
  Substitute<gpu::FastLSAvePooling>("LSAvePooling");
  Substitute<gpu::FastFrozen<FastLayerNorm>>("LayerNorm");
  Substitute<gpu::FastFrozen<FastFeedForward>>("FeedForward");
  Substitute<gpu::FastFrozen<FastSelfAttention>>("SelfAttention");
}

}  // namespace lsdgf
