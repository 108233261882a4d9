#pragma once

#include "std2p/region_layer.hpp"

namespace lsdgf {

/// One channel of one region, a `cell`, across the views. Absent views' values are never used.
template <typename Dtype>
struct RegionInViews {
  Reduction reduction;
  int views, cells, regions;
  const Dtype *values, *counts;

  LSDGF_HOST_DEVICE bool Appears(int view, int cell) const {
    return counts[view * regions + cell % regions] > 0;
  }

  /// Calls body(view, weight) on each view that has a share in the result.
  template <typename Body>
  LSDGF_HOST_DEVICE void ForEachShare(int cell, const Body& body) const {
    int seen = 0, winner = 0;
    for (int view = 0; view < views; ++view) {
      if (!Appears(view, cell)) continue;
      if (!seen++ || Beats(values[view * cells + cell], values[winner * cells + cell])) {
        winner = view;
      }
    }
    for (int view = 0; view < views; ++view) {
      if (!Appears(view, cell)) continue;
      if (reduction == Reduction::kMean) body(view, 1.0 / seen);
      if (reduction == Reduction::kMax && view == winner) body(view, 1.0);
    }
  }
};

template <typename Dtype>
struct PoolViews {
  RegionInViews<Dtype> region;
  Dtype* pooled;

  LSDGF_HOST_DEVICE void operator()(int cell) const {
    double sum = 0;
    region.ForEachShare(cell, [&](int view, double weight) {
      sum += weight * region.values[view * region.cells + cell];
    });
    pooled[cell] = sum;
  }
};

/// A thread owns its cell in every view, so no two write to one place.
template <typename Dtype>
struct PoolViewsGradient {
  RegionInViews<Dtype> region;
  const Dtype* pooled_diff;
  Dtype* values_diff;

  LSDGF_HOST_DEVICE void operator()(int cell) const {
    for (int view = 0; view < region.views; ++view) values_diff[view * region.cells + cell] = 0;
    region.ForEachShare(cell, [&](int view, double weight) {
      values_diff[view * region.cells + cell] = weight * pooled_diff[cell];
    });
  }
};

/// STD2P's temporal pooling: the mean or maximum over the views in which a region appears.
///
///   bottom[0]  RegionPooling's values, V×C×R×1
///   bottom[1]  its pixel counts, V×1×R×1; no gradient. Each view counts once, whatever its area.
///   top[0]     1×C×R×1, and 0 for a region that is in no view
///   options    pooling_param { pool: AVE or MAX }
template <typename Dtype>
class TemporalPoolingLayer : public Std2pLayer<TemporalPoolingLayer<Dtype>, Dtype> {
 public:
  using Std2pLayer<TemporalPoolingLayer, Dtype>::Std2pLayer;
  const char* type() const override { return "TemporalPooling"; }
  int ExactNumTopBlobs() const override { return 1; }

  void LayerSetUp(const Blobs<Dtype>&, const Blobs<Dtype>&) override { reduction_ = this->Pool(); }

  void Reshape(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) override {
    this->RequireMaps(bottom, top);
    const caffe::Blob<Dtype>& values = *bottom[0];
    this->Require(values.width() == 1 &&
                      bottom[1]->shape() == std::vector{values.num(), 1, values.height(), 1},
                  "needs V C R 1 values and V 1 R 1 counts, but has ", values.shape_string(),
                  " and ", bottom[1]->shape_string());
    top[0]->Reshape(1, values.channels(), values.height(), 1);
  }

  template <typename Device>
  void Run(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) {
    Device::ForEach(top[0]->count(),
                    PoolViews<Dtype>{Views<Device>(bottom), Device::MutableData(*top[0])});
  }

  template <typename Device>
  void RunBack(const Blobs<Dtype>& top, const std::vector<bool>& propagate_down,
               const Blobs<Dtype>& bottom) {
    if (!propagate_down[0]) return;
    Reshape(bottom, top);  // RegionPooling alone may have run since, and changed R.
    Device::ForEach(top[0]->count(),
                    PoolViewsGradient<Dtype>{Views<Device>(bottom), Device::Diff(*top[0]),
                                             Device::MutableDiff(*bottom[0])});
  }

 private:
  template <typename Device>
  RegionInViews<Dtype> Views(const Blobs<Dtype>& bottom) const {
    const caffe::Blob<Dtype>& values = *bottom[0];
    return {reduction_,      values.num(),         values.count(1),
            values.height(), Device::Data(values), Device::Data(*bottom[1])};
  }

  Reduction reduction_;
};

}  // namespace lsdgf
