// Softmax, its loss and the logarithm, on Caffe's own planes: a thread for each pixel.
#pragma once

#include <cfloat>
#include <climits>
#include <cmath>

#include "engines/gpu/bodies/pack.hpp"

namespace lsdgf::gpu {

/// Calls use(i, load(i)) for each i below `count`. A thread that waited for each load before it
/// issued the next would leave memory idle.
template <typename Load, typename Use>
LSDGF_HOST_DEVICE void InBatches(int count, Load load, Use use) {
  constexpr int kBatch = 8;
  for (int first = 0; first < count; first += kBatch) {
    decltype(load(0)) values[kBatch];
    LSDGF_UNROLLED
    for (int i = 0; i < kBatch; ++i) values[i] = load(Min(first + i, count - 1));
    LSDGF_UNROLLED
    for (int i = 0; i < kBatch; ++i) {
      if (first + i < count) use(first + i, values[i]);
    }
  }
}

/// A softmax's denominator in one sweep: the sum is rescaled whenever a larger score turns up.
struct Distribution {
  float largest = -FLT_MAX, sum = 0;

  LSDGF_HOST_DEVICE void Add(float score, float times = 1) {
    const float ratio = expf(-fabsf(score - largest));
    sum = score > largest ? sum * ratio + times : sum + times * ratio;
    largest = fmaxf(largest, score);
  }
  LSDGF_HOST_DEVICE float operator()(float score) const {
    return expf(score - largest) * (1 / sum);
  }
};

struct PerPixel {
  Shape shape;

  int64_t threads() const { return shape.pixels(); }
  LSDGF_HOST_DEVICE int plane() const { return shape.height * shape.width; }

  /// Where a pixel's first channel lies.
  LSDGF_HOST_DEVICE int Start(unsigned index) const {
    const int pixel = Peel(index, plane());
    return index * shape.channels * plane() + pixel;
  }

  /// Calls use(channel, offset, load(offset)) for each channel.
  template <typename Load, typename Use>
  LSDGF_HOST_DEVICE void ForChannels(int start, Load load, Use use) const {
    InBatches(
        shape.channels, [&](int c) { return load(start + c * plane()); },
        [&](int c, auto value) { use(c, start + c * plane(), value); });
  }

  LSDGF_HOST_DEVICE Distribution Softmax(const float* x, int start) const {
    Distribution d;
    ForChannels(start, [&](int at) { return x[at]; }, [&](int, int, float value) { d.Add(value); });
    return d;
  }
};

struct SoftmaxForward : PerPixel {
  const float* x;
  float* y;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    const Distribution probability = Softmax(x, Start(index));
    ForChannels(
        Start(index), [&](int at) { return x[at]; },
        [&](int, int at, float value) { y[at] = probability(value); });
  }
};

struct TwoFloats {
  float value, gradient;
};

struct SoftmaxBackward : PerPixel {
  const float *y, *dy;
  float* dx;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    const auto load = [&](int at) { return TwoFloats{y[at], dy[at]}; };
    float dot = 0;
    ForChannels(Start(index), load, [&](int, int, TwoFloats v) { dot += v.value * v.gradient; });
    ForChannels(Start(index), load,
                [&](int, int at, TwoFloats v) { dx[at] = (v.gradient - dot) * v.value; });
  }
};

struct Labels {
  const float* values;
  bool has_ignored;
  int ignored;

  /// What no int can hold, NaN included, becomes INT_MIN, which is no class.
  LSDGF_HOST_DEVICE int At(unsigned index) const {
    return fabsf(values[index]) < 0x1p31f ? int(values[index]) : INT_MIN;
  }
  LSDGF_HOST_DEVICE bool Ignores(int label) const { return has_ignored && label == ignored; }
};

/// Gives each pixel a row of these, for AddRows.
enum LossColumn { kLoss, kCounted, kSaturated, kOutOfRange, kLossColumns };

struct SoftmaxLoss : PerPixel {
  const float* x;
  Labels labels;
  FloatPack* rows;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    const int label = labels.At(index);
    const bool ignored = labels.Ignores(label);
    if (ignored || label < 0 || label >= shape.channels) {
      rows[index] = {{0, 0, 0, float(!ignored)}};
      return;
    }
    const float probability = Softmax(x, Start(index))(x[Start(index) + label * plane()]);
    const bool saturated = probability <= FLT_MIN;
    rows[index] = {{-logf(saturated ? FLT_MIN : probability), 1, float(saturated), 0}};
  }
};

struct SoftmaxLossBackward : PerPixel {
  const float* x;
  Labels labels;
  const float* loss_diff;
  float normaliser;
  float* dx;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    const int label = labels.At(index);
    const float scale = *loss_diff / normaliser;
    const Distribution probability = Softmax(x, Start(index));
    ForChannels(
        Start(index), [&](int at) { return x[at]; },
        [&](int channel, int at, float value) {
          dx[at] = labels.Ignores(label) ? 0 : (probability(value) - (channel == label)) * scale;
        });
  }
};

/// The backward pass if `dy` is given.
struct Logarithm : PerPixel {
  kernels::Logarithm log;
  const float *x, *dy;
  float* target;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    ForChannels(
        Start(index), [&](int at) { return TwoFloats{x[at], dy ? dy[at] : 0}; },
        [&](int, int at, TwoFloats v) {
          const float argument = log.scale * v.value + log.shift;
          target[at] = log.gain * (dy ? v.gradient * log.scale / argument : logf(argument));
        });
  }
};

}  // namespace lsdgf::gpu
