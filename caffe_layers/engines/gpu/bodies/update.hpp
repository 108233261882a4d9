#pragma once

#include <cmath>

#include "engines/gpu/bodies/pack.hpp"

namespace lsdgf::gpu {

/// One weight's whole step: Adam's if there are `squares`, or else SGD's.
struct TakeStep {
  kernels::Update u;
  float* squares;
  float momentum2, delta;

  int64_t threads() const { return u.count; }

  LSDGF_HOST_DEVICE void operator()(unsigned i) const {
    const float weight = u.weights[i], gradient = u.diff_scale * u.diff[i] + u.decay * weight;
    const float velocity =
        u.momentum * u.velocity[i] + (squares ? 1 - u.momentum : u.rate) * gradient;
    float step = velocity;
    if (squares) {
      squares[i] = momentum2 * squares[i] + (1 - momentum2) * gradient * gradient;
      step = u.rate * (velocity / (sqrtf(squares[i]) + delta));
    }
    u.velocity[i] = velocity;
    u.diff[i] = step;
    u.weights[i] = weight - step;
  }
};

}  // namespace lsdgf::gpu
