// What the transformer's layers share. They pass tokens as N×C×1×T, with the class token last.
#pragma once

#include <algorithm>

#include "common/device.hpp"
#include "common/host_device.hpp"

namespace lsdgf {

/// A forward-only layer. Its parameters do not learn, and it refuses to pass a gradient.
template <typename Derived, typename Dtype>
class FrozenLayer : public DeviceLayer<Derived, Dtype> {
 public:
  using DeviceLayer<Derived, Dtype>::DeviceLayer;
  int ExactNumBottomBlobs() const override { return 1; }
  int ExactNumTopBlobs() const override { return 1; }

  template <typename Device>
  void RunBack(const Blobs<Dtype>&, const std::vector<bool>& propagate_down, const Blobs<Dtype>&) {
    const auto& learning = this->param_propagate_down_;
    this->Require(
        std::ranges::count(propagate_down, true) + std::ranges::count(learning, true) == 0,
        "it is forward-only, and has no gradient. Give each of its parameters, and each "
        "parameter below it, lr_mult: 0");
  }

 protected:
  using Dims = std::vector<int>;

  void RequireMap(const caffe::Blob<Dtype>& blob) const {
    this->Require(blob.num_axes() == 4 && blob.count() > 0, "needs an N C H W bottom, but has ",
                  blob.shape_string());
  }

  /// Makes the parameters, as zeros, at the first call. Later calls check that they still fit.
  void HaveParameters(const caffe::Blob<Dtype>& input, const std::vector<Dims>& shapes) {
    auto& blobs = this->blobs_;
    if (blobs.empty()) {
      for (const Dims& shape : shapes) blobs.emplace_back(new caffe::Blob<Dtype>(shape));
    }
    this->Require(std::ranges::equal(blobs, shapes, {}, [](auto& blob) { return blob->shape(); }),
                  "its parameters do not fit the bottom ", input.shape_string());
    this->param_propagate_down_.resize(blobs.size(), true);
  }

  template <typename Device>
  const Dtype* Parameter(int index) const {
    return Device::Data(*this->blobs_[index]);
  }
};

}  // namespace lsdgf
