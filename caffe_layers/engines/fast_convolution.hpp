// Stand-ins for Convolution and Deconvolution.
#pragma once

#include "caffe/layers/conv_layer.hpp"
#include "caffe/layers/deconv_layer.hpp"
#include "engines/convolver.hpp"
#include "engines/stand_in.hpp"

namespace lsdgf {

template <typename Plain>
class FastConvolution : public StandIn<Plain>, public FusesRelu {
 public:
  using StandIn<Plain>::StandIn;

 protected:
  bool Covers(const Floats& bottom, const Floats& top) const override {
    if (this->channel_axis_ != 1 || bottom[0] == top[0]) return false;
    const Geometry g = GeometryOf(bottom, top);
    const auto fits = [&](int Size::* axis, int length) {
      const int64_t dilation = g.dilation.*axis;
      return dilation > 0 && (g.kernel.*axis - 1) * dilation < length + int64_t{2} * g.pad.*axis;
    };
    return fits(&Size::height, g.in.height) && fits(&Size::width, g.in.width);
  }

  void FastForward(const Floats& bottom, const Floats& top) override {
    Convolver& convolver = ConvolverFor(bottom, top);
    const float* bias = this->bias_term_ ? this->blobs_[1]->cpu_data() : nullptr;
    for (size_t i = 0; i < bottom.size(); ++i) {
      const TensorPtr x = ReadData(*bottom[i]);
      const Writing y = WriteData(*top[i]);
      (convolver.*kUp)(x->data(), this->blobs_[0]->cpu_data(), bias, fuse_relu, y->data());
      y->rectified = fuse_relu;
    }
  }

  void FastBackward(const Floats& top, const Flags& down, const Floats& bottom) override {
    Convolver& convolver = ConvolverFor(bottom, top);
    for (size_t i = 0; i < bottom.size(); ++i) {
      const TensorPtr dy = ReadDiff(*top[i]);
      if (this->bias_term_ && this->param_propagate_down_[1]) {
        kernels::SumPixels(dy->shape, dy->data(), this->blobs_[1]->mutable_cpu_diff());
      }
      if (this->param_propagate_down_[0]) {
        const TensorPtr x = ReadData(*bottom[i]);
        convolver.AddWeightGradient((kReversed ? dy : x)->data(), (kReversed ? x : dy)->data(),
                                    this->blobs_[0]->mutable_cpu_diff());
      }
      if (down[i]) {
        (convolver.*kDown)(dy->data(), this->blobs_[0]->cpu_data(), nullptr, false,
                           WriteDiff(*bottom[i])->data());
      }
    }
  }

  static constexpr bool kReversed = std::is_same_v<Plain, caffe::DeconvolutionLayer<float>>;

  Geometry CheckedGeometry(const Floats& bottom, const Floats& top) const {
    const Geometry geometry = GeometryOf(bottom, top);
    // Python can reshape a parameter, and the kernels would read past its end.
    CHECK_EQ(this->blobs_[0]->count(), int64_t{geometry.in.channels} / geometry.groups *
                                           geometry.out.channels * geometry.kernel.height *
                                           geometry.kernel.width)
        << "The weights of layer '" << this->layer_param_.name() << "' have changed their size.";
    return geometry;
  }

 private:
  static constexpr auto kUp = kReversed ? &Convolver::Reverse : &Convolver::Forward;
  static constexpr auto kDown = kReversed ? &Convolver::Forward : &Convolver::Reverse;

  Geometry GeometryOf(const Floats& bottom, const Floats& top) const {
    const auto size = [](const caffe::Blob<int>& b) {
      return Size{b.cpu_data()[0], b.cpu_data()[1]};
    };
    return {.in = ShapeOf(*(kReversed ? top : bottom)[0]),
            .out = ShapeOf(*(kReversed ? bottom : top)[0]),
            .kernel = size(this->kernel_shape_),
            .stride = size(this->stride_),
            .pad = size(this->pad_),
            .dilation = size(this->dilation_),
            .groups = this->group_};
  }

  Convolver& ConvolverFor(const Floats& bottom, const Floats& top) {
    const Geometry geometry = CheckedGeometry(bottom, top);
    const bool bf16 = UseBf16();
    if (!convolver_ || !convolver_->Is(geometry, bf16)) convolver_.emplace(geometry, bf16);
    return *convolver_;
  }

  std::optional<Convolver> convolver_;
};

}  // namespace lsdgf
