// The transformer's arithmetic, on one sample in Caffe's own layout: a row of tokens a channel.
// `y` may be `x`.
#pragma once

namespace lsdgf::kernels {

struct Tokens {
  int channels, count;
};

struct Norm {
  const float *gain, *offset;
};

/// The weights are outputs×inputs.
struct Linear {
  const float *weights, *bias;
  int outputs, inputs;
};

/// y = x + second(middle(first(norm(x)))). With `bf16`, the operands of all products are rounded.
struct Residual {
  Tokens tokens;
  Norm norm;
  Linear first, second;
  bool bf16;
};

void LayerNorm(Tokens tokens, Norm norm, const float* x, float* y);
/// The widths of both linear maps are even.
void FeedForward(const Residual& layer, const float* x, float* y);
/// Each head's width is even. Memory grows with the tokens, and not with their square.
void SelfAttention(const Residual& layer, int heads, const float* x, float* y);

}  // namespace lsdgf::kernels
