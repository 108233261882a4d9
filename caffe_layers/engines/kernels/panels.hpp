// Work on panels: up to kPanel neighbouring tokens, one in each vector lane, and a row a channel.
//
// With tokens in the lanes, normalising and the softmax need no sums across lanes, and Caffe's
// weights and blobs are multiplied as they lie. Nothing is ever transposed.
#pragma once

#include "engines/kernels/matrix.hpp"
#include "engines/kernels/parallel.hpp"
#include "engines/kernels/transformer.hpp"
#include "vit/variance_floor.hpp"

namespace lsdgf::kernels {

/// Operands in float. A cell is the 32 bits that Multiply takes from an operand at each step.
struct Singles {
  static constexpr int kPerCell = 1, kExpDegree = 6;
  static constexpr auto Product = Multiply;

  /// Stores two neighbouring rows of a right-hand operand.
  static LSDGF_INLINE void StoreRows(float* cells, Vec upper, Vec lower) {
    Store(cells, upper);
    Store(cells + kPanel, lower);
  }
  /// Stores a stretch of one row of a left-hand operand.
  static LSDGF_INLINE void StoreAlong(float* cells, Vec values, int = kLanes) {
    Store(cells, values);
  }
  static const float* Weights(const Linear& map, Scratch&) { return map.weights; }
};

#ifdef __AVX512BF16__
/// Operands in bf16, two steps of the sum to a cell.
struct Pairs {
  static constexpr int kPerCell = 2, kExpDegree = 4;
  static constexpr auto Product = MultiplyPairs;

  static LSDGF_INLINE void StoreRows(float* cells, Vec upper, Vec lower) {
    const Ints interleave = LaneIndex() | (LaneIndex() + kLanes) << 16;
    const __m512i halves = __m512i(_mm512_cvtne2ps_pbh(lower, upper));
    Store(cells, Vec(_mm512_permutexvar_epi16(__m512i(interleave), halves)));
  }
  static LSDGF_INLINE void StoreAlong(float* cells, Vec values, int count = kLanes) {
    const __mmask8 mask = count >= kLanes ? 0xff : (1 << count / 2) - 1;
    _mm256_mask_storeu_ps(cells, mask, __m256(_mm512_cvtneps_pbh(values)));
  }
  /// Rounded afresh on each pass, because Python may have changed them.
  static const float* Weights(const Linear& map, Scratch& scratch) {
    const size_t count = size_t(map.outputs) * map.inputs;
    float* cells = scratch.Get(count / 2);
    ParallelVectors(count, [=, from = map.weights](size_t i, int lanes) {
      StoreAlong(cells + i / 2, Load(from + i, lanes), lanes);
    });
    return cells;
  }
};
#else
using Pairs = Singles;
#endif

/// 2^x for x ≤ 0, by its series after taking out the nearest whole power.
template <int kDegree>
LSDGF_INLINE Vec Exp2(Vec x) {
  constexpr float kRounding = 0x1.8p23f;  // Adding this leaves a whole number in the low bits.
  x = Max(x, Splat(-100));
  const Vec rounded = x + kRounding, rest = x - (rounded - kRounding);
  float terms[kDegree + 1] = {1};
  LSDGF_UNROLL
  for (int k = 1; k <= kDegree; ++k) terms[k] = terms[k - 1] * M_LN2 / k;
  Vec series = Splat(terms[kDegree]);
  LSDGF_UNROLL
  for (int k = kDegree - 1; k >= 0; --k) series = series * rest + terms[k];
  return series * Vec((Words(rounded) + 127) << 23);
}

struct Panel {
  int index, first, width;
};

/// The tokens in panels, narrowed where that gives each thread the same number.
struct TokenPanels {
  int tokens, width, count;

  explicit TokenPanels(int tokens) : tokens(tokens) {
    const int threads = omp_get_max_threads(), parts = CeilDiv(tokens, kPanel * threads) * threads;
    width = CeilDiv(CeilDiv(tokens, parts), kLanes) * kLanes;
    count = CeilDiv(tokens, width);
  }
  Panel operator[](int i) const { return {i, i * width, std::min(width, tokens - i * width)}; }
  void InParallel(const auto& body) const {
    ParallelFor(count, [&](int i) { body((*this)[i]); });
  }
};

/// Calls emit(channel, lane, upper, lower) with two channels of the normalised panel at a time.
template <typename Emit>
void Normalise(Tokens tokens, Norm norm, Panel panel, const float* x, const Emit& emit) {
  for (int lane = 0; lane < panel.width; lane += kLanes) {
    const auto row = [&](int c) LSDGF_INLINE_LAMBDA {
      return Load(x + size_t(c) * tokens.count + panel.first + lane, panel.width - lane);
    };
    Vec mean = {}, variance = {};
    for (int c = 0; c < tokens.channels; ++c) mean += row(c);
    mean /= float(tokens.channels);
    for (int c = 0; c < tokens.channels; ++c) variance += (row(c) - mean) * (row(c) - mean);
    const Vec scale = 1 / Sqrt(variance / float(tokens.channels) + kVarianceFloor);
    const auto normal = [&](int c) LSDGF_INLINE_LAMBDA {
      return (row(c) - mean) * scale * norm.gain[c] + norm.offset[c];
    };
    for (int c = 0; c < tokens.channels; c += 2) emit(c, lane, normal(c), normal(c + 1));
  }
}

/// A Linear with its weights as Format's cells.
template <typename Format>
struct PanelMap {
  Linear map;
  const float* cells;

  PanelMap(const Linear& map, Scratch& scratch) : map(map), cells(Format::Weights(map, scratch)) {}

  /// Calls emit(output, lane, upper, lower) with two rows of weights·input + bias at a time.
  template <typename Emit>
  void Apply(int width, const float* input, const Emit& emit) const {
    constexpr int kRows = 24;
    alignas(64) float sums[kRows * kPanel];
    const int depth = map.inputs / Format::kPerCell;
    for (int first = 0; first < map.outputs; first += kRows) {
      const int rows = std::min(kRows, map.outputs - first);
      const float* block = cells + size_t(first) * depth;
      const size_t size = size_t(rows) * depth;
      Format::Product(rows, depth, width, {block, depth, 1}, input, sums, false,
                      {block + size, size}, {});
      for (int row = 0; row < rows; row += 2) {
        const float upper = map.bias[first + row], lower = map.bias[first + row + 1];
        for (int lane = 0; lane < width; lane += kLanes) {
          const float* at = sums + row * kPanel + lane;
          emit(first + row, lane, Load(at) + upper, Load(at + kPanel) + lower);
        }
      }
    }
  }
};

/// An `emit` that fills a right-hand operand.
template <typename Format>
struct IntoOperand {
  float* cells;

  LSDGF_INLINE void operator()(int row, int lane, Vec upper, Vec lower) const {
    Format::StoreRows(cells + row / Format::kPerCell * kPanel + lane, upper, lower);
  }
};

/// An `emit` that writes a panel of the blob `y`, adding that of `base` if there is one.
struct IntoBlob {
  Tokens tokens;
  Panel panel;
  const float* base;
  float* y;

  LSDGF_INLINE void operator()(int row, int lane, Vec upper, Vec lower) const {
    size_t at = size_t(row) * tokens.count + panel.first + lane;
    for (Vec values : {upper, lower}) {
      if (base) values += Load(base + at, panel.width - lane);
      Store(y + at, values, panel.width - lane);
      at += tokens.count;
    }
  }
};

}  // namespace lsdgf::kernels
