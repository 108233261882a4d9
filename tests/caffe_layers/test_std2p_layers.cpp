// RegionPooling, TemporalPooling and RegionToPixel.
#include "caffe/test/test_gradient_check_util.hpp"
#include "support.hpp"

namespace lsdgf {

std::string InSpace(const std::string& pool) {
  return "type: 'RegionPooling' pooling_param { pool: " + pool + " }";
}
std::string InTime(const std::string& pool) {
  return "type: 'TemporalPooling' pooling_param { pool: " + pool + " }";
}
const std::string kToPixels = "type: 'RegionToPixel'";

/// Distinct values a whole step apart, so that no finite difference changes a maximum.
template <typename Dtype>
void CheckPoolingGradient(Rig<Dtype>& rig, const std::vector<Dtype>& second) {
  std::vector<Dtype> values(rig.bottom[0]->count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = (i - values.size() / 2.0) / 8;
  std::ranges::shuffle(values, rig.random);
  rig.Set(0, values);
  rig.Draw(1, second);
  rig.Forward();
  caffe::GradientChecker<Dtype>(5e-2, 1e-3)
      .CheckGradientExhaustive(rig.layer.get(), rig.bottom, rig.top, 0);
}

LAYER_TEST(RegionPooling, TakesEachRegionsMeanOrMaximum) {
  // Two views. The first lacks region 2, and the second has an unmatched pixel.
  for (const bool mean : {true, false}) {
    Rig<Dtype> rig(InSpace(mean ? "AVE" : "MAX"), {{2, 1, 2, 2}, {2, 1, 2, 2}}, 2);
    rig.Set(0, {1, 5, 3, 8, -4, 99, -2, 7});
    rig.Set(1, {1, 3, 1, 1, 2, 0, 2, 1});
    const std::vector<Dtype> means = {4, 0, 5, 7, -3, 0}, maxima = {8, 0, 5, 7, -2, 0};
    EXPECT_EQ(rig.Forward(), mean ? means : maxima);
    EXPECT_EQ(rig.top[0]->shape(), (Dims{2, 1, 3, 1}));
    EXPECT_EQ(rig.Data(*rig.top[1]), (std::vector<Dtype>{3, 0, 1, 1, 2, 0}));
  }
}

LAYER_TEST(RegionPooling, FollowsTheIdsFromPassToPass) {
  Rig<Dtype> rig(InSpace("AVE"), {{1, 1, 1, 2}, {1, 1, 1, 2}}, 2);
  rig.Set(0, {3, 5});
  rig.Set(1, {70000, 1});
  const auto many = rig.Forward();
  EXPECT_EQ((std::vector<Dtype>{Dtype(many.size()), many.front(), many.back()}),
            (std::vector<Dtype>{70000, 5, 3}));
  rig.Set(1, {2, 2});
  EXPECT_EQ(rig.Forward(), (std::vector<Dtype>{0, 4}));
  rig.Set(1, {0});
  EXPECT_EQ(rig.Forward(), std::vector<Dtype>{0});
  EXPECT_EQ(rig.Backward(), (std::vector<Dtype>{0, 0}));
}

LAYER_TEST(RegionPooling, GivesATiedMaximumToItsFirstPixel) {
  for (const Dtype value : {Dtype(2), Dtype(-INFINITY)}) {
    Rig<Dtype> rig(InSpace("MAX"), {{1, 1, 2, 2}, {1, 1, 2, 2}});
    rig.Set(0, {value});
    rig.Set(1, {0, 1, 1, 1});
    EXPECT_EQ(rig.Forward(), std::vector<Dtype>{value});
    const auto gradient = rig.Backward();
    EXPECT_EQ(gradient, (std::vector<Dtype>{0, rig.Diff(*rig.top[0])[0], 0, 0}));
  }
}

LAYER_TEST(RegionPooling, KeepsNanInItsRegion) {
  for (const char* pool : {"AVE", "MAX"}) {
    Rig<Dtype> rig(InSpace(pool), {{1, 1, 1, 5}, {1, 1, 1, 5}});
    rig.Set(0, {1, NAN, 3, NAN, 5});
    rig.Set(1, {1, 1, 1, 0, 2});
    const auto pooled = rig.Forward();
    EXPECT_TRUE(std::isnan(pooled[0]));
    EXPECT_EQ(pooled[1], 5);
  }
}

LAYER_TEST(RegionPooling, LosesNothingOverAWholeFrame) {
  Rig<Dtype> rig(InSpace("AVE"), {{1, 1, 425, 560}, {1, 1, 425, 560}});
  rig.Set(0, {0.1});
  rig.Set(1, {1});
  EXPECT_TRUE(Close<Dtype>(rig.Forward(), {0.1}));
}

LAYER_TEST(RegionPooling, Gradient) {
  for (const char* pool : {"AVE", "MAX"}) {
    Rig<Dtype> rig(InSpace(pool), {{3, 2, 3, 2}, {3, 1, 3, 2}}, 2);
    CheckPoolingGradient<Dtype>(rig, {0, 1, 1, 2, 4});
  }
}

LAYER_TEST(TemporalPooling, UsesOnlyTheViewsThatShowARegion) {
  // Region 1 is in two views, whatever its areas; 2 in the first alone; 3 in none.
  for (const bool mean : {true, false}) {
    Rig<Dtype> rig(InTime(mean ? "AVE" : "MAX"), {{3, 1, 3, 1}, {3, 1, 3, 1}});
    rig.Set(0, {-6, -7, 1, NAN, 9, 1, -2, 9, 1});
    rig.Set(1, {500, 4, 0, 0, 0, 0, 1, 0, 0});
    EXPECT_EQ(rig.Forward(), (std::vector<Dtype>{mean ? Dtype(-4) : Dtype(-2), -7, 0}));
    EXPECT_EQ(rig.top[0]->shape(), (Dims{1, 1, 3, 1}));
  }
}

LAYER_TEST(TemporalPooling, Gradient) {
  for (const char* pool : {"AVE", "MAX"}) {
    Rig<Dtype> rig(InTime(pool), {{3, 2, 7, 1}, {3, 1, 7, 1}});
    CheckPoolingGradient<Dtype>(rig, {0, 0, 1, 30});
  }
}

LAYER_TEST(RegionToPixel, PaintsEachRegion) {
  Rig<Dtype> rig(kToPixels, {{1, 2, 3, 1}, {1, 1, 2, 2}});
  rig.Set(0, {1, 2, 3, 4, 5, 6});
  rig.Set(1, {3, 0, 1, 3});
  EXPECT_EQ(rig.Forward(), (std::vector<Dtype>{3, 0, 1, 3, 6, 0, 4, 6}));
  EXPECT_EQ(rig.top[0]->shape(), (Dims{1, 2, 2, 2}));
}

LAYER_TEST(RegionToPixel, Gradient) {
  Rig<Dtype> rig(kToPixels, {{2, 2, 5, 1}, {2, 1, 3, 2}});
  CheckPoolingGradient<Dtype>(rig, {0, 1, 1, 2, 4});
}

// Large enough for many threads and strips, and checked against a plain loop.
LAYER_TEST(Std2pLayers, PoolLargeViewsRepeatably) {
  constexpr int kViews = 3, kChannels = 19, kPixels = 97 * 113;
  for (const bool mean : {true, false}) {
    Rig<Dtype> rig(InSpace(mean ? "AVE" : "MAX"),
                   {{kViews, kChannels, 97, 113}, {kViews, 1, 97, 113}});
    rig.Draw(1, {0, 1, 2, 3, 3, 3, 4});
    const auto x = rig.Data(*rig.bottom[0]), ids = rig.Data(*rig.bottom[1]);
    const auto pooled = rig.Forward(), gradient = rig.Backward(), dy = rig.Diff(*rig.top[0]);
    std::vector<Dtype> expected(dy.size()), expected_gradient(x.size());
    for (size_t cell = 0; cell < dy.size(); ++cell) {
      const int plane = cell / 4;
      std::vector<int> members;
      for (int p = 0; p < kPixels; ++p) {
        if (ids[plane / kChannels * kPixels + p] == cell % 4 + 1) {
          members.push_back(plane * kPixels + p);
        }
      }
      if (!mean) members = {std::ranges::max(members, {}, [&](int i) { return x[i]; })};
      double sum = 0;
      for (int i : members) sum += x[i], expected_gradient[i] = dy[cell] / members.size();
      expected[cell] = sum / members.size();
    }
    EXPECT_TRUE(Close(pooled, expected));
    EXPECT_TRUE(Close(gradient, expected_gradient));
    EXPECT_TRUE(rig.Forward() == pooled);
  }
}

LAYER_TEST(Std2pLayers, GiveTheSecondBottomNoGradient) {
  for (const std::string& layer : {InSpace("AVE"), InTime("AVE"), kToPixels}) {
    Rig<Dtype> rig(layer, {{1, 2, 3, 1}, {1, 1, 3, 1}});
    rig.Set(1, {1, 2});
    EXPECT_FALSE(rig.layer->AllowForceBackward(1));
    rig.Forward();
    rig.Backward(2);
    EXPECT_EQ(rig.Diff(*rig.bottom[1]), std::vector<Dtype>(3));
  }
}

LAYER_TEST(Std2pLayers, RefuseBadIdsByPlace) {
  for (const std::string& layer : {InSpace("AVE"), InSpace("MAX"), kToPixels}) {
    for (const Dtype id : std::vector<Dtype>{-1, 1.5, NAN, INFINITY, 3e38, 1 << 24}) {
      Rig<Dtype> rig(layer, {{2, 2, 3, 1}, {2, 1, 3, 1}});
      rig.Set(1, {1});
      rig.Forward();
      rig.Set(1, {1, 1, 1, 1, 1, id});
      EXPECT_TRUE(Refuses([&] { rig.Forward(); }, {"'subject'", "view 1", "row 2, column 0"}));
      EXPECT_TRUE(Refuses([&] { rig.Backward(); }, {"'subject'", "needs a forward pass"}));
    }
  }
  Rig<Dtype> beyond(kToPixels, {{1, 2, 3, 1}, {1, 1, 2, 2}});
  beyond.Set(1, {4});
  EXPECT_TRUE(Refuses([&] { beyond.Forward(); }, {"the id 4", "to 3"}));
  Rig<Dtype> huge(InSpace("AVE"), {{1, 400, 1, 1}, {1, 1, 1, 1}});
  huge.Set(1, {1e7});
  EXPECT_TRUE(Refuses([&] { huge.Forward(); }, {"the id 10000000", "a blob can hold"}));
}

LAYER_TEST(Std2pLayers, RefuseWrongShapesAndOptions) {
  const std::vector<std::pair<std::string, Dims>> cases = {
      {InSpace("AVE"), {2, 1, 4, 2}}, {InSpace("AVE"), {1, 1, 4, 1}},
      {InSpace("MAX"), {2, 3, 4, 1}}, {InTime("AVE"), {2, 1, 5, 1}},
      {InTime("AVE"), {1, 1, 4, 1}},  {InTime("MAX"), {8}},
      {kToPixels, {1, 1, 6, 6}},      {kToPixels, {2, 2, 6, 6}}};
  for (const auto& [layer, second] : cases) {
    EXPECT_TRUE(Refuses([&] { Rig<Dtype>(layer, {{2, 3, 4, 1}, second}); },
                        {"'subject'", "2 3 4 1", caffe::Blob<Dtype>(second).shape_string()}));
  }
  EXPECT_TRUE(Refuses([&] { Rig<Dtype>(kToPixels, {{1, 3, 4, 2}, {1, 1, 4, 2}}); }, {"1 3 4 2"}));
  for (const std::string& layer : {InSpace("STOCHASTIC"), InTime("AVE kernel_size: 3")}) {
    EXPECT_TRUE(Refuses([&] { Rig<Dtype>(layer, {{1, 1, 1, 1}, {1, 1, 1, 1}}); }, {"AVE or MAX"}));
  }
}

}  // namespace lsdgf
