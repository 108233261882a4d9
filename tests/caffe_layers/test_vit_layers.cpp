// The transformer's layers against their formulas, written out in double.
#include <span>

#include "engines/settings.hpp"
#include "support.hpp"

namespace lsdgf {
namespace {

using Token = std::vector<double>;
using Sentence = std::vector<Token>;

template <typename Dtype>
struct VitRig : Rig<Dtype> {
  VitRig(const std::string& text, const Dims& shape) : Rig<Dtype>(text, {shape}) {
    for (auto& blob : this->layer->blobs()) {
      this->Randomize(blob->mutable_cpu_data(), blob->count());
      if (blob->num_axes() != 2) continue;
      for (Dtype& w : std::span(blob->mutable_cpu_data(), blob->count())) {
        w /= std::sqrt(blob->shape(1));
      }
    }
  }

  const Dtype* Parameter(int index) const { return this->layer->blobs()[index]->cpu_data(); }

  Token Normal(Token x) const {
    double mean = 0, variance = 0;
    for (double v : x) mean += v / x.size();
    for (double v : x) variance += (v - mean) * (v - mean) / x.size();
    for (size_t c = 0; c < x.size(); ++c) {
      x[c] = (x[c] - mean) / std::sqrt(variance + 1e-6) * Parameter(0)[c] + Parameter(1)[c];
    }
    return x;
  }

  Token Linear(int index, const Token& x) const {
    const Dtype *weights = Parameter(index), *bias = Parameter(index + 1);
    Token y(bias, bias + this->layer->blobs()[index + 1]->count());
    for (double& sum : y) {
      for (double v : x) sum += v * *weights++;
    }
    return y;
  }

  /// The top, if each sample's tokens go through `function`.
  std::vector<Dtype> Expected(const std::function<Sentence(Sentence)>& function) const {
    const caffe::Blob<Dtype>& x = *this->bottom[0];
    const int channels = x.channels(), count = x.count(2);
    std::vector<Dtype> y = this->Data(x);
    for (Dtype* sample = y.data(); sample < y.data() + y.size(); sample += channels * count) {
      Sentence tokens(count, Token(channels));
      for (int i = 0; i < channels * count; ++i) tokens[i % count][i / count] = sample[i];
      tokens = function(tokens);
      for (int i = 0; i < channels * count; ++i) sample[i] = tokens[i % count][i / count];
    }
    return y;
  }

  std::vector<Dtype> ExpectedResidual(const std::function<Sentence(Sentence)>& middle) const {
    return Expected([&](Sentence tokens) {
      Sentence inner;
      for (const Token& token : tokens) inner.push_back(Linear(2, Normal(token)));
      inner = middle(inner);
      for (size_t t = 0; t < tokens.size(); ++t) {
        std::ranges::transform(tokens[t], Linear(4, inner[t]), tokens[t].begin(), std::plus());
      }
      return tokens;
    });
  }

