#pragma once

#include <optional>

#include "engines/gpu/bodies/elementwise.hpp"
#include "engines/gpu/bodies/layout.hpp"
#include "engines/gpu/cudnn.hpp"
#include "engines/gpu/tensor.hpp"
#include "engines/gpu/winograd.hpp"

namespace lsdgf::gpu {

/// The three products of one convolution, as engines/convolver.hpp has them for the CPU: by our
/// Winograd where that wins, else by cuDNN. Weights are Caffe's, and are laid out anew each time.
class Convolver {
 public:
  Convolver(const Geometry& g, Precision precision) : geometry_(g), precision_(precision) {
    // Narrower layers are bound by memory, of which Winograd moves more.
    constexpr int kFewestChannels = 32;
    constexpr double kWorthwhileCost = 0.7;
    if (precision == Precision::kFp32 && g.FitsWinograd() &&
        std::min(g.in.channels, g.out.channels) >= kFewestChannels &&
        kernels::WinogradCost(g.Forward3x3()) < kWorthwhileCost) {
      forward_.emplace(g.Forward3x3());
      reverse_.emplace(g.Reverse3x3());
    }
  }

  bool Is(const Geometry& geometry, Precision precision) const {
    return geometry_ == geometry && precision_ == precision;
  }

  /// From the input's shape to the output's, or in `reverse`. `bias` may be null.
  template <typename Pack>
  void Apply(bool reverse, const Tensor<Pack>& source, const float* weights, const float* bias,
             bool relu, Tensor<Pack>& target) const {
    target.rectified = relu;
    if (const auto& winograd = reverse ? reverse_ : forward_) {
      return winograd->Convolve(source.packs, weights, bias, relu, target.packs);
    }
    const Tensor<Pack> filters(FilterShape<Pack>());
    Cuda::Run(ToPacks<Pack>{
        {filters.shape, filters.shape.n}, geometry_.out.channels, weights, filters.packs});
    Convolve(Filled<Pack>(), precision_, reverse ? Unknown::kInput : Unknown::kOutput,
             (reverse ? target : source).packs, filters.packs, (reverse ? source : target).packs);
    if (bias || relu)
      Cuda::Run(Activate<Pack>{target.shape, bias, relu ? 0.0f : 1.0f, target.packs, target.packs});
  }

  template <typename Pack>
  void AddWeightGradient(const Tensor<Pack>& x, const Tensor<Pack>& dy, float* weight_diff) const {
    if (forward_) return forward_->AddWeightGradient(x.packs, dy.packs, weight_diff);
    const Tensor<Pack> filters(FilterShape<Pack>());
    Convolve(Filled<Pack>(), precision_, Unknown::kFilters, x.packs, filters.packs, dy.packs);
    Cuda::Run(
        ToPlanes<Pack>{{filters.shape, geometry_.out.channels}, filters.packs, weight_diff, true});
  }

 private:
  /// cuDNN takes the channels that fill up the packs for real ones, with weights of 0.
  template <typename Pack>
  Geometry Filled() const {
    Geometry filled = geometry_;
    filled.in = gpu::Filled<Pack>(filled.in);
    filled.out = gpu::Filled<Pack>(filled.out);
    return filled;
  }

  template <typename Pack>
  Shape FilterShape() const {
    return {Filled<Pack>().out.channels, geometry_.kernel.height, geometry_.kernel.width,
            geometry_.in.channels / geometry_.groups};
  }

  const Geometry geometry_;
  const Precision precision_;
  std::optional<Winograd<Cuda>> forward_, reverse_;
};

}  // namespace lsdgf::gpu
