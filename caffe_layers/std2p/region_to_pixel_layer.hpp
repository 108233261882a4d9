#pragma once

#include "std2p/region_layer.hpp"

namespace lsdgf {

/// STD2P's region-to-pixel mapping: each pixel takes the value of its region.
///
///   bottom[0]  a value for each region, N×C×R×1; after TemporalPooling, N is 1
///   bottom[1]  ids, N×1×H×W, from 1 to R, with 0 for no region; no gradient
///   top[0]     N×C×H×W, and 0 where there is no region
template <typename Dtype>
class RegionToPixelLayer : public RegionLayer<RegionToPixelLayer<Dtype>, Dtype> {
 public:
  using RegionLayer<RegionToPixelLayer, Dtype>::RegionLayer;
  const char* type() const override { return "RegionToPixel"; }
  int ExactNumTopBlobs() const override { return 1; }

  void Reshape(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) override {
    this->RequireMaps(bottom, top);
    this->Require(bottom[0]->width() == 1, "needs N C R 1 values, not ", bottom[0]->shape_string());
    top[0]->Reshape(bottom[0]->num(), bottom[0]->channels(), bottom[1]->height(),
                    bottom[1]->width());
    this->RequireIds(bottom, *top[0]);
  }

  template <typename Device>
  void Run(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) {
    ReadIds(bottom);
    this->template Spread<Device>(Device::Data(*bottom[0]), Device::MutableData(*top[0]));
  }

  template <typename Device>
  void RunBack(const Blobs<Dtype>& top, const std::vector<bool>& propagate_down,
               const Blobs<Dtype>& bottom) {
    if (!propagate_down[0]) return;
    this->RequireIndexOf(*top[0], *bottom[0]);
    this->template Reduce<Device>(Device::Diff(*top[0]), Device::MutableDiff(*bottom[0]));
  }

 protected:
  void ReadIds(const Blobs<Dtype>& bottom) {
    this->index_.Read(*this, *bottom[1], bottom[0]->height(),
                      "the number of regions in the first bottom");
    this->Index(*bottom[0]);
  }
};

}  // namespace lsdgf
