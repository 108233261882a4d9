// Work on each element of a map of packs. An output may be one of the inputs.
#pragma once

#include "engines/gpu/bodies/pack.hpp"
#include "lsdgf/dropout_mask.hpp"

namespace lsdgf::gpu {

/// Adds `bias`, which may be null, and multiplies what is then negative by `slope`.
template <typename Pack>
struct Activate {
  Shape shape;
  const float* bias;
  float slope;
  const Pack* x;
  Pack* y;

  int64_t threads() const { return PacksIn<Pack>(shape); }

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    const int first = index % PacksFor<Pack>(shape.channels) * Pack::kLanes;
    const Pack values = x[index];
    y[index] = Pack::Of([&](int lane) {
      const float sum =
          values[lane] + (bias && first + lane < shape.channels ? bias[first + lane] : 0);
      return sum < 0 ? sum * slope : sum;
    });
  }
};

template <typename Pack>
struct Drop {
  Shape shape;
  DropoutRule<float> rule;
  const Pack* x;
  Pack* y;

  int64_t threads() const { return PacksIn<Pack>(shape); }

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    unsigned n = index;
    const int first = Peel(n, PacksFor<Pack>(shape.channels)) * Pack::kLanes;
    const uint32_t place = Peel(n, shape.height * shape.width) * shape.channels + first;
    const DropoutMask mask = rule.MaskOf(n);
    const Pack values = x[index];
    y[index] = Pack::Of(
        [&](int lane) { return values[lane] * (mask.Keeps(place + lane) ? rule.scale : 0); });
  }
};

/// Terms that are null count as 0.
template <typename Pack>
struct SumMaps {
  static constexpr int kTerms = 4;
  Shape shape;
  const Pack* terms[kTerms];
  Pack* sum;

  int64_t threads() const { return PacksIn<Pack>(shape); }

  LSDGF_HOST_DEVICE void operator()(unsigned index) const {
    Pack v[kTerms];
    LSDGF_UNROLLED
    for (int i = 0; i < kTerms; ++i) v[i] = terms[i] ? terms[i][index] : Pack{};
    sum[index] =
        Pack::Of([&](int lane) { return v[0][lane] + v[1][lane] + v[2][lane] + v[3][lane]; });
  }
};

}  // namespace lsdgf::gpu
