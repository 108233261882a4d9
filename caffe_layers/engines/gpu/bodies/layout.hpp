// Between Caffe's planes and the engine's packs. Filters are maps too: a sample for each output.
#pragma once

#include "engines/gpu/bodies/pack.hpp"

namespace lsdgf::gpu {

/// Gives a warp a run of pixels of a few packs, so that it uses whole sectors on both sides.
template <typename Pack>
struct Crossing {
  Crossing(Shape shape, int samples)
      : samples(samples),
        pixels(shape.height * shape.width),
        channels(shape.channels),
        packs(PacksFor<Pack>(channels)),
        run(Min(pixels, 16)),
        runs(CeilDiv(pixels, run)) {}

  int64_t threads() const { return int64_t{samples} * runs * packs * run; }

  /// Calls move(sample, the pack's index, its first value's index in the planes, its channels).
  template <typename Move>
  LSDGF_HOST_DEVICE void Visit(unsigned index, Move move) const {
    const int offset = Peel(index, run), pack = Peel(index, packs);
    const int pixel = Peel(index, runs) * run + offset, first = pack * Pack::kLanes;
    const size_t n = index;
    if (pixel >= pixels) return;
    move(n, (n * pixels + pixel) * packs + pack, (n * channels + first) * pixels + pixel,
         channels - first);
  }

  int samples, pixels, channels, packs, run, runs;
};

/// The samples from `given` on become zeros.
template <typename Pack>
struct ToPacks : Crossing<Pack> {
  int given;
  const float* planes;
  Pack* target;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    this->Visit(index, [&](int n, size_t pack, size_t first, int lanes) {
      target[pack] = Pack::Of([&](int lane) {
        return n < given && lane < lanes ? planes[first + lane * this->pixels] : 0.0f;
      });
    });
  }
};

template <typename Pack>
struct ToPlanes : Crossing<Pack> {
  const Pack* source;
  float* planes;
  bool add;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    this->Visit(index, [&](int, size_t pack, size_t first, int lanes) {
      const Pack values = source[pack];
      float held[Pack::kLanes];
      LSDGF_UNROLLED
      for (int lane = 0; lane < Pack::kLanes; ++lane) {
        held[lane] = add && lane < lanes ? planes[first + lane * this->pixels] : -0.0f;
      }
      LSDGF_UNROLLED
      for (int lane = 0; lane < Pack::kLanes; ++lane) {
        if (lane < lanes) planes[first + lane * this->pixels] = held[lane] + values[lane];
      }
    });
  }
};

}  // namespace lsdgf::gpu
