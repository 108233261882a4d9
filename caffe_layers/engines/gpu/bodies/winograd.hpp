// Moving tiles and filters into the domain of Winograd's F(6×6, 3×3) and back, a thread for each
// channel. There, values lie as [point][tile or filter][channel], a matrix for each of 64 points.
#pragma once

#include "engines/gpu/bodies/pack.hpp"

namespace lsdgf::gpu {

constexpr int kTileOutputs = 6, kTileInputs = 8, kPoints = kTileInputs * kTileInputs;

/// One of the matrices of kernels/toom_cook.hpp, applied along both axes.
template <int kSize>
struct Transform {
  float at[kTileInputs][kSize];

  /// points = at·values·atᵀ, where load(i, j) gives the values.
  template <typename Load>
  LSDGF_HOST_DEVICE void ToPoints(Load load, float* points, size_t point_stride) const {
    Apply<kSize, kTileInputs>(
        [&](int to, int from) { return at[to][from]; }, load,
        [&](int i, int j, float value) { points[(i * kTileInputs + j) * point_stride] = value; });
  }

  /// values = atᵀ·points·at, which go to store(i, j, value).
  template <typename Store>
  LSDGF_HOST_DEVICE void FromPoints(const float* points, size_t point_stride, Store store) const {
    Apply<kTileInputs, kSize>(
        [&](int to, int from) { return at[from][to]; },
        [&](int i, int j) { return points[(i * kTileInputs + j) * point_stride]; }, store);
  }

  template <int kFrom, int kTo, typename Factor, typename Load, typename Store>
  static LSDGF_HOST_DEVICE void Apply(Factor factor, Load load, Store store) {
    float half[kFrom][kTo] = {};
    LSDGF_UNROLLED
    for (int cell = 0; cell < kFrom * kFrom; ++cell) {
      const float value = load(cell / kFrom, cell % kFrom);
      LSDGF_UNROLLED
      for (int j = 0; j < kTo; ++j) half[cell / kFrom][j] += factor(j, cell % kFrom) * value;
    }
    LSDGF_UNROLLED
    for (int cell = 0; cell < kTo * kTo; ++cell) {
      float sum = 0;
      LSDGF_UNROLLED
      for (int k = 0; k < kFrom; ++k) sum += factor(cell / kTo, k) * half[k][cell % kTo];
      store(cell / kTo, cell % kTo, sum);
    }
  }
};

/// A tile's rows and columns in a map. A negative one is an input of zero or an unused output.
template <int kSize>
struct Slots {
  int rows[kSize], columns[kSize];
};

/// A map, with its channels filled up to whole packs, cut into the same `tiles` in each sample.
template <int kSize>
struct TiledMap {
  Transform<kSize> transform;
  Shape shape;
  int tiles;
  const Slots<kSize>* slots;

  LSDGF_HOST_DEVICE int64_t threads() const { return int64_t{shape.n} * tiles * shape.channels; }

  struct Tile {
    Slots<kSize> slots;
    int channel;
    size_t start;
  };

  LSDGF_HOST_DEVICE Tile TileOf(unsigned n) const {
    const int channel = Peel(n, shape.channels), tile = Peel(n, tiles);
    return {slots[tile], channel,
            size_t(n) * shape.height * shape.width * shape.channels + channel};
  }
  static LSDGF_HOST_DEVICE bool Has(const Tile& tile, int i, int j) {
    return (tile.slots.rows[i] | tile.slots.columns[j]) >= 0;
  }
  LSDGF_HOST_DEVICE unsigned Offset(const Tile& tile, int i, int j) const {
    return unsigned(tile.slots.rows[i] * shape.width + tile.slots.columns[j]) * shape.channels;
  }
};

template <int kSize>
struct MapToPoints : TiledMap<kSize> {
  const float* map;
  float* points;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    const auto tile = this->TileOf(index);
    const float* start = map + tile.start;
    this->transform.ToPoints(
        [&](int i, int j) {
          return this->Has(tile, i, j) ? start[this->Offset(tile, i, j)] : 0.0f;
        },
        points + index, this->threads());
  }
};

struct PointsToMap : TiledMap<kTileOutputs> {
  const float* points;
  /// The channels that are no filling. `bias` has as many, or is null.
  int channels;
  const float* bias;
  bool relu;
  float* map;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    const Tile tile = TileOf(index);
    const float offset = bias && tile.channel < channels ? bias[tile.channel] : 0;
    float* start = map + tile.start;
    transform.FromPoints(points + index, threads(), [&](int i, int j, float value) {
      value += offset;
      if (Has(tile, i, j)) start[Offset(tile, i, j)] = relu && value < 0 ? 0 : value;
    });
  }
};

/// Caffe's outputs×inputs×3×3 weights. Among the points, both are filled up to whole packs.
struct Filters {
  Transform<3> transform;
  int outputs, inputs, filled_outputs, filled_inputs;

  LSDGF_HOST_DEVICE int64_t threads() const { return int64_t{filled_outputs} * filled_inputs; }

  /// Where a filter starts among the weights, or −1 for filling.
  LSDGF_HOST_DEVICE int Start(unsigned output) const {
    const int input = Peel(output, filled_inputs);
    return int(output) < outputs && input < inputs ? int(output * inputs + input) * 9 : -1;
  }
};

struct FiltersToPoints : Filters {
  const float* weights;
  /// By 180°.
  bool turned;
  float* points;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    const int start = Start(index);
    transform.ToPoints(
        [&](int i, int j) {
          return start < 0 ? 0.0f : weights[start + (turned ? 8 - 3 * i - j : 3 * i + j)];
        },
        points + index, threads());
  }
};

/// The points lie as [point][part][filter], and all parts are added to the weights' gradient.
struct PointsToFilters : Filters {
  const float* points;
  int parts;
  float* weight_diff;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    const int start = Start(index);
    if (start < 0) return;
    float sums[9];
    LSDGF_UNROLLED
    for (int tap = 0; tap < 9; ++tap) sums[tap] = weight_diff[start + tap];
    for (int part = 0; part < parts; ++part) {
      transform.FromPoints(points + part * threads() + index, parts * threads(),
                           [&](int i, int j, float value) { sums[3 * i + j] += value; });
    }
    LSDGF_UNROLLED
    for (int tap = 0; tap < 9; ++tap) weight_diff[start + tap] = sums[tap];
  }
};

}  // namespace lsdgf::gpu
