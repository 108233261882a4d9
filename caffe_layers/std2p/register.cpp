// Registers the family with Caffe.
#include "std2p/register.hpp"

#include "common/create.hpp"
#include "std2p/region_pooling_layer.hpp"
#include "std2p/region_to_pixel_layer.hpp"
#include "std2p/temporal_pooling_layer.hpp"

namespace lsdgf {

void RegisterStd2pLayers() {
  AddLayer<RegionPoolingLayer>("RegionPooling");
  AddLayer<RegionToPixelLayer>("RegionToPixel");
  AddLayer<TemporalPoolingLayer>("TemporalPooling");
}

}  // namespace lsdgf
