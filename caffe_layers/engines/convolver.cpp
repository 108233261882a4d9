#include "engines/convolver.hpp"

namespace lsdgf {

// Winograd's estimate leaves out fixed costs, and with few channels its vectors run half empty.
constexpr double kWorthwhileCost = 0.85;
constexpr int kFewestChannels = 8;
// From this width on, our own product with its fused ReLU is quicker than oneDNN's.
constexpr int kPointwiseChannels = 64;

Convolver::Convolver(const Geometry& g, bool bf16)
    : direct_(g, bf16),
      forward_(g.Forward3x3()),
      reverse_(g.Reverse3x3()),
      winograd_(g.FitsWinograd() && std::min(g.in.channels, g.out.channels) >= kFewestChannels &&
                kernels::WinogradCost(forward_) < kWorthwhileCost),
      pointwise_(!bf16 && g.kernel == Size{1, 1} && g.stride == Size{1, 1} && g.pad == Size{0, 0} &&
                 g.groups == 1 && std::min(g.in.channels, g.out.channels) >= kPointwiseChannels) {}

void Convolver::Forward(const float* x, const float* weights, const float* bias, bool relu,
                        float* y) {
  if (winograd_) return kernels::Winograd(forward_, x, weights, bias, relu, y);
  if (pointwise_)
    return kernels::Pointwise(forward_.in, forward_.out.channels, false, x, weights, bias, relu, y);
  direct_.Forward(x, weights, bias, y);
  // Not oneDNN's own ReLU, which turns NaN into 0 and so would hide a run that has diverged.
  if (relu) kernels::Relu(forward_.out.count(), 0, y, y);
}

void Convolver::Reverse(const float* y, const float* weights, const float* bias, bool relu,
                        float* x) {
  if (winograd_) return kernels::Winograd(reverse_, y, weights, bias, relu, x);
  if (pointwise_)
    return kernels::Pointwise(reverse_.in, reverse_.out.channels, true, y, weights, bias, relu, x);
  direct_.BackwardData(y, weights, x);
  if (bias || relu) kernels::AddBias(reverse_.out, bias, relu, x);
}

void Convolver::AddWeightGradient(const float* x, const float* y, float* weight_diff) {
  winograd_ ? kernels::WinogradWeightGradient(forward_, x, y, weight_diff)
            : direct_.BackwardWeights(x, y, weight_diff);
}

}  // namespace lsdgf
