#pragma once

namespace lsdgf {

/// Layer normalisation's epsilon, as in DINOv2.
constexpr float kVarianceFloor = 1e-6f;

}  // namespace lsdgf
