#include "engines/kernels/transformer.hpp"

#include "engines/kernels/panels.hpp"

namespace lsdgf::kernels {

namespace {

thread_local Scratch first_weights, second_weights, all_tokens, one_panel;

/// x·Φ(x), with the tail of Φ by Abramowitz and Stegun's 7.1.26, which is right to 10⁻⁷.
template <typename Format>
LSDGF_INLINE Vec Gelu(Vec x) {
  const Vec size = Max(x, -x), t = 1 / (1 + float(0.3275911 * M_SQRT1_2) * size);
  Vec tail = Splat(1.061405429f);
  for (float term : {-1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f}) {
    tail = tail * t + term;
  }
  tail *= t * Exp2<Format::kExpDegree>(float(-M_LOG2E / 2) * x * x);
  return Max(x, Vec{}) - 0.5f * size * tail;
}

template <typename Format>
void FeedForwardAs(const Residual& layer, const float* x, float* y) {
  const PanelMap<Format> first(layer.first, first_weights), second(layer.second, second_weights);
  const size_t narrow = size_t(layer.first.inputs) / Format::kPerCell * kPanel;
  const size_t wide = size_t(layer.first.outputs) / Format::kPerCell * kPanel;
  TokenPanels(layer.tokens.count).InParallel([&](Panel panel) {
    const IntoOperand<Format> normal{one_panel.Get(narrow + wide)}, hidden{normal.cells + narrow};
    Normalise(layer.tokens, layer.norm, panel, x, normal);
    first.Apply(panel.width, normal.cells, [&](int row, int lane, Vec upper, Vec lower) {
      hidden(row, lane, Gelu<Format>(upper), Gelu<Format>(lower));
    });
    second.Apply(panel.width, hidden.cells, IntoBlob{layer.tokens, panel, x, y});
  });
}

/// One head's attention for a panel of queries. It meets one panel of keys at a time, and scales
/// what it has summed so far whenever a query finds a higher score.
template <typename Format>
class Attending {
 public:
  Attending(int head_width, int queries, float* sums)
      : head_width_(head_width), queries_(queries), sums_(sums) {
    std::fill_n(sums, head_width * kPanel, 0);
    std::fill_n(highest_, kPanel / kLanes, Splat(-INFINITY));
  }

  /// The next panel's keys and values lie `ahead` cells further on.
  void Meet(int count, const float* queries, const float* keys, const float* values, size_t ahead) {
    const int depth = head_width_ / Format::kPerCell;
    const size_t size = depth * kPanel;
    Format::Product(count, depth, queries_, {keys, 1, kPanel}, queries, scores_, false,
                    {keys + ahead, size}, {values + ahead, size});
    if (count % 2) std::fill_n(scores_ + count * kPanel, kPanel, -INFINITY);
    for (int lane = 0; lane < queries_; lane += kLanes) Weigh(count, lane);
    Format::Product(head_width_, CeilDiv(count, Format::kPerCell), queries_,
                    {values, kPanel / Format::kPerCell, 1}, weights_, sums_, true, {}, {});
  }

  void Finish(IntoOperand<Format> result) const {
    for (int lane = 0; lane < queries_; lane += kLanes) {
      const Vec share = 1 / total_[lane / kLanes];
      for (int row = 0; row < head_width_; row += 2) {
        const float* at = sums_ + row * kPanel + lane;
        result(row, lane, share * Load(at), share * Load(at + kPanel));
      }
    }
  }

 private:
  LSDGF_INLINE void Weigh(int count, int lane) {
    const auto score = [&](int key)
                           LSDGF_INLINE_LAMBDA { return Load(scores_ + key * kPanel + lane); };
    Vec highest = highest_[lane / kLanes];
    for (int key = 0; key < count; key += 2)
      highest = Max(Max(score(key), score(key + 1)), highest);
    const Vec fading = Exp2<Format::kExpDegree>(highest_[lane / kLanes] - highest);
    Vec total = total_[lane / kLanes] * fading;
    for (int key = 0; key < count; key += 2) {
      const Vec upper = Exp2<Format::kExpDegree>(score(key) - highest);
      const Vec lower = Exp2<Format::kExpDegree>(score(key + 1) - highest);
      total += upper + lower;
      IntoOperand<Format>{weights_}(key, lane, upper, lower);
    }
    highest_[lane / kLanes] = highest;
    total_[lane / kLanes] = total;
    if (EqualLanes(Ints(fading), Ints(Splat(1))[0]) == (1u << kLanes) - 1) return;
    for (float* at = sums_ + lane; at < sums_ + head_width_ * kPanel; at += kPanel) {
      Store(at, fading * Load(at));
    }
  }

  const int head_width_, queries_;
  float* const sums_;
  Vec highest_[kPanel / kLanes], total_[kPanel / kLanes] = {};
  alignas(64) float scores_[kPanel * kPanel], weights_[kPanel * kPanel / Format::kPerCell];
};

template <typename Format>
void SelfAttentionAs(const Residual& layer, int heads, const float* x, float* y) {
  const PanelMap<Format> first(layer.first, first_weights), second(layer.second, second_weights);
  const TokenPanels panels(layer.tokens.count);
  const int channels = layer.tokens.channels, head_width = channels / heads;
  // Each panel has its queries, then its keys, then its values, of `part` cells each.
  const size_t part = size_t(channels) / Format::kPerCell * kPanel;
  float* const made = all_tokens.Get(3 * part * (panels.count + 1));

  // Scores come out as powers of two.
  const float query_scale = M_LOG2E / std::sqrt(head_width);
  panels.InParallel([&](Panel panel) {
    const IntoOperand<Format> normal{one_panel.Get(part)}, own{made + 3 * part * panel.index};
    Normalise(layer.tokens, layer.norm, panel, x, normal);
    first.Apply(panel.width, normal.cells, [&](int row, int lane, Vec upper, Vec lower) {
      if (row < channels) return own(row, lane, upper * query_scale, lower * query_scale);
      if (row < 2 * channels) return own(row, lane, upper, lower);
      Format::StoreAlong(own.cells + (row * kPanel + lane) / Format::kPerCell, upper);
      Format::StoreAlong(own.cells + ((row + 1) * kPanel + lane) / Format::kPerCell, lower);
    });
  });

  panels.InParallel([&](Panel panel) {
    float* attended = one_panel.Get(part + head_width * kPanel);
    for (size_t head = 0; head < part; head += part / heads) {
      Attending<Format> attending(head_width, panel.width, attended + part);
      for (int i = 0; i < panels.count; ++i) {
        const float* keys = made + (3 * i + 1) * part + head;
        attending.Meet(panels[i].width, made + 3 * part * panel.index + head, keys, keys + part,
                       3 * part);
      }
      attending.Finish({attended + head});
    }
    second.Apply(panel.width, attended, IntoBlob{layer.tokens, panel, x, y});
  });
}

}  // namespace

void LayerNorm(Tokens tokens, Norm norm, const float* x, float* y) {
  TokenPanels(tokens.count).InParallel([&](Panel panel) {
    Normalise(tokens, norm, panel, x, IntoBlob{tokens, panel, nullptr, y});
  });
}

void FeedForward(const Residual& layer, const float* x, float* y) {
  (layer.bf16 ? FeedForwardAs<Pairs> : FeedForwardAs<Singles>)(layer, x, y);
}

void SelfAttention(const Residual& layer, int heads, const float* x, float* y) {
  (layer.bf16 ? SelfAttentionAs<Pairs> : SelfAttentionAs<Singles>)(layer, heads, x, y);
}

}  // namespace lsdgf::kernels
