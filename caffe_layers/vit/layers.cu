// The GPU side of the family: the same per-thread bodies as on the CPU, launched as kernels.
#include "vit/feed_forward_layer.hpp"
#include "vit/position_embedding_layer.hpp"
#include "vit/self_attention_layer.hpp"
#include "vit/token_grid_layer.hpp"

namespace lsdgf {

LSDGF_INSTANTIATE_GPU(FeedForwardLayer);
LSDGF_INSTANTIATE_GPU(LayerNormLayer);
LSDGF_INSTANTIATE_GPU(PositionEmbeddingLayer);
LSDGF_INSTANTIATE_GPU(SelfAttentionLayer);
LSDGF_INSTANTIATE_GPU(TokenGridLayer);

}  // namespace lsdgf
