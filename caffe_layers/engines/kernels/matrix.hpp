// Transposing and multiplying the small blocks that other kernels keep in cache.
#pragma once

#include <cstddef>

namespace lsdgf::kernels {

/// The row length of Multiply's right-hand matrix and of its result.
constexpr int kPanel = 64;

/// to[column][row] = from[row][column], or += if `add`.
void Transpose(int rows, int columns, const float* from, ptrdiff_t from_stride, float* to,
               ptrdiff_t to_stride, bool add = false);

/// A matrix whose element (row, k) is values[row·row_stride + k·depth_stride].
struct Strided {
  const float* values;
  ptrdiff_t row_stride, depth_stride;
};

/// Memory that the caller will need next. Multiply has it fetched, a little at each step, so that
/// waiting for memory hides behind the arithmetic.
struct Upcoming {
  const float* values = nullptr;
  size_t count = 0;
};

/// c = a·b, or += if `add`, for a of rows×depth and b of depth×width, with width up to kPanel.
/// Whole vectors are read and written, so the columns just past `width` are scratch.
///
/// A BLAS would first copy both operands into a layout of its own. Here the kernels that produce
/// them write that layout directly, which matters when a has only a hundred rows.
void Multiply(int rows, int depth, int width, Strided a, const float* b, float* c, bool add,
              Upcoming first = {}, Upcoming second = {});

#ifdef __AVX512BF16__
/// The same, where each float of a and b is really two bf16, which follow each other in depth.
/// Only for CPUs that have these instructions.
void MultiplyPairs(int rows, int depth, int width, Strided a, const float* b, float* c, bool add,
                   Upcoming first, Upcoming second);
#endif

}  // namespace lsdgf::kernels
