#pragma once

#include "std2p/region_layer.hpp"

namespace lsdgf {

/// STD2P's spatial pooling: the mean or maximum over each region of each view.
///
///   bottom[0]  scores, V×C×H×W
///   bottom[1]  ids, V×1×H×W, from 1, with 0 for no region; no gradient
///   top[0]     V×C×R×1, and 0 where a view lacks the region
///   top[1]     optional: each region's pixel count, V×1×R×1
///   options    pooling_param { pool: AVE or MAX }
///
/// R is the largest id, and at least 1. The tops take it on in each forward pass, since the ids
/// need not be there yet when a net is reshaped.
template <typename Dtype>
class RegionPoolingLayer : public RegionLayer<RegionPoolingLayer<Dtype>, Dtype> {
 public:
  using RegionLayer<RegionPoolingLayer, Dtype>::RegionLayer;
  const char* type() const override { return "RegionPooling"; }
  int MinTopBlobs() const override { return 1; }
  int MaxTopBlobs() const override { return 2; }

  void LayerSetUp(const Blobs<Dtype>&, const Blobs<Dtype>&) override {
    this->reduction_ = this->Pool();
  }

  void Reshape(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) override {
    this->RequireMaps(bottom, top);
    this->RequireIds(bottom, *bottom[0]);
    const int last = this->index_.regions();
    ShapeTops(*bottom[0], top, last <= MostRegions(*bottom[0]) ? last : 1);
  }

  template <typename Device>
  void Run(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) {
    ReadIds(bottom, top);
    this->template Reduce<Device>(Device::Data(*bottom[0]), Device::MutableData(*top[0]));
  }

  template <typename Device>
  void RunBack(const Blobs<Dtype>& top, const std::vector<bool>& propagate_down,
               const Blobs<Dtype>& bottom) {
    if (!propagate_down[0]) return;
    this->RequireIndexOf(*bottom[0], *top[0]);
    this->template Spread<Device>(Device::Diff(*top[0]), Device::MutableDiff(*bottom[0]));
  }

 protected:
  /// Indexes the ids, shapes the tops by them, and fills in the counts.
  void ReadIds(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) {
    const int largest = this->index_.Read(*this, *bottom[1], MostRegions(*bottom[0]),
                                          "the most regions that a blob can hold for these scores");
    ShapeTops(*bottom[0], top, std::max(largest, 1));
    this->Index(*top[0]);
    if (top.size() == 1) return;
    const int* starts = this->index_.starts().cpu_data();
    std::transform(starts + 1, starts + 1 + top[1]->count(), starts, top[1]->mutable_cpu_data(),
                   std::minus());
  }

 private:
  static int MostRegions(const caffe::Blob<Dtype>& scores) {
    return (INT_MAX - 1) / scores.count(0, 2);
  }

  static void ShapeTops(const caffe::Blob<Dtype>& scores, const Blobs<Dtype>& top, int regions) {
    top[0]->Reshape(scores.num(), scores.channels(), regions, 1);
    if (top.size() > 1) top[1]->Reshape(scores.num(), 1, regions, 1);
  }
};

}  // namespace lsdgf
