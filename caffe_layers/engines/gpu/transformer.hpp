// One half of a transformer block on one sample, with all of attention's heads at once.
#pragma once

#include <algorithm>

#include "engines/gpu/bodies/transformer.hpp"
#include "engines/gpu/cuda.hpp"
#include "engines/kernels/transformer.hpp"

namespace lsdgf::gpu {

template <typename Device>
void Attend(int channels, int tokens, int heads, bool tf32, const float* expanded, float* middle) {
  constexpr int64_t kMostScores = 1 << 26;
  const int width = channels / heads, all = channels * tokens;
  const int64_t square = int64_t{tokens} * tokens;
  const int together = std::clamp<int64_t>(kMostScores / square, 1, heads);
  const typename Device::Buffer scores(together * square * sizeof(float));
  for (int first = 0; first < heads; first += together) {
    const int count = std::min(together, heads - first), at = first * width * tokens;
    const float *queries = expanded + at, *keys = queries + all, *values = keys + all;
    Device::Multiply({count, tokens, tokens, width, keys, true, queries, false, scores, tf32,
                      1 / std::sqrt(float(width))});
    RunOnColumns<Device>(WeighKeys{{count, tokens, tokens}, scores});
    Device::Multiply(
        {count, width, tokens, tokens, values, false, scores, false, middle + at, tf32});
  }
}

/// Attention with so many `heads`, or GELU with none. `y` may be `x`.
template <typename Device>
void AddResidual(const kernels::Residual& r, int heads, bool tf32, const float* x, float* y) {
  using Buffer = typename Device::Buffer;
  const auto [channels, tokens] = r.tokens;
  const kernels::Linear &first = r.first, &second = r.second;
  const size_t row = sizeof(float) * tokens;
  const Buffer narrow(channels * row), expanded(first.outputs * row),
      attended(heads ? channels * row : 0);
  RunOnColumns<Device>(
      NormaliseTokens{{1, channels, tokens}, x, r.norm.gain, r.norm.offset, narrow});
  Device::Multiply(
      {1, first.outputs, tokens, channels, first.weights, false, narrow, false, expanded, tf32});
  Device::Run(
      FinishProduct{first.outputs, tokens, expanded, first.bias, nullptr, !heads, expanded});
  if (heads) Attend<Device>(channels, tokens, heads, tf32, expanded, attended);
  Device::Multiply({1, channels, tokens, second.inputs, second.weights, false,
                    heads ? attended : expanded, false, narrow, tf32});
  Device::Run(FinishProduct{channels, tokens, narrow, second.bias, x, false, y});
}

}  // namespace lsdgf::gpu
