// What the three layers have in common. RegionPooling's forward pass and RegionToPixel's backward
// pass reduce maps to a table of regions; their other two passes spread a table over maps.
#pragma once

#include "std2p/reduction.hpp"
#include "std2p/region_index.hpp"

namespace lsdgf {

/// One thread's work: one channel of one region. Neighbouring threads share the region, so on a
/// GPU they take the same number of steps.
template <typename Dtype>
struct ReduceRegion {
  Reduction reduction;
  int channels, regions, pixels;
  const int *starts, *members;
  const Dtype* maps;
  Dtype* table;
  int* winners;

  LSDGF_HOST_DEVICE void operator()(int index) const {
    const int region = index / channels, plane = region / regions * channels + index % channels;
    const int first = starts[region], last = starts[region + 1];
    const int cell = plane * regions + region % regions;
    const Dtype* values = maps + plane * pixels;
    if (reduction == Reduction::kMax) {
      int winner = -1;
      Dtype best = 0;
      for (int i = first; i < last; ++i) {
        if (i == first || Beats(values[members[i]], best)) best = values[winner = members[i]];
      }
      table[cell] = best;
      winners[cell] = winner;
      return;
    }
    double sum = 0;  // A float would lose a thousandth over a large region.
    for (int i = first; i < last; ++i) sum += values[members[i]];
    table[cell] = reduction == Reduction::kMean && last > first ? sum / (last - first) : sum;
  }
};

/// The transpose of ReduceRegion, for one channel of one pixel.
template <typename Dtype>
struct SpreadToPixel {
  Reduction reduction;
  int channels, regions, pixels;
  const int *ids, *starts, *winners;
  const Dtype* table;
  Dtype* maps;

  LSDGF_HOST_DEVICE void operator()(int index) const {
    const int plane = index / pixels, pixel = index % pixels, view = plane / channels;
    const int id = ids[view * pixels + pixel];
    const int cell = plane * regions + id - 1, region = view * regions + id - 1;
    if (id == 0 || (reduction == Reduction::kMax && winners[cell] != pixel)) {
      maps[index] = 0;
    } else if (reduction == Reduction::kMean) {
      maps[index] = table[cell] / (starts[region + 1] - starts[region]);
    } else {
      maps[index] = table[cell];
    }
  }
};

/// A layer of two bottoms, of which only the first gets a gradient.
template <typename Derived, typename Dtype>
class Std2pLayer : public DeviceLayer<Derived, Dtype> {
 public:
  using DeviceLayer<Derived, Dtype>::DeviceLayer;
  int ExactNumBottomBlobs() const override { return 2; }
  bool AllowForceBackward(int bottom_index) const override { return bottom_index == 0; }

 protected:
  /// What pooling_param asks for. As in stock Caffe, that is MAX unless it says otherwise.
  Reduction Pool() const {
    caffe::PoolingParameter options = this->layer_param_.pooling_param();
    const auto pool = options.pool();
    options.clear_pool();
    this->Require(pool != caffe::PoolingParameter::STOCHASTIC && options.ByteSizeLong() == 0,
                  "pooling_param may set only pool, to AVE or MAX");
    return pool == caffe::PoolingParameter::MAX ? Reduction::kMax : Reduction::kMean;
  }
};

/// A layer between maps, V×C×H×W, and a table, V×C×R×1. Its second bottom holds the ids.
template <typename Derived, typename Dtype>
class RegionLayer : public Std2pLayer<Derived, Dtype> {
 public:
  using Std2pLayer<Derived, Dtype>::Std2pLayer;

 protected:
  void RequireIds(const Blobs<Dtype>& bottom, const caffe::Blob<Dtype>& maps) const {
    this->Require(bottom[1]->shape() == std::vector{maps.num(), 1, maps.height(), maps.width()},
                  "the ids ", bottom[1]->shape_string(), " do not fit ", bottom[0]->shape_string(),
                  ". They must be one channel for each of its views, of the maps' size");
  }

  /// A backward pass uses the index of the forward pass, which must be of these very shapes.
  void RequireIndexOf(const caffe::Blob<Dtype>& maps, const caffe::Blob<Dtype>& table) const {
    this->Require(index_.ids().shape() == std::vector{maps.num(), 1, maps.height(), maps.width()} &&
                      table.shape() == indexed_table_,
                  "a backward pass needs a forward pass of the same shapes before it");
  }

  void Index(const caffe::Blob<Dtype>& table) {
    index_.Count(table.height());
    indexed_table_ = table.shape();
    if (reduction_ == Reduction::kMax) winners_.Reshape(table.shape());
  }

  template <typename Device>
  void Reduce(const Dtype* maps, Dtype* table) {
    const int channels = indexed_table_[1];
    int* winners = reduction_ == Reduction::kMax ? Device::MutableData(winners_) : nullptr;
    Device::ForEach(index_.ids().num() * index_.regions() * channels,
                    ReduceRegion<Dtype>{reduction_, channels, index_.regions(),
                                        index_.ids().count(1), Device::Data(index_.starts()),
                                        Device::Data(index_.members()), maps, table, winners});
  }

  template <typename Device>
  void Spread(const Dtype* table, Dtype* maps) {
    const int channels = indexed_table_[1];
    const int* winners = reduction_ == Reduction::kMax ? Device::Data(winners_) : nullptr;
    Device::ForEach(index_.ids().count() * channels,
                    SpreadToPixel<Dtype>{reduction_, channels, index_.regions(),
                                         index_.ids().count(1), Device::Data(index_.ids()),
                                         Device::Data(index_.starts()), winners, table, maps});
  }

  Reduction reduction_ = Reduction::kSum;
  RegionIndex index_;
  /// For each cell of the table, the pixel that holds its maximum; −1 for an absent region.
  caffe::Blob<int> winners_;

 private:
  std::vector<int> indexed_table_;
};

}  // namespace lsdgf
