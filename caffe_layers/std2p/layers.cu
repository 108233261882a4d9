// The GPU side of the family: the same per-thread bodies as on the CPU, launched as kernels.
#include "std2p/region_pooling_layer.hpp"
#include "std2p/region_to_pixel_layer.hpp"
#include "std2p/temporal_pooling_layer.hpp"

namespace lsdgf {

LSDGF_INSTANTIATE_GPU(RegionPoolingLayer);
LSDGF_INSTANTIATE_GPU(RegionToPixelLayer);
LSDGF_INSTANTIATE_GPU(TemporalPoolingLayer);

}  // namespace lsdgf
