// Each stand-in against the layer that it stands in for, on seeded random shapes.
#include <omp.h>

#include "engine_fixture.hpp"

namespace lsdgf {

TEST_F(Engine, IsUsedUnlessAnEngineIsNamed) {
  const auto is_fast = [](const std::string& text) {
    const auto layer = Rig<float>(text, {{1, 1, 1, 1}}).layer;
    return std::string(typeid(*layer).name()).find("Fast") != std::string::npos;
  };
  EXPECT_TRUE(is_fast("type: 'ReLU'"));
  EXPECT_FALSE(is_fast("type: 'ReLU' relu_param { engine: CAFFE }"));
  EXPECT_FALSE(is_fast(Convolution("Convolution", 1, "kernel_size: 1 engine: CAFFE")));
  setenv("LSDGF_ENGINE", "caffe", true);
  EXPECT_FALSE(is_fast("type: 'ReLU'"));
  setenv("LSDGF_ENGINE", "other", true);
  EXPECT_TRUE(Refuses([&] { is_fast("type: 'ReLU'"); }, {"LSDGF_ENGINE", "other"}));
  unsetenv("LSDGF_ENGINE");
}

TEST_F(Engine, ConvolutionOfAnyKind) {
  for (int i = 0; i < 120; ++i) CompareAnyConvolution(kTolerance);
}

TEST_F(Engine, WidePointwiseConvolution) {
  for (int i = 0; i < 12; ++i) {
    Compare(
        Convolution(i % 3 ? "Convolution" : "Deconvolution", Between(64, 300), "kernel_size: 1"),
        {AnyMap(Between(64, 300))});
  }
}

TEST_F(Engine, ConvolutionInBf16) {
  SetPrecision("bf16");
  for (int i = 0; i < 40; ++i) CompareAnyConvolution(kBf16Tolerance);
  SetPrecision("fp32");
}

TEST_F(Engine, WinogradAtAnyDilationAndPadding) {
  for (int i = 0; i < 60; ++i) {
    const bool reversed = i % 4 == 0;
    Dims shape = {Between(1, 2), Between(16, 150)};
    std::string options = "kernel_size: 3";
    for (int axis = 0; axis < 2; ++axis) {
      const int dilation = i % 2 ? 1 : Between(1, 12);
      const int pad = i % 3 ? dilation : Between(0, 2 * dilation + 1);
      const int shrink = 2 * (reversed ? pad - dilation : dilation - pad);
      shape.push_back(std::max(shrink, 0) + Between(1, 26));
      options += Field("dilation", dilation) + Field("pad", pad);
    }
    Compare(Convolution(reversed ? "Deconvolution" : "Convolution", Between(16, 150), options),
            {shape}, kWinogradTolerance);
  }
}

TEST_F(Engine, WinogradOnLargeLayersAtAnyThreadCount) {
  const int usual = omp_get_max_threads();
  for (int threads : {1, 7}) {
    omp_set_num_threads(threads);
    Compare(Convolution("Convolution", 72, "kernel_size: 3 pad: 1"), {{2, 136, 61, 67}},
            kWinogradTolerance);
    Compare(Convolution("Convolution", 150, "kernel_size: 3 pad: 6 dilation: 6"),
            {{3, 270, 47, 53}}, kWinogradTolerance);
  }
  omp_set_num_threads(usual);
}

TEST_F(Engine, MaxPooling) {
  for (int i = 0; i < 60; ++i) {
    Dims shape = AnyMap();
    std::string options;
    for (int axis : {2, 3}) {
      const std::string suffix = axis == 2 ? "_h" : "_w";
      const int kernel = Between(1, 4);
      shape[axis] += kernel;
      options += Field("kernel" + suffix, kernel) + Field("stride" + suffix, Between(1, 3)) +
                 Field("pad" + suffix, Between(0, kernel - 1));
    }
    Compare("type: 'Pooling' pooling_param {" + options + " }", {shape});
  }
  Compare("type: 'Pooling' pooling_param { global_pooling: true }", {AnyMap()});
}

TEST_F(Engine, ElementwiseLayers) {
  for (int i = 0; i < 10; ++i) {
    const Dims shape = AnyMap();
    Compare("type: 'ReLU'", {shape}, 0);
    Compare("type: 'ReLU' relu_param { negative_slope: 0.1 }", {shape}, 0);
    Compare("type: 'Log' log_param { base: 2 scale: 0.5 shift: 9 }", {shape});
    Compare("type: 'Eltwise' eltwise_param { coeff: [1, -2, 0.5] }", {shape, shape, shape});
    Compare("type: 'Split'", {shape}, kTolerance, {}, 3);
    Compare("type: 'Dropout'", {shape, {shape[0], 2}}, 0, {1, 2, 3, 16777215});
  }
}

TEST_F(Engine, SoftmaxAndItsLoss) {
  for (int i = 0; i < 20; ++i) {
    const Dims shape = AnyMap(Between(3, 90));
    Compare("type: 'Softmax'", {shape});
    Compare("type: 'SoftmaxWithLoss' loss_param { ignore_label: 255" +
                Field("normalization", i % 4) + " }",
            {shape, {shape[0], 1, shape[2], shape[3]}}, kTolerance, {0, 1, shape[1] - 1.0f, 255});
  }
}

TEST_F(Engine, OurLayers) {
  for (int i = 0; i < 30; ++i) {
    Dims shape = AnyMap();
    if (i % 5 == 0) shape[2] += 30;
    const int stride = Between(1, 3), step = Between(1, 2),
              size = 2 * Between(1, i % 5 ? 4 : 20) + 1;
    const auto affinity = [&](int by) {
      return Dims{shape[0], 1, (shape[2] - 1) * by + 1, (shape[3] - 1) * by + 1};
    };
    const std::vector<float> ids = {1, 1, 1, 1, 2, 3};
    Compare("type: 'LSUnpooling' pooling_param {" + Field("kernel_size", size) +
                Field("stride", stride) + " }",
            {shape, affinity(stride * step)}, kTolerance, ids);
    Compare("type: 'LSAvePooling' pooling_param {" + Field("kernel_size", size) + " }",
            {shape, affinity(step)}, kTolerance, ids);
    Compare("type: 'Interp'", {shape, AnyMap()}, kTolerance, ids);
    Compare("type: 'GatedFusion' convolution_param { weight_filler { type: 'gaussian' std: 0.1 } }",
            {shape, shape}, kTolerance, {}, 1 + i % 2);
  }
}

}  // namespace lsdgf
