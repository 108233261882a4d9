// The transformer's steps, on matrices with a column for each token.
#pragma once

#include "engines/gpu/bodies/softmax.hpp"
#include "vit/variance_floor.hpp"

namespace lsdgf::gpu {

/// A thread for each column would leave a GPU idle, so kParts threads share a column's rows. In a
/// first launch each sums up its part, and in a second each joins the summaries and finishes it.
struct PerColumnPart {
  static constexpr int kParts = 32;
  struct alignas(8) Summary {
    float centre, sum;
  };

  int matrices, rows, columns;
  Summary* summaries;

  int64_t threads() const { return int64_t{matrices} * kParts * columns; }

  struct Place {
    int part;
    size_t start;
    Summary* summaries;
  };

  LSDGF_HOST_DEVICE Place PlaceOf(unsigned matrix) const {
    const int column = Peel(matrix, columns), part = Peel(matrix, kParts);
    return {part, size_t(matrix) * rows * columns + column,
            summaries + matrix * kParts * columns + column};
  }
  LSDGF_HOST_DEVICE int RowsOf(int part) const { return CeilDiv(rows - part, kParts); }

  /// Calls use(row, offset, value) for each row of the part.
  template <typename Use>
  LSDGF_HOST_DEVICE void ForRows(const Place& place, const float* values, Use use) const {
    const auto offset = [&](int i) {
      return place.start + size_t(place.part + i * kParts) * columns;
    };
    InBatches(
        RowsOf(place.part), [&](int i) { return values[offset(i)]; },
        [&](int i, float value) { use(place.part + i * kParts, offset(i), value); });
  }
};

struct NormaliseTokens : PerColumnPart {
  const float *x, *gain, *offset;
  float* y;
  bool finish = false;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    const Place place = PlaceOf(index);
    float mean = 0, squares = 0;
    if (!finish) {
      ForRows(place, x, [&](int, size_t, float v) { mean += v / RowsOf(place.part); });
      ForRows(place, x, [&](int, size_t, float v) { squares += (v - mean) * (v - mean); });
      summaries[index] = {mean, squares};
      return;
    }
    const auto summary = [&](int part) { return place.summaries[part * columns]; };
    InBatches(kParts, summary, [&](int part, Summary s) { mean += s.centre * RowsOf(part); });
    mean /= rows;
    InBatches(kParts, summary, [&](int part, Summary s) {
      squares += s.sum + RowsOf(part) * (s.centre - mean) * (s.centre - mean);
    });
    const float scale = 1 / sqrtf(squares / rows + kVarianceFloor);
    ForRows(place, x,
            [&](int c, size_t at, float v) { y[at] = (v - mean) * scale * gain[c] + offset[c]; });
  }
};

/// Softmax down each column, in place.
struct WeighKeys : PerColumnPart {
  float* scores;
  bool finish = false;

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    const Place place = PlaceOf(index);
    Distribution d;
    if (!finish) {
      ForRows(place, scores, [&](int, size_t, float v) { d.Add(v); });
      summaries[index] = {d.largest, d.sum};
      return;
    }
    InBatches(
        kParts, [&](int part) { return place.summaries[part * columns]; },
        [&](int, Summary s) { d.Add(s.centre, s.sum); });
    ForRows(place, scores, [&](int, size_t at, float v) { scores[at] = d(v); });
  }
};

template <typename Device, typename Body>
void RunOnColumns(Body body) {
  const typename Device::Buffer summaries(body.threads() * sizeof(typename Body::Summary));
  body.summaries = summaries;
  Device::Run(body);
  body.finish = true;
  Device::Run(body);
}

/// y = x + its row's bias, then through GELU if asked, then plus `residual` if there is one.
struct FinishProduct {
  int rows, columns;
  const float *x, *bias, *residual;
  bool gelu;
  float* y;

  int64_t threads() const { return rows * columns; }

  LSDGF_HOST_DEVICE void operator()(unsigned i) const {
    const float value = x[i] + bias[i / columns];
    y[i] = (gelu ? value / 2 * erfcf(-value * float(M_SQRT1_2)) : value) +
           (residual ? residual[i] : 0);
  }
};

}  // namespace lsdgf::gpu
