// The engine's arithmetic, on channels-last float maps. It knows nothing of Caffe, and is built
// once for each level of vector instructions. Every function spreads its work over OpenMP's
// threads, and gives the same bits each time at a given thread count.
#pragma once

#include <cstddef>
#include <span>

#include "lsdgf/dropout_mask.hpp"
#include "lsdgf/stencils.hpp"
#include "std2p/reduction.hpp"

namespace lsdgf::kernels {

struct Shape {
  int n, height, width, channels;

  size_t pixels() const { return size_t(n) * height * width; }
  size_t count() const { return pixels() * channels; }
  bool operator==(const Shape&) const = default;
};

const char* InstructionSet();

// layout.cpp
void ToChannelsLast(Shape shape, const float* planes, float* pixels);
void ToPlanes(Shape shape, const float* pixels, float* planes);

// elementwise.cpp. An output may be one of the inputs.
struct Term {
  const float* values;
  float weight;
};
void WeightedSum(size_t count, std::span<const Term> terms, float* y);
void Relu(size_t count, float slope, const float* x, float* y);
void ReluBackward(size_t count, float slope, const float* x, const float* dy, float* dx);
void Drop(size_t count, DropoutMask mask, float scale, const float* x, float* y);

/// y = gain·ln(scale·x + shift)
struct Logarithm {
  float scale, shift, gain;
};
void Log(size_t count, Logarithm log, const float* x, float* y);
void LogBackward(size_t count, Logarithm log, const float* x, const float* dy, float* dx);

// channels.cpp: work across the channels of each pixel.
void AddBias(Shape shape, const float* bias, bool relu, float* y);
/// Adds each channel's sum over all pixels to `sums`.
void SumPixels(Shape shape, const float* x, float* sums);
void Softmax(Shape shape, const float* x, float* y);
void SoftmaxBackward(Shape shape, const float* y, const float* dy, float* dx);
struct CrossEntropy {
  double sum = 0;
  /// Labels whose probability was too small for a float, and cost only as much as the smallest.
  int saturated = 0;
};
/// A negative label is ignored; the others must be below the channels.
CrossEntropy SoftmaxLoss(Shape shape, const float* x, const int* labels);
void SoftmaxLossBackward(Shape shape, const float* x, const int* labels, float scale, float* dx);

// fusion.cpp: GatedFusion. `bias`, `gate_diff` and each gradient to be written may be null.
struct Fusion {
  Shape shape;
  const float *rgb, *depth, *weights, *bias;
};
void Fuse(const Fusion& fusion, float* gate, float* mixed);
struct FusionGradients {
  const float *mixed_diff, *gate_diff;
  float *rgb_diff, *depth_diff, *weight_diff, *bias_diff;
};
void FuseBackward(const Fusion& fusion, const FusionGradients& gradients);

// pooling.cpp
struct Pooling {
  Shape in, out;
  Size kernel, stride, pad;
};
void MaxPool(const Pooling& pooling, const float* x, float* y);
/// `winners` is scratch space of the output's size.
void MaxPoolBackward(const Pooling& pooling, const float* x, const float* dy, float* winners,
                     float* dx);

// bilinear.cpp
void ApplyStencil(const BilinearStencil<float>& stencil, bool backward, int samples, int channels,
                  const float* source, float* target);

// unpooling.cpp
void ApplyStencil(const UnpoolingStencil<float>& stencil, bool backward, int samples, int channels,
                  const float* source, float* target);

// averaging.cpp. Forward also fills `shares`, which backward reads from the stencil.
void Average(const AveragingStencil<float>& stencil, Shape shape, const float* x, float* shares,
             float* y);
void AverageBackward(const AveragingStencil<float>& stencil, Shape shape, const float* dy,
                     float* dx);

// regions.cpp: between maps and a V×C×R table, which is in Caffe's layout. `ids` and `starts` are
// RegionIndex's. For a maximum, reducing fills `winners`, and spreading reads them.
struct RegionTable {
  Shape maps;
  Reduction reduction;
  int regions;
  const int *ids, *starts;
  int* winners;
};
/// With `planes`, the maps are in Caffe's layout too.
void ReduceRegions(const RegionTable& t, const float* maps, bool planes, float* table);
void SpreadRegions(const RegionTable& t, const float* table, float* maps);

// pointwise.cpp: 1×1 convolution. The weights are out×in, or in×out if `transposed`.
void Pointwise(Shape in, int outputs, bool transposed, const float* x, const float* weights,
               const float* bias, bool relu, float* y);

// winograd.cpp: 3×3 convolution at stride 1, with any dilation and padding.
struct Convolution3x3 {
  Shape in, out;
  Size pad, dilation;
  /// False: the weights are out×in×3×3. True: in×out×3×3 and to be turned by 180°, as when a
  /// gradient flows back through them.
  bool transposed;
};
/// Winograd's estimated work, as a share of direct convolution's.
double WinogradCost(const Convolution3x3& conv);
void Winograd(const Convolution3x3& conv, const float* x, const float* weights, const float* bias,
              bool relu, float* y);
/// Adds to `weight_diff`. The convolution is not transposed.
void WinogradWeightGradient(const Convolution3x3& conv, const float* x, const float* dy,
                            float* weight_diff);

// update.cpp. As in stock Caffe, `diff` ends up holding the step that was taken.
struct Update {
  size_t count;
  float *weights, *diff, *velocity;
  float diff_scale, decay, momentum, rate;
};
void SgdStep(const Update& update);
void AdamStep(const Update& update, float* squares, float momentum2, float delta);

}  // namespace lsdgf::kernels
