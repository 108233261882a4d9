// LSUnpooling and LSAvePooling on Caffe's planes. All four passes are one gather: each pixel of the
// target sums the pixels of the source that lie in its window and its region.
#pragma once

#include "engines/gpu/bodies/pack.hpp"

namespace lsdgf::gpu {

/// Region ids at the layer's own resolution, as words that are equal exactly for equal regions.
struct NameRegions {
  static constexpr uint32_t kNan = 0x7fc00000, kNoRegion = 0xffffffff;
  Regions<float> regions;
  int samples;
  Size size;
  uint32_t* names;

  int64_t threads() const { return samples * size.height * size.width; }

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    unsigned n = index;
    const int x = Peel(n, size.width), y = Peel(n, size.height);
    const float id = regions.At(n, y, x);
    names[index] = id != id ? kNan : id == 0 ? 0 : Bits<uint32_t>(id);
  }
};

enum class Weighing {
  kFalloff,        // unpooling, in either direction
  kMean,           // averaging, which also fills `shares`
  kSourcesShares,  // its backward pass
};

/// A map whose pixels lie `stride` apart on the grid of region names.
struct Lattice {
  Size size;
  int stride;
};

/// A thread has a column of kRows pixels in kChannels channels, so that each value that it loads
/// serves many sums, and each comparison many channels.
template <Weighing kWeighing>
struct GatherInRegions {
  static constexpr int kRows = 8, kChannels = 8;
  int samples, channels, radius;
  Lattice from, to;
  Size grid;
  const uint32_t* names;
  float* shares;
  const float* source;
  float* target;

  int64_t threads() const {
    return samples * CeilDiv(channels, kChannels) * CeilDiv(to.size.height, kRows) * to.size.width;
  }

  /// The source's rows or columns in the windows of the target's `first` to `last`.
  LSDGF_HOST_DEVICE Span Sources(int first, int last, int length) const {
    const int low = Around(first * to.stride, radius, length).first;
    return {low ? (low - 1) / from.stride + 1 : 0,
            Around(last * to.stride, radius, length).last / from.stride};
  }

  LSDGF_HOST_DEVICE void operator()(unsigned n) const {
    const int x = Peel(n, to.size.width), top = Peel(n, CeilDiv(to.size.height, kRows)) * kRows;
    const int first = Peel(n, CeilDiv(channels, kChannels)) * kChannels;
    const int bottom = Min(top + kRows, to.size.height) - 1;
    const int from_plane = from.size.height * from.size.width,
              to_plane = to.size.height * to.size.width;
    const uint32_t* own_names = names + n * grid.height * grid.width;
    const float* planes = source + (n * channels + first) * from_plane;
    const float slope = kWeighing == Weighing::kFalloff ? 0.5f / radius : 0;

    uint32_t own[kRows];
    LSDGF_UNROLLED
    for (int r = 0; r < kRows; ++r)
      own[r] = own_names[(Min(top + r, bottom) * grid.width + x) * to.stride];

    float sums[kRows][kChannels] = {}, counts[kRows] = {};
    const Span rows = Sources(top, bottom, grid.height), columns = Sources(x, x, grid.width);
    for (int i = rows.first; i <= rows.last; ++i) {
      uint32_t wanted[kRows];
      float falloff[kRows];
      LSDGF_UNROLLED
      for (int r = 0; r < kRows; ++r) {
        const int distance = abs(i * from.stride - Min(top + r, bottom) * to.stride);
        wanted[r] = distance <= radius ? own[r] : NameRegions::kNoRegion;
        falloff[r] = 1 - distance * slope;
      }
      for (int j = columns.first; j <= columns.last; ++j) {
        const uint32_t name = own_names[(i * grid.width + j) * from.stride];
        const int at = i * from.size.width + j;
        float weight = 1, values[kChannels];
        if (kWeighing == Weighing::kFalloff)
          weight = 1 - abs(j * from.stride - x * to.stride) * slope;
        if (kWeighing == Weighing::kSourcesShares) weight = shares[n * from_plane + at];
        LSDGF_UNROLLED
        for (int c = 0; c < kChannels; ++c)
          values[c] = planes[Min(c, channels - 1 - first) * from_plane + at];
        LSDGF_UNROLLED
        for (int r = 0; r < kRows; ++r) {
          if (name != wanted[r]) continue;
          const float share = kWeighing == Weighing::kFalloff ? weight * falloff[r] : weight;
          counts[r] += 1;
          LSDGF_UNROLLED
          for (int c = 0; c < kChannels; ++c) sums[r][c] += share * values[c];
        }
      }
    }

    LSDGF_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      if (top + r > bottom) continue;
      const int at = (top + r) * to.size.width + x;
      const float scale = kWeighing == Weighing::kMean ? 1 / counts[r] : 1;
      if (kWeighing == Weighing::kMean && first == 0) shares[n * to_plane + at] = scale;
      LSDGF_UNROLLED
      for (int c = 0; c < kChannels; ++c) {
        if (first + c < channels)
          target[(n * channels + first + c) * to_plane + at] = sums[r][c] * scale;
      }
    }
  }
};

/// Either pass of either layer. `shares` is null for unpooling.
template <typename Device, typename Stencil>
void ApplyInRegions(const Stencil& stencil, bool backward, int samples, int channels, float* shares,
                    const float* source, float* target) {
  const typename Device::Buffer names(sizeof(uint32_t) * samples * stencil.out.height *
                                      stencil.out.width);
  Device::Run(NameRegions{stencil.regions, samples, stencil.out, names});
  const auto run = [&]<Weighing kWeighing>(int stride) {
    const Lattice in{stencil.in, stride}, out{stencil.out, 1};
    Device::Run(GatherInRegions<kWeighing>{samples, channels, stencil.radius, backward ? out : in,
                                           backward ? in : out, stencil.out, names, shares, source,
                                           target});
  };
  if constexpr (requires { stencil.stride; }) {
    run.template operator()<Weighing::kFalloff>(stencil.stride);
  } else if (backward) {
    run.template operator()<Weighing::kSourcesShares>(1);
  } else {
    run.template operator()<Weighing::kMean>(1);
  }
}

}  // namespace lsdgf::gpu