  /// Checks the top in bf16, in fp32, and in place.
  void Check(const std::vector<Dtype>& expected) {
    SetPrecision("bf16");
    EXPECT_TRUE(Close(this->Forward(), expected, 4e-2));
    SetPrecision("fp32");
    EXPECT_TRUE(Close(this->Forward(), expected, 1e-5));
    this->top = this->bottom;
    EXPECT_TRUE(Close(this->Forward(), expected, 1e-5));
  }
};

Sentence Attend(const Sentence& made, int heads) {
  const int channels = made[0].size() / 3, width = channels / heads;
  Sentence result(made.size(), Token(channels));
  for (size_t query = 0; query < made.size(); ++query) {
    for (int first = 0; first < channels; first += width) {
      double total = 0;
      for (const Token& key : made) {
        double score = 0;
        for (int c = first; c < first + width; ++c) score += made[query][c] * key[channels + c];
        const double weight = std::exp(score / std::sqrt(width));
        total += weight;
        for (int c = first; c < first + width; ++c) {
          result[query][c] += weight * key[2 * channels + c];
        }
      }
      for (int c = first; c < first + width; ++c) result[query][c] /= total;
    }
  }
  return result;
}

// One token, odd counts, a whole panel, and several panels with a part left over.
const std::vector<Dims> kTokenShapes = {
    {1, 12, 1, 1}, {2, 9, 1, 7}, {1, 24, 8, 8}, {2, 48, 1, 131}, {1, 6, 1, 290}};

LAYER_TEST(LayerNorm, FollowsItsFormula) {
  for (const Dims& shape : kTokenShapes) {
    VitRig<Dtype> rig("type: 'LayerNorm'", shape);
    rig.Check(rig.Expected([&](Sentence tokens) {
      for (Token& token : tokens) token = rig.Normal(token);
      return tokens;
    }));
  }
}

LAYER_TEST(FeedForward, FollowsItsFormula) {
  for (const Dims& shape : kTokenShapes) {
    for (const std::string hidden : {"7", "50"}) {
      VitRig<Dtype> rig("type: 'FeedForward' convolution_param { num_output: " + hidden + " }",
                        shape);
      rig.Check(rig.ExpectedResidual([](Sentence tokens) {
        for (Token& token : tokens) {
          for (double& v : token) v *= (1 + std::erf(v / std::sqrt(2))) / 2;
        }
        return tokens;
      }));
    }
  }
}

LAYER_TEST(SelfAttention, FollowsItsFormula) {
  for (const Dims& shape : kTokenShapes) {
    for (const int heads : {1, 3}) {
      VitRig<Dtype> rig(
          "type: 'SelfAttention' convolution_param { group: " + std::to_string(heads) + " }",
          shape);
      rig.Check(rig.ExpectedResidual([&](Sentence made) { return Attend(made, heads); }));
    }
  }
}

LAYER_TEST(SelfAttention, SurvivesHugeScoresAndShowsNaN) {
  VitRig<Dtype> rig("type: 'SelfAttention'", {1, 8, 1, 150});
  rig.layer->blobs()[2]->scale_data(100);
  const auto is_finite = [](Dtype v) { return std::isfinite(v); };
  EXPECT_TRUE(std::ranges::all_of(rig.Forward(), is_finite));
  rig.bottom[0]->mutable_cpu_data()[70] = NAN;
  EXPECT_TRUE(std::ranges::none_of(rig.Forward(), is_finite));
}

LAYER_TEST(PositionEmbedding, AddsThePositionsAndAppendsTheClassToken) {
  VitRig<Dtype> rig("type: 'PositionEmbedding'", {2, 3, 37, 37});
  std::vector<Dtype> expected;
  for (int plane = 0; plane < 6; ++plane) {
    for (int i = 0; i < 37 * 37; ++i) {
      expected.push_back(rig.bottom[0]->cpu_data()[plane * 37 * 37 + i] +
                         rig.Parameter(0)[plane % 3 * 37 * 37 + i]);
    }
    expected.push_back(rig.Parameter(1)[plane % 3]);
  }
  EXPECT_TRUE(Close(rig.Forward(), expected, 1e-5));
}

LAYER_TEST(PositionEmbedding, ResizesThePositionsByKeysCubic) {
  // Two outputs lie at 8.75 and 27.25. Positions are 1 in row 9, and 0 elsewhere.
  Rig<Dtype> rig("type: 'PositionEmbedding'", {{1, 1, 2, 3}});
  rig.Set(0, {0});
  std::fill_n(rig.layer->blobs()[0]->mutable_cpu_data() + 9 * 37, 37, 1);
  const Dtype near = 0.87890625;
  EXPECT_TRUE(Close(rig.Forward(), {near, near, near, 0, 0, 0, 0}, 1e-5));
}

LAYER_TEST(TokenGrid, DropsTheClassToken) {
  Rig<Dtype> rig("type: 'TokenGrid'", {{1, 2, 1, 3}, {1, 5, 2, 1}});
  rig.Set(0, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(rig.Forward(), (std::vector<Dtype>{1, 2, 4, 5}));
  EXPECT_EQ(rig.top[0]->shape(), (Dims{1, 2, 2, 1}));
}

LAYER_TEST(Transformer, RefusesGradientsAndMisfits) {
  for (const std::string text :
       {"type: 'LayerNorm'", "type: 'SelfAttention'",
        "type: 'FeedForward' convolution_param { num_output: 4 }", "type: 'PositionEmbedding'"}) {
    Rig<Dtype> rig(text, {{1, 4, 2, 3}});
    rig.Forward();
    EXPECT_TRUE(Refuses([&] { rig.Backward(); }, {"subject", "forward-only"}));
    EXPECT_TRUE(Refuses([&] { rig.Backward(0); }, {"subject", "lr_mult: 0"}));
    rig.bottom[0]->Reshape(1, 6, 2, 3);
    EXPECT_TRUE(Refuses([&] { rig.Forward(); }, {"subject", "do not fit"}));
    EXPECT_TRUE(Refuses([&] { Rig<Dtype>(text, {{4, 6}}); }, {"subject", "N C H W"}));
  }
  const auto making = [](std::string text, std::vector<Dims> shapes) {
    return [=] { Rig<Dtype>(text, shapes); };
  };
  EXPECT_TRUE(Refuses(making("type: 'FeedForward'", {{1, 4, 1, 3}}), {"num_output"}));
  EXPECT_TRUE(Refuses(
      making("type: 'SelfAttention' convolution_param { group: 3 }", {{1, 4, 1, 3}}), {"heads"}));
  EXPECT_TRUE(Refuses(making("type: 'TokenGrid'", {{1, 4, 1, 6}, {1, 1, 2, 3}}), {"one more"}));
}

}  // namespace
}  // namespace lsdgf
