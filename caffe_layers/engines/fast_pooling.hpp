// The stand-in for max Pooling.
#pragma once

#include "caffe/layers/pooling_layer.hpp"
#include "engines/stand_in.hpp"

namespace lsdgf {

class FastPooling : public StandIn<caffe::PoolingLayer<float>> {
 public:
  using StandIn::StandIn;

 protected:
  bool Covers(const Floats& bottom, const Floats& top) const override {
    return layer_param_.pooling_param().pool() == caffe::PoolingParameter::MAX && top.size() == 1 &&
           top[0] != bottom[0];
  }

  void FastForward(const Floats& bottom, const Floats& top) override {
    kernels::MaxPool(Describe(bottom, top), ReadData(*bottom[0])->data(),
                     WriteData(*top[0])->data());
  }

  // The winners are found again, which is as quick as storing and loading them.
  void FastBackward(const Floats& top, const Flags&, const Floats& bottom) override {
    const Tensor winners(ShapeOf(*top[0]));
    kernels::MaxPoolBackward(Describe(bottom, top), ReadData(*bottom[0])->data(),
                             ReadDiff(*top[0])->data(), winners.data(),
                             WriteDiff(*bottom[0])->data());
  }

  kernels::Pooling Describe(const Floats& bottom, const Floats& top) const {
    return {ShapeOf(*bottom[0]),
            ShapeOf(*top[0]),
            {kernel_h_, kernel_w_},
            {stride_h_, stride_w_},
            {pad_h_, pad_w_}};
  }
};

}  // namespace lsdgf
