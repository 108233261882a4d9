#include "engines/kernels/matrix.hpp"

#include "engines/kernels/simd.hpp"

namespace lsdgf::kernels {

namespace {

LSDGF_INLINE void TransposeBlock(int rows, int columns, const float* from, ptrdiff_t from_stride,
                                 float* to, ptrdiff_t to_stride, bool add) {
  Vec v[kLanes];
  LSDGF_UNROLL
  for (int i = 0; i < kLanes; ++i) v[i] = i < rows ? Load(from + i * from_stride, columns) : Vec{};
  // Interleaving the two halves log2(kLanes) times transposes.
  const Ints low = LaneIndex() / 2 + LaneIndex() % 2 * kLanes, high = low + kLanes / 2;
  LSDGF_UNROLL
  for (int round = 1; round < kLanes; round *= 2) {
    Vec mixed[kLanes];
    LSDGF_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      mixed[i] = __builtin_shuffle(v[i / 2], v[i / 2 + kLanes / 2], i % 2 ? high : low);
    }
    LSDGF_UNROLL
    for (int i = 0; i < kLanes; ++i) v[i] = mixed[i];
  }
  LSDGF_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    if (i >= columns) break;
    float* row = to + i * to_stride;
    Store(row, add ? v[i] + Load(row, rows) : v[i], rows);
  }
}

// The sums, one row of b and one value of a fill the vector registers: 32 with AVX-512, else 16.
constexpr int kMostVectors = kLanes == 16 ? 4 : 2;

/// Walks through upcoming memory in a given number of steps.
struct Prefetcher {
  uintptr_t at, step;

  Prefetcher(Upcoming upcoming, int steps)
      : at(reinterpret_cast<uintptr_t>(upcoming.values)),
        step(std::min<size_t>(64, (upcoming.count * sizeof(float) + steps - 1) / steps)) {}
  LSDGF_INLINE void Step() { Prefetch(reinterpret_cast<void*>(at += step)); }
};

LSDGF_INLINE Vec AddProduct(Vec sum, float left, Vec right) { return sum + left * right; }

#ifdef __AVX512BF16__
LSDGF_INLINE Vec AddPairProducts(Vec sum, float left, Vec right) {
  return _mm512_dpbf16_ps(sum, __m512bh(right), __m512bh(_mm512_set1_ps(left)));
}
#endif

template <auto Add, int kRows, int kVectors>
void MultiplyRows(int rows, int depth, Strided a, const float* b, float* c, bool add,
                  Prefetcher first, Prefetcher second) {
  for (; rows >= kRows; rows -= kRows, a.values += kRows * a.row_stride, c += kRows * kPanel) {
    Vec sums[kRows][kVectors];
    LSDGF_UNROLL
    for (int i = 0; i < kRows; ++i) {
      LSDGF_UNROLL
      for (int j = 0; j < kVectors; ++j)
        sums[i][j] = add ? Load(c + i * kPanel + j * kLanes) : Vec{};
    }
    const float *left = a.values, *right = b;
    for (int k = 0; k < depth; ++k, left += a.depth_stride, right += kPanel) {
      first.Step();
      second.Step();
      Vec row[kVectors];
      LSDGF_UNROLL
      for (int j = 0; j < kVectors; ++j) row[j] = Load(right + j * kLanes);
      LSDGF_UNROLL
      for (int i = 0; i < kRows; ++i) {
        LSDGF_UNROLL
        for (int j = 0; j < kVectors; ++j)
          sums[i][j] = Add(sums[i][j], left[i * a.row_stride], row[j]);
      }
    }
    LSDGF_UNROLL
    for (int i = 0; i < kRows; ++i) {
      LSDGF_UNROLL
      for (int j = 0; j < kVectors; ++j) Store(c + i * kPanel + j * kLanes, sums[i][j]);
    }
  }
  if constexpr (kRows > 1) {
    if (rows) MultiplyRows<Add, kRows - 1, kVectors>(rows, depth, a, b, c, add, first, second);
  }
}

template <auto Add>
void MultiplyBy(int rows, int depth, int width, Strided a, const float* b, float* c, bool add,
                Upcoming first, Upcoming second) {
  for (int k = 0; k < width; k += kMostVectors * kLanes) {
    WithConstant<kMostVectors>(CeilDiv(width - k, kLanes), [&]<int kVectors>() {
      constexpr int kRows = kVectors == 1 ? 8 : 6;
      const int steps = CeilDiv(rows, kRows) * depth;
      const Upcoming nothing{b, 0};
      MultiplyRows<Add, kRows, kVectors>(rows, depth, a, b + k, c + k, add,
                                         {k || !first.values ? nothing : first, steps},
                                         {k || !second.values ? nothing : second, steps});
    });
  }
}

}  // namespace

void Transpose(int rows, int columns, const float* from, ptrdiff_t from_stride, float* to,
               ptrdiff_t to_stride, bool add) {
  for (int row = 0; row < rows; row += kLanes) {
    for (int column = 0; column < columns; column += kLanes) {
      const float* source = from + row * from_stride + column;
      float* target = to + column * to_stride + row;
      if (row + kLanes <= rows && column + kLanes <= columns) {
        TransposeBlock(kLanes, kLanes, source, from_stride, target, to_stride, add);
      } else {
        TransposeBlock(rows - row, columns - column, source, from_stride, target, to_stride, add);
      }
    }
  }
}

void Multiply(int rows, int depth, int width, Strided a, const float* b, float* c, bool add,
              Upcoming first, Upcoming second) {
  MultiplyBy<AddProduct>(rows, depth, width, a, b, c, add, first, second);
}

#ifdef __AVX512BF16__
void MultiplyPairs(int rows, int depth, int width, Strided a, const float* b, float* c, bool add,
                   Upcoming first, Upcoming second) {
  MultiplyBy<AddPairProducts>(rows, depth, width, a, b, c, add, first, second);
}
#endif

}  // namespace lsdgf::kernels
