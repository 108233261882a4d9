// Which pixels make up each region of each view.
#pragma once

#include <algorithm>
#include <iomanip>
#include <numeric>

#include "common/device.hpp"

namespace lsdgf {

/// Built on the host, where ids come from, on every forward pass. A region is `view·R + id − 1`.
class RegionIndex {
 public:
  /// Floats tell whole numbers apart only up to here.
  static constexpr int kLargestId = (1 << 24) - 1;

  /// Keeps the ids, V×1×H×W, and returns the largest. `layer` refuses a bad one, such as one
  /// above `most`, which is `why_most`.
  template <typename Dtype>
  int Read(const auto& layer, const caffe::Blob<Dtype>& blob, int most, const char* why_most) {
    ids_.Reshape(blob.shape());
    const Dtype* given = blob.cpu_data();
    int* ids = ids_.mutable_cpu_data();
    const int count = blob.count(), limit = std::min(most, kLargestId);
    int largest = 0, first_bad = count;
#ifdef _OPENMP
#pragma omp parallel for reduction(max : largest) reduction(min : first_bad) if (count > 16384)
#endif
    for (int i = 0; i < count; ++i) {
      const int id = given[i] >= 0 && given[i] <= limit ? static_cast<int>(given[i]) : 0;
      if (id != given[i]) first_bad = std::min(first_bad, i);
      largest = std::max(largest, ids[i] = id);
    }
    if (first_bad < count) {
      ids_.Reshape(0, 0, 0, 0);  // No backward pass may use them.
      const int pixel = first_bad % blob.count(1);
      layer.Require(false, "view ", first_bad / blob.count(1), " has the id ", std::setprecision(9),
                    given[first_bad], " at row ", pixel / blob.width(), ", column ",
                    pixel % blob.width(), ". Ids are whole numbers from 0 (no region) to ", limit,
                    ", ", limit < most ? "the last that a float tells from the next" : why_most);
    }
    return largest;
  }

  /// Counts the pixels of each region, given that no id is above `regions`.
  void Count(int regions) {
    regions_ = regions;
    starts_.Reshape({ids_.num() * regions + 1});
    int* starts = starts_.mutable_cpu_data();
    std::fill_n(starts, starts_.count(), 0);
    ForEachRun([&](int region, int first, int last) { starts[region + 1] += last - first; });
    std::partial_sum(starts, starts + starts_.count(), starts);
    sorted_ = false;
  }

  int regions() const { return regions_; }
  const caffe::Blob<int>& ids() const { return ids_; }
  /// Region r owns the entries of members() from starts()[r] up to starts()[r + 1].
  const caffe::Blob<int>& starts() const { return starts_; }

  /// Pixels, region by region and in reading order. Sorted on demand: the fast engine needs none.
  const caffe::Blob<int>& members() {
    if (sorted_) return members_;
    members_.ReshapeLike(ids_);
    int* members = members_.mutable_cpu_data();
    std::vector<int> next(starts_.cpu_data(), starts_.cpu_data() + starts_.count());
    ForEachRun([&](int region, int first, int last) {
      while (first < last) members[next[region]++] = first++;
    });
    sorted_ = true;
    return members_;
  }

 private:
  /// Calls body(region, first pixel, last pixel + 1) on each stretch of one id other than 0.
  void ForEachRun(const auto& body) const {
    const int pixels = ids_.count(1);
    for (int view = 0; view < ids_.num(); ++view) {
      const int* ids = ids_.cpu_data() + view * pixels;
      for (int first = 0, last = 0; first < pixels; first = last) {
        while (last < pixels && ids[last] == ids[first]) ++last;
        if (ids[first]) body(view * regions_ + ids[first] - 1, first, last);
      }
    }
  }

  caffe::Blob<int> ids_, starts_, members_;
  int regions_ = 1;
  bool sorted_ = false;
};

}  // namespace lsdgf
