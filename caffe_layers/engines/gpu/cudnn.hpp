#pragma once

#include "engines/direct_convolution.hpp"
#include "engines/settings.hpp"

namespace lsdgf::gpu {

/// Which of a convolution's three arrays is computed from the other two.
enum class Unknown { kOutput, kInput, kFilters };

/// By cuDNN. All three arrays are channels last, and in bf16 if that is the precision. At its first
/// sight of a shape, it times the algorithms that are deterministic and no less precise than asked.
void Convolve(const Geometry& geometry, Precision precision, Unknown unknown, void* input,
              void* filters, void* output);

}  // namespace lsdgf::gpu
