// Sums over many rows, in a fixed order. Each thread sums every `parts`-th row, and the parts are
// then summed in the same way.
#pragma once

#include <algorithm>

#include "engines/gpu/bodies/pack.hpp"

namespace lsdgf::gpu {

/// The first round of a bias's gradient: `parts` rows of sums over a gradient's pixels.
/// With `x`, it is also ReLU's backward pass, and sums what it writes to `dx`.
template <typename Pack>
struct SumPixels {
  SumPixels(Shape shape, const Pack* dy)
      : pixels(shape.pixels()), packs(PacksFor<Pack>(shape.channels)), dy(dy) {
    constexpr int kThreadsToFillAGpu = 1 << 18;
    parts = CeilDiv(pixels, std::clamp(pixels * packs / kThreadsToFillAGpu, 4, 32));
  }

  int64_t threads() const { return parts * packs; }
  int width() const { return packs * Pack::kLanes; }

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    float total[Pack::kLanes] = {};
    for (size_t at = index; at < size_t(pixels) * packs; at += parts * packs) {
      Pack gradient = dy[at];
      if (x) {
        const Pack input = x[at];
        gradient =
            Pack::Of([&](int lane) { return gradient[lane] * (input[lane] > 0 ? 1 : slope); });
        dx[at] = gradient;
      }
      LSDGF_UNROLLED
      for (int lane = 0; lane < Pack::kLanes; ++lane) total[lane] += gradient[lane];
    }
    LSDGF_UNROLLED
    for (int first = 0; first < Pack::kLanes; first += FloatPack::kLanes) {
      sums[(size_t(index) * Pack::kLanes + first) / FloatPack::kLanes] =
          FloatPack::Of([&](int lane) { return total[first + lane]; });
    }
  }

  int pixels, packs, parts;
  const Pack *dy, *x = nullptr;
  float slope = 0;
  Pack* dx = nullptr;
  FloatPack* sums = nullptr;
};

/// Of rows that are `stride` apart. Part p takes the place of row p, unless it is added to `total`.
struct SumRows {
  float* rows;
  int count, stride, columns, parts;
  float* total;

  int64_t threads() const { return parts * columns; }

  LSDGF_HOST_DEVICE void operator()(unsigned part) const {
    const int column = Peel(part, columns);
    float sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 16
#endif
    for (int row = part; row < count; row += parts) sum += rows[size_t(row) * stride + column];
    if (total) {
      total[column] += sum;
    } else {
      rows[size_t(part) * stride + column] = sum;
    }
  }
};

/// Adds the sum of each column to `total`, and spoils the rows.
template <typename Device>
void AddRows(float* rows, int count, int stride, int columns, float* total) {
  constexpr int kRowsAThread = 64;
  for (; count > kRowsAThread; count = CeilDiv(count, kRowsAThread)) {
    Device::Run(SumRows{rows, count, stride, columns, CeilDiv(count, kRowsAThread), nullptr});
  }
  Device::Run(SumRows{rows, count, stride, columns, 1, total});
}

}  // namespace lsdgf::gpu
