// Registers the family with Caffe.
#include "vit/register.hpp"

#include "common/create.hpp"
#include "vit/feed_forward_layer.hpp"
#include "vit/position_embedding_layer.hpp"
#include "vit/self_attention_layer.hpp"
#include "vit/token_grid_layer.hpp"

namespace lsdgf {

void RegisterVitLayers() {
  AddLayer<FeedForwardLayer>("FeedForward");
  AddLayer<LayerNormLayer>("LayerNorm");
  AddLayer<PositionEmbeddingLayer>("PositionEmbedding");
  AddLayer<SelfAttentionLayer>("SelfAttention");
  AddLayer<TokenGridLayer>("TokenGrid");
}

}  // namespace lsdgf
