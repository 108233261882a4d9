#pragma once

#include "common/device.hpp"
#include "lsdgf/dropout_mask.hpp"

namespace lsdgf {

template <typename Dtype>
struct DropElement {
  DropoutRule<Dtype> rule;
  int channels, pixels;
  const Dtype* source;
  Dtype* target;

  LSDGF_HOST_DEVICE void operator()(int i) const {
    const uint32_t place = i % pixels * channels + i / pixels % channels;
    target[i] = source[i] * (rule.MaskOf(i / pixels / channels).Keeps(place) ? rule.scale : 0);
  }
};

/// `Dropout` with a second bottom. A sample's mask depends only on its keys and the layer's name,
/// so it is the same at any batch size, after resuming, and on any device.
///
///   bottom[0]  N×C×…
///   bottom[1]  keys, N×2, whole numbers from 0 to 2²⁴; no gradient
///   top[0]     like bottom[0], and may be that blob
///   options    dropout_param { dropout_ratio }
template <typename Dtype>
class KeyedDropoutLayer : public DeviceLayer<KeyedDropoutLayer<Dtype>, Dtype> {
 public:
  using DeviceLayer<KeyedDropoutLayer, Dtype>::DeviceLayer;
  const char* type() const override { return "Dropout"; }
  int ExactNumBottomBlobs() const override { return 2; }
  int ExactNumTopBlobs() const override { return 1; }
  bool AllowForceBackward(int bottom_index) const override { return bottom_index == 0; }

  void Reshape(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) override {
    const caffe::Blob<Dtype>&values = *bottom[0], &keys = *bottom[1];
    this->Require(values.num_axes() >= 2 && keys.num_axes() >= 2 &&
                      keys.shape(0) == values.shape(0) && keys.count(1) == 2,
                  "the keys ", keys.shape_string(), " must be N 2 for the values ",
                  values.shape_string());
    top[0]->ReshapeLike(values);
  }

  template <typename Device>
  void Run(const Blobs<Dtype>& bottom, const Blobs<Dtype>& top) {
    Drop<Device>(bottom, Device::Data(*bottom[0]), Device::MutableData(*top[0]));
  }

  template <typename Device>
  void RunBack(const Blobs<Dtype>& top, const std::vector<bool>& propagate_down,
               const Blobs<Dtype>& bottom) {
    if (!propagate_down[0]) return;
    Drop<Device>(bottom, Device::Diff(*top[0]), Device::MutableDiff(*bottom[0]));
  }

  /// Outside training nothing is dropped.
  static DropoutRule<Dtype> RuleOf(const caffe::LayerParameter& layer, const Dtype* keys) {
    const double ratio = layer.phase() == caffe::TRAIN ? layer.dropout_param().dropout_ratio() : 0;
    LOG_IF(FATAL, !(ratio >= 0 && ratio < 1))
        << "Dropout layer '" << layer.name() << "': dropout_ratio must be from 0 to below 1";
    uint32_t salt = 0;
    for (unsigned char letter : layer.name()) salt = Scramble(salt + letter);
    return {keys, salt, uint32_t(ratio * 0x1p32), Dtype(1 / (1 - ratio))};
  }

 private:
  template <typename Device>
  void Drop(const Blobs<Dtype>& bottom, const Dtype* source, Dtype* target) const {
    const DropoutRule<Dtype> rule = RuleOf(this->layer_param_, Device::Data(*bottom[1]));
    Device::ForEach(bottom[0]->count(), DropElement<Dtype>{rule, bottom[0]->shape(1),
                                                           bottom[0]->count(2), source, target});
  }
};

}  // namespace lsdgf
