// Comparing a stand-in, on each device that is present, with the plain layer on the CPU.
#pragma once

#include "engines/settings.hpp"
#include "support.hpp"

namespace lsdgf {

// Shares of the largest value in a blob. Winograd's transforms amplify rounding.
constexpr double kTolerance = 1e-5, kWinogradTolerance = 1e-4, kBf16Tolerance = 2e-2;

class Engine : public testing::Test {
 protected:
  int Between(int low, int high) { return low + random_() % (high - low + 1); }
  static std::string Field(const std::string& name, int value) {
    return " " + name + ": " + std::to_string(value);
  }
  Dims AnyMap(int channels = 0) {
    return {Between(1, 3), channels ? channels : Between(1, 90), Between(1, 12), Between(1, 12)};
  }

  /// The output, the first `gradients` bottoms' gradients and the parameters' after two passes.
  /// The second bottom, unless it gets a gradient, is drawn from `ids`.
  static std::vector<std::vector<float>> Results(const char* engine, const std::string& layer,
                                                 const std::vector<Dims>& shapes, size_t gradients,
                                                 const std::vector<float>& ids, int tops) {
    setenv("LSDGF_ENGINE", engine, true);
    Rig<float> rig(layer, shapes, tops);
    unsetenv("LSDGF_ENGINE");
    if (!ids.empty()) rig.Draw(1, ids);
    std::vector<std::vector<float>> results = {rig.Forward()};
    rig.Backward(gradients);
    rig.Backward(gradients);
    for (size_t i = 0; i < gradients; ++i) results.push_back(rig.Diff(*rig.bottom[i]));
    for (const auto& blob : rig.layer->blobs()) results.push_back(rig.Diff(*blob));
    return results;
  }

  static void Compare(const std::string& layer, const std::vector<Dims>& shapes,
                      double tolerance = kTolerance, const std::vector<float>& ids = {},
                      int tops = 1) {
    const size_t gradients = ids.empty() ? shapes.size() : 1;
    const auto stock = Results("caffe", layer, shapes, gradients, ids, tops);
    for (const auto device : {caffe::Caffe::CPU, caffe::Caffe::GPU}) {
      if (device == caffe::Caffe::GPU && !GpuObstacle().empty()) continue;
      SCOPED_TRACE(layer + " on " + testing::PrintToString(shapes) + (device ? ", GPU" : ", CPU"));
      caffe::Caffe::set_mode(device);
      const auto fast = Results("fast", layer, shapes, gradients, ids, tops);
      for (size_t i = 0; i < fast.size(); ++i) {
        EXPECT_TRUE(Close(fast[i], stock[i], tolerance)) << "result " << i;
      }
      EXPECT_TRUE(fast == Results("fast", layer, shapes, gradients, ids, tops)) << "not repeatable";
      caffe::Caffe::set_mode(caffe::Caffe::CPU);
    }
  }

  void TearDown() override {
    caffe::Caffe::set_mode(caffe::Caffe::CPU);
    SetPrecision("fp32");
  }

  std::string Convolution(const std::string& type, int outputs, const std::string& options) {
    return "type: '" + type + "' convolution_param { weight_filler { type: 'gaussian' }" +
           " bias_filler { type: 'gaussian' }" + Field("num_output", outputs) + " " + options +
           " }";
  }

  void CompareAnyConvolution(double tolerance) {
    const int groups = Between(1, 3);
    const bool reversed = Between(0, 1);
    Dims shape = {Between(1, 3), groups * Between(1, 20)};
    std::string options = Field("group", groups) + Field("bias_term", Between(0, 1));
    for (int axis = 0; axis < 2; ++axis) {
      const int kernel = Between(1, 5), dilation = Between(1, 3), pad = Between(0, 4);
      shape.push_back(reversed ? 2 * pad + Between(1, 4) : (kernel - 1) * dilation + Between(1, 9));
      options += Field("kernel_size", kernel) + Field("dilation", dilation) + Field("pad", pad) +
                 Field("stride", Between(1, 3));
    }
    Compare(
        Convolution(reversed ? "Deconvolution" : "Convolution", groups * Between(1, 20), options),
        {shape}, tolerance);
  }

  std::mt19937 random_{2017};
};

}  // namespace lsdgf
