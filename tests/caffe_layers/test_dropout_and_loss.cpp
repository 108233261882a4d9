#include "caffe/test/test_gradient_check_util.hpp"
#include "support.hpp"

namespace lsdgf {

const std::string kDropout = "type: 'Dropout' dropout_param { dropout_ratio: 0.25 } ";

LAYER_TEST(KeyedDropout, DropsItsShareAndScalesTheRest) {
  Rig<Dtype> rig(kDropout, {{1, 50, 20, 20}, {1, 2}});
  rig.Set(0, {3});
  const auto y = rig.Forward();
  const int dropped = std::ranges::count(y, 0);
  EXPECT_NEAR(dropped, 5000, 250);
  EXPECT_EQ(std::ranges::count_if(y, [](Dtype v) { return std::abs(v - 4) < 1e-5; }),
            20000 - dropped);
}

LAYER_TEST(KeyedDropout, FollowsTheKeysAndNotThePlaceInTheBatch) {
  Rig<Dtype> rig(kDropout, {{4, 5, 3, 7}, {4, 2}});
  rig.Set(0, {1});
  rig.Set(1, {11, 12, 11, 13, 10, 12, 11, 12});
  const auto y = rig.Forward();
  const auto sample = [&](int n) {
    return std::vector(y.begin() + n * 105, y.begin() + (n + 1) * 105);
  };
  EXPECT_EQ(sample(0), sample(3));
  EXPECT_NE(sample(0), sample(1));
  EXPECT_NE(sample(0), sample(2));
}

LAYER_TEST(KeyedDropout, KeepsEverythingAtTestTime) {
  Rig<Dtype> rig(kDropout + "phase: TEST", {{2, 3, 4, 5}, {2, 2}});
  rig.Set(1, {NAN, -1, 1e30});
  EXPECT_EQ(rig.Forward(), rig.Data(*rig.bottom[0]));
}

LAYER_TEST(KeyedDropout, Gradient) {
  Rig<Dtype> rig(kDropout, {{2, 3, 2, 3}, {2, 2}});
  rig.Set(1, {1, 2, 3, 4});
  caffe::GradientChecker<Dtype>(1e-1, 1e-3)
      .CheckGradientExhaustive(rig.layer.get(), rig.bottom, rig.top, 0);
}

LAYER_TEST(KeyedDropout, RefusesWrongKeysByName) {
  EXPECT_TRUE(Refuses([] { Rig<Dtype>(kDropout, {{2, 3, 4, 5}, {3, 2}}); },
                      {"'subject'", "2 3 4 5", "3 2"}));
}

LAYER_TEST(StockLayers, RefuseLabelsOutsideTheClasses) {
  for (const std::string type :
       {"SoftmaxWithLoss", "Accuracy", "HingeLoss", "MultinomialLogisticLoss"}) {
    for (Dtype label : {3.0f, -1.0f, 1e30f, NAN}) {
      Rig<Dtype> rig("type: '" + type + "'", {{4, 3, 1, 1}, {4, 1, 1, 1}});
      rig.Set(1, {0, 2, label});
      EXPECT_TRUE(Refuses([&] { rig.Forward(); }, {"'subject'", "outside the classes 0 to 2"}));
    }
  }
}

LAYER_TEST(StockLayers, PoolAWindowOfNanInBounds) {
  Rig<Dtype> rig("type: 'Pooling' pooling_param { kernel_size: 2 }", {{1, 1, 2, 2}});
  rig.Set(0, {NAN});
  rig.Forward();
  EXPECT_EQ(rig.Backward(), std::vector<Dtype>(4));
}

LAYER_TEST(StockLayers, RefuseZeroStridesAndGroups) {
  EXPECT_TRUE(Refuses(
      [] {
        Rig<Dtype>("type: 'Pooling' pooling_param { kernel_size: 2 stride: 0 }", {{1, 1, 2, 2}});
      },
      {"Stride"}));
  EXPECT_TRUE(Refuses(
      [] {
        Rig<Dtype>(
            "type: 'Convolution' convolution_param { num_output: 1 kernel_size: 1 group: 0 }",
            {{1, 1, 2, 2}});
      },
      {"group"}));
}

}  // namespace lsdgf
