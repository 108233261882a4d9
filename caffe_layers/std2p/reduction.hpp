// What the layers and the engine's kernels agree on. It knows nothing of Caffe.
#pragma once

#include "common/host_device.hpp"

namespace lsdgf {

/// How a region's pixels become one value.
enum class Reduction { kSum, kMean, kMax };

/// Whether a later value takes the maximum over. The first of equals keeps it, and NaN always takes
/// it, so that a net that has diverged shows it. It takes numbers or vectors.
template <typename Dtype>
LSDGF_HOST_DEVICE auto Beats(Dtype later, Dtype best) {
  return (later > best) | (later != later);
}

}  // namespace lsdgf
