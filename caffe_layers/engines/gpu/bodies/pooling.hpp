// Max pooling of packs. The forward pass notes which cell of each window won.
#pragma once

#include <cfloat>

#include "engines/gpu/bodies/pack.hpp"

namespace lsdgf::gpu {

/// A window of NaN has no winner. Windows must have fewer cells than this.
constexpr int kNoWinner = 255;

/// A byte for each lane, in words, because that keeps them in registers.
template <typename Pack>
struct alignas(Pack::kLanes) Winners {
  uint32_t words[Pack::kLanes / 4];

  LSDGF_HOST_DEVICE int operator[](int lane) const { return words[lane / 4] >> lane % 4 * 8 & 255; }
};

template <typename Pack>
struct MaxPool {
  kernels::Pooling p;
  const Pack* x;
  Pack* y;
  Winners<Pack>* winners;

  int64_t threads() const { return PacksIn<Pack>(p.out); }

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    unsigned n = index;
    const int packs = PacksFor<Pack>(p.in.channels), pack = Peel(n, packs);
    const int left = Peel(n, p.out.width) * p.stride.width - p.pad.width;
    const int top = Peel(n, p.out.height) * p.stride.height - p.pad.height;
    float best[Pack::kLanes];
    uint32_t cells[Pack::kLanes];
    LSDGF_UNROLLED
    for (int lane = 0; lane < Pack::kLanes; ++lane) best[lane] = -FLT_MAX, cells[lane] = kNoWinner;
    for (int i = top < 0 ? 0 : top; i < Min(top + p.kernel.height, p.in.height); ++i) {
      for (int j = left < 0 ? 0 : left; j < Min(left + p.kernel.width, p.in.width); ++j) {
        const Pack values = x[((n * p.in.height + i) * p.in.width + j) * packs + pack];
        const int cell = (i - top) * p.kernel.width + j - left;
        LSDGF_UNROLLED
        for (int lane = 0; lane < Pack::kLanes; ++lane) {
          if (values[lane] > best[lane]) best[lane] = values[lane], cells[lane] = cell;
        }
      }
    }
    const int lanes = p.in.channels - pack * Pack::kLanes;
    y[index] = Pack::Of([&](int lane) { return lane < lanes ? best[lane] : 0.0f; });
    Winners<Pack> won = {};
    LSDGF_UNROLLED
    for (int lane = 0; lane < Pack::kLanes; ++lane)
      won.words[lane / 4] |= cells[lane] << lane % 4 * 8;
    winners[index] = won;
  }
};

template <typename Pack>
struct MaxPoolBackward {
  kernels::Pooling p;
  const Pack* dy;
  const Winners<Pack>* winners;
  Pack* dx;

  int64_t threads() const { return PacksIn<Pack>(p.in); }

  /// The windows along one axis that hold `place`, which counts from the start of the padding.
  static LSDGF_HOST_DEVICE Span Holding(unsigned place, unsigned kernel, unsigned stride,
                                        int windows) {
    return {place < kernel ? 0 : int((place - kernel) / stride) + 1,
            Min(place / stride, windows - 1)};
  }

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    unsigned n = index;
    const int packs = PacksFor<Pack>(p.in.channels), pack = Peel(n, packs);
    const int x = Peel(n, p.in.width) + p.pad.width, y = Peel(n, p.in.height) + p.pad.height;
    const Span rows = Holding(y, p.kernel.height, p.stride.height, p.out.height);
    const Span columns = Holding(x, p.kernel.width, p.stride.width, p.out.width);
    float sums[Pack::kLanes] = {};
    for (int i = rows.first; i <= rows.last; ++i) {
      for (int j = columns.first; j <= columns.last; ++j) {
        const unsigned at = ((n * p.out.height + i) * p.out.width + j) * packs + pack;
        const int cell = (y - i * p.stride.height) * p.kernel.width + x - j * p.stride.width;
        const Pack gradient = dy[at];
        const Winners<Pack> won = winners[at];
        LSDGF_UNROLLED
        for (int lane = 0; lane < Pack::kLanes; ++lane) {
          if (won[lane] == cell) sums[lane] += gradient[lane];
        }
      }
    }
    dx[index] = Pack::Of([&](int lane) { return sums[lane]; });
  }
};

}  // namespace lsdgf::gpu
