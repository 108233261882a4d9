// Stand-ins for the layers that treat each element alone.
#pragma once

#include "caffe/layers/dropout_layer.hpp"
#include "caffe/layers/eltwise_layer.hpp"
#include "caffe/layers/log_layer.hpp"
#include "caffe/layers/relu_layer.hpp"
#include "caffe/layers/split_layer.hpp"
#include "engines/stand_in.hpp"
#include "lsdgf/keyed_dropout_layer.hpp"

namespace lsdgf {

class FastReLU : public StandIn<caffe::ReLULayer<float>> {
 public:
  using StandIn::StandIn;

 protected:
  void FastForward(const Floats& bottom, const Floats& top) override {
    const TensorPtr x = ReadData(*bottom[0]);
    if (x->rectified && top[0] == bottom[0]) return;
    kernels::Relu(x->shape.count(), slope(), x->data(), WriteData(*top[0])->data());
  }

  void FastBackward(const Floats& top, const Flags&, const Floats& bottom) override {
    const TensorPtr x = ReadData(*bottom[0]), dy = ReadDiff(*top[0]);
    kernels::ReluBackward(x->shape.count(), slope(), x->data(), dy->data(),
                          WriteDiff(*bottom[0])->data());
  }

  float slope() const { return layer_param_.relu_param().negative_slope(); }
};

/// For Dropout with keys and without; then each pass draws its keys from Caffe's generator.
template <typename Plain>
class FastDropout : public StandIn<Plain> {
 public:
  using StandIn<Plain>::StandIn;

 protected:
  void FastForward(const Floats& bottom, const Floats& top) override {
    if (DoesNothing(bottom, top)) return;
    keys_.resize(2 * bottom[0]->num());
    if (bottom.size() == 2) {
      std::copy_n(bottom[1]->cpu_data(), keys_.size(), keys_.begin());
    } else if (this->phase_ == caffe::TRAIN) {
      for (float& key : keys_) key = caffe::caffe_rng_rand() >> 8;
    }
    const TensorPtr x = ReadData(*bottom[0]);
    Drop(*x, WriteData(*top[0])->data());
  }

  void FastBackward(const Floats& top, const Flags& down, const Floats& bottom) override {
    if (!down[0] || DoesNothing(bottom, top)) return;
    keys_.resize(2 * bottom[0]->num());
    const TensorPtr dy = ReadDiff(*top[0]);
    Drop(*dy, WriteDiff(*bottom[0])->data());
  }

  bool DoesNothing(const Floats& bottom, const Floats& top) const {
    return this->phase_ == caffe::TEST && top[0] == bottom[0];
  }

 private:
  void Drop(const Tensor& source, float* target) const {
    const auto rule = KeyedDropoutLayer<float>::RuleOf(this->layer_param_, keys_.data());
    const size_t sample = source.shape.count() / source.shape.n;
    for (int n = 0; n < source.shape.n; ++n) {
      kernels::Drop(sample, rule.MaskOf(n), rule.scale, source.data() + n * sample,
                    target + n * sample);
    }
  }

  std::vector<float> keys_;
};

class FastLog : public StandIn<caffe::LogLayer<float>> {
 public:
  using StandIn::StandIn;

 protected:
  void FastForward(const Floats& bottom, const Floats& top) override {
    const TensorPtr x = ReadData(*bottom[0]);
    kernels::Log(x->shape.count(), log(), x->data(), WriteData(*top[0])->data());
  }

  void FastBackward(const Floats& top, const Flags&, const Floats& bottom) override {
    const TensorPtr x = ReadData(*bottom[0]), dy = ReadDiff(*top[0]);
    kernels::LogBackward(x->shape.count(), log(), x->data(), dy->data(),
                         WriteDiff(*bottom[0])->data());
  }

  kernels::Logarithm log() const { return {input_scale_, input_shift_, base_scale_}; }
};

/// Sets the data or diff of `target`, as `write` has it, to the weighted sum of those of `sources`.
inline void SumBlobs(const Floats& sources, const std::vector<float>& weights, auto read,
                     caffe::Blob<float>& target, auto write) {
  std::vector<TensorPtr> tensors;
  std::vector<kernels::Term> terms;
  for (size_t i = 0; i < sources.size(); ++i) {
    terms.push_back({tensors.emplace_back(read(*sources[i]))->data(), weights[i]});
  }
  kernels::WeightedSum(target.count(), terms, write(target)->data());
}

class FastEltwise : public StandIn<caffe::EltwiseLayer<float>> {
 public:
  using StandIn::StandIn;

 protected:
  bool Covers(const Floats&, const Floats&) const override {
    return op_ == caffe::EltwiseParameter::SUM;
  }

  void FastForward(const Floats& bottom, const Floats& top) override {
    SumBlobs(bottom, coeffs_, ReadData, *top[0], WriteData);
  }

  void FastBackward(const Floats& top, const Flags& down, const Floats& bottom) override {
    for (size_t i = 0; i < bottom.size(); ++i) {
      if (down[i]) SumBlobs(top, {coeffs_[i]}, ReadDiff, *bottom[i], WriteDiff);
    }
  }
};

class FastSplit : public StandIn<caffe::SplitLayer<float>> {
 public:
  using StandIn::StandIn;

 protected:
  void FastForward(const Floats& bottom, const Floats& top) override {
    SplitLayer::Forward_cpu(bottom, top);
  }

  void FastBackward(const Floats& top, const Flags&, const Floats& bottom) override {
    SumBlobs(top, std::vector(top.size(), 1.0f), ReadDiff, *bottom[0], WriteDiff);
  }
};

}  // namespace lsdgf
