// Stand-ins for the two STD2P layers that touch whole maps. They read the maps once, in the order
// and the layout in which they lie: eleven views of 40 scores are 419 MB.
#pragma once

#include "engines/stand_in.hpp"
#include "std2p/region_pooling_layer.hpp"
#include "std2p/region_to_pixel_layer.hpp"

namespace lsdgf {

template <typename Plain>
class FastRegions : public StandIn<Plain> {
 public:
  using StandIn<Plain>::StandIn;

 protected:
  void ReduceMaps(Shape shape, caffe::SyncedMemory& maps, float* table) {
    const TensorPtr tensor = ShadowOf(maps, shape);
    const float* values = tensor ? tensor->data() : static_cast<const float*>(maps.cpu_data());
    kernels::ReduceRegions(Describe(shape), values, !tensor, table);
  }

  void SpreadTable(const float* table, const Writing& maps) {
    kernels::SpreadRegions(Describe(maps->shape), table, maps->data());
  }

 private:
  kernels::RegionTable Describe(Shape maps) {
    const RegionIndex& index = this->index_;
    int* winners =
        this->reduction_ == Reduction::kMax ? this->winners_.mutable_cpu_data() : nullptr;
    return {maps,
            this->reduction_,
            index.regions(),
            index.ids().cpu_data(),
            index.starts().cpu_data(),
            winners};
  }
};

class FastRegionPooling : public FastRegions<RegionPoolingLayer<float>> {
 public:
  using FastRegions::FastRegions;

 protected:
  void FastForward(const Floats& bottom, const Floats& top) override {
    ReadIds(bottom, top);
    ReduceMaps(ShapeOf(*bottom[0]), *bottom[0]->data(), top[0]->mutable_cpu_data());
  }

  void FastBackward(const Floats& top, const Flags& down, const Floats& bottom) override {
    if (!down[0]) return;
    RequireIndexOf(*bottom[0], *top[0]);
    SpreadTable(top[0]->cpu_diff(), WriteDiff(*bottom[0]));
  }
};

class FastRegionToPixel : public FastRegions<RegionToPixelLayer<float>> {
 public:
  using FastRegions::FastRegions;

 protected:
  void FastForward(const Floats& bottom, const Floats& top) override {
    ReadIds(bottom);
    SpreadTable(bottom[0]->cpu_data(), WriteData(*top[0]));
  }

  void FastBackward(const Floats& top, const Flags& down, const Floats& bottom) override {
    if (!down[0]) return;
    RequireIndexOf(*top[0], *bottom[0]);
    ReduceMaps(ShapeOf(*top[0]), *top[0]->diff(), bottom[0]->mutable_cpu_diff());
  }
};

}  // namespace lsdgf
