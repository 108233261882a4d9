#pragma once

#include <dnnl.hpp>
#include <optional>

#include "engines/kernels/kernels.hpp"

namespace lsdgf {

/// A 2-D convolution from `in` to `out`. Its weights are out×(in/groups)×kernel, as Caffe has them.
struct Geometry {
  kernels::Shape in, out;
  Size kernel, stride, pad, dilation;
  int groups;

  bool operator==(const Geometry&) const = default;

  bool FitsWinograd() const { return kernel == Size{3, 3} && stride == Size{1, 1} && groups == 1; }
  kernels::Convolution3x3 Forward3x3() const { return {in, out, pad, dilation, false}; }
  kernels::Convolution3x3 Reverse3x3() const {
    const Size rest = {2 * dilation.height - pad.height, 2 * dilation.width - pad.width};
    return {out, in, rest, dilation, true};
  }
};

/// Any convolution of channels-last maps, by oneDNN. The weights are put into oneDNN's layout anew
/// on each call. With `bf16`, the factors are rounded to it; sums and results stay in float.
class DirectConvolution {
 public:
  DirectConvolution(const Geometry& geometry, bool bf16) : geometry(geometry), bf16(bf16) {}

  void Forward(const float* x, const float* weights, const float* bias, float* y);
  void BackwardData(const float* dy, const float* weights, float* dx);
  /// Adds to `weight_diff`.
  void BackwardWeights(const float* x, const float* dy, float* weight_diff);

  const Geometry geometry;
  const bool bf16;

 private:
  dnnl::memory::data_type FactorType() const;
  dnnl::memory::desc Weights(dnnl::memory::data_type type, bool as_in_caffe) const;
  dnnl::convolution_forward::primitive_desc DescribeForward(bool bias) const;

  template <typename Primitive, typename... Leading>
  typename Primitive::desc Describe(const Leading&... leading) const;

  /// A primitive, made at its first use.
  template <typename Primitive>
  struct Ready {
    explicit Ready(const typename Primitive::primitive_desc& plan) : plan(plan), primitive(plan) {}
    typename Primitive::primitive_desc plan;
    Primitive primitive;
  };

  std::optional<Ready<dnnl::convolution_forward>> forward_;
  std::optional<Ready<dnnl::convolution_backward_data>> backward_data_;
  std::optional<Ready<dnnl::convolution_backward_weights>> backward_weights_;
};

}  // namespace lsdgf
