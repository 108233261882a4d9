// What only a GPU can show: cuDNN's precisions, and whole nets in the engine's layout.
#include "caffe/solver.hpp"
#include "caffe/solver_factory.hpp"
#include "engine_fixture.hpp"

namespace lsdgf {

class OnGpu : public Engine {
 protected:
  void SetUp() override {
    if (!GpuObstacle().empty()) GTEST_SKIP() << GpuObstacle();
  }

  /// Every kind of layer of an LSD-GF stream, with channels that do not fill their packs.
  std::string Stream(const std::string& s) {
    const auto layer = [&](std::string top, std::string bottom, std::string rest) {
      static int count = 0;
      const std::string name =
          rest.find("Dropout") == std::string::npos ? std::to_string(++count) : "drop";
      return "layer { name: '" + name + s + "' bottom: '" + bottom + s + "' top: '" + top + s +
             "' " + rest + " }\n";
    };
    const auto convolution = [](std::string type, int outputs, std::string options) {
      return "type: '" + type +
             "' convolution_param { weight_filler { type: 'xavier' } bias_filler { value: 0.1 }" +
             Field("num_output", outputs) + " " + options + " }";
    };
    const std::string relu = "type: 'ReLU'", padded = "kernel_size: 3 pad: 1";
    const std::string pool = "type: 'Pooling' pooling_param { kernel_size: 3 pad: 1 stride: 2 }";
    return layer("a", "", convolution("Convolution", 37, padded)) + layer("a", "a", relu) +
           layer("b", "a", convolution("Convolution", 48, padded)) + layer("b", "b", relu) +
           layer("c", "b", pool) + layer("d", "c", pool) +
           layer("e", "d", convolution("Convolution", 50, "kernel_size: 3 pad: 4 dilation: 4")) +
           layer("e", "e", relu) + layer("e", "e", "bottom: 'keys' type: 'Dropout'") +
           layer("f", "e", convolution("Convolution", 5, "kernel_size: 1")) +
           layer("g", "d", convolution("Convolution", 5, "kernel_size: 1")) +
           layer("h", "f", "bottom: 'g" + s + "' type: 'Eltwise'") +
           layer("i", "h",
                 "bottom: 'ids' type: 'LSUnpooling' pooling_param { kernel_size: 3 stride: 2 }") +
           layer("j", "i", convolution("Deconvolution", 5, padded)) +
           layer("k", "j", "bottom: 'ids' type: 'LSAvePooling' pooling_param { kernel_size: 5 }") +
           layer("l", "k", "bottom: 'ids' type: 'Interp'") + layer("m", "l", "type: 'Softmax'");
  }

  /// The losses of three steps, and how far each parameter has moved.
  std::vector<std::vector<float>> Train(caffe::Caffe::Brew device, const char* engine,
                                        const std::string& type, bool look = false) {
    caffe::Caffe::set_mode(device);
    setenv("LSDGF_ENGINE", engine, true);
    const std::unique_ptr<caffe::Solver<float>> solver(
        caffe::SolverRegistry<float>::CreateSolver(Parse<caffe::SolverParameter>(
            "type: '" + type +
            R"(' base_lr: 0.01 lr_policy: 'fixed' momentum: 0.9 delta: 0.1 weight_decay: 0.01 iter_size: 2 random_seed: 1 net_param {
        layer { type: 'Input' top: 'rgb' top: 'hha' input_param { shape { dim: [2, 3, 33, 41] } } }
        layer { type: 'Input' top: 'ids' top: 'label' input_param { shape { dim: [2, 1, 33, 41] } } }
        layer { type: 'Input' top: 'keys' input_param { shape { dim: [2, 2] } } })" +
            Stream("rgb") + Stream("hha") + R"(
        layer { type: 'GatedFusion' bottom: 'mrgb' bottom: 'mhha' top: 'fused' }
        layer { type: 'Log' bottom: 'fused' top: 'scores' }
        layer { type: 'SoftmaxWithLoss' bottom: 'scores' bottom: 'label' top: 'loss' loss_param { ignore_label: 2 } } })")));
    caffe::Net<float>& net = *solver->net();
    if (!look) net.reuse_memory();
    std::mt19937 random(3);
    for (auto* blob : net.input_blobs()) {
      std::generate_n(blob->mutable_cpu_data(), blob->count(), [&] {
        return blob->channels() == 3 ? std::normal_distribution<float>()(random) : random() % 3;
      });
    }
    std::vector<std::vector<float>> results;
    for (auto* blob : net.learnable_params()) results.push_back(Rig<float>::Data(*blob));
    std::vector<float> losses;
    for (int step = 0; step < 3; ++step) {
      solver->Step(1);
      losses.push_back(solver->smoothed_loss());
      for (size_t i = 0; look && i < net.blobs().size(); ++i)
        net.blobs()[i]->cpu_data(), net.blobs()[i]->cpu_diff();
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const float* now = net.learnable_params()[i]->cpu_data();
      for (float& before : results[i]) before = *now++ - before;
    }
    results.push_back(losses);
    if (!look && device == caffe::Caffe::GPU) {
      EXPECT_TRUE(Refuses([&] { net.blob_by_name("brgb")->cpu_data(); }, {"freed"}));
    }
    unsetenv("LSDGF_ENGINE");
    return results;
  }
};

TEST_F(OnGpu, TrainsAsStockCaffeDoesOnTheCpu) {
  for (const std::string type : {"SGD", "Adam"}) {
    const auto stock = Train(caffe::Caffe::CPU, "caffe", type);
    // Rounding moves ReLUs across 0 and changes pooling's winners, so steps differ by more than it.
    for (const auto& [precision, tolerance] :
         {std::pair{"fp32", 1e-2}, {"tf32", 0.1}, {"bf16", 0.25}}) {
      SCOPED_TRACE(type + " in " + precision);
      SetPrecision(precision);
      const auto ours = Train(caffe::Caffe::GPU, "fast", type);
      for (size_t i = 0; i < ours.size(); ++i)
        EXPECT_TRUE(Close(ours[i], stock[i], tolerance)) << i;
      EXPECT_TRUE(Close(ours.back(), stock.back(), tolerance / 50));
      EXPECT_TRUE(ours == Train(caffe::Caffe::GPU, "fast", type, true)) << "looking changed it";
    }
  }
}

TEST_F(OnGpu, Fp32IsTrueFloatOnLayersThatAreTimed) {
  // tf32 would be off by thirty times the tolerance.
  Compare(Convolution("Convolution", 512, "kernel_size: 1"), {{2, 256, 24, 24}});
  Compare(Convolution("Convolution", 64, "kernel_size: 5 pad: 4 dilation: 2 stride: 2"),
          {{2, 64, 48, 48}});
}

TEST_F(OnGpu, ConvolvesInEachPrecision) {
  for (const auto& [precision, tolerance] :
       {std::pair{"fp32", kWinogradTolerance}, {"tf32", 2e-3}, {"bf16", kBf16Tolerance}}) {
    SetPrecision(precision);
    for (const std::string type : {"Convolution", "Deconvolution"}) {
      Compare(Convolution(type, 32, "kernel_size: 3 stride: 2 group: 2"), {{2, 48, 9, 11}},
              tolerance);
      Compare(Convolution(type, 128, "kernel_size: 3 pad: 12 dilation: 12"), {{1, 128, 27, 29}},
              tolerance);
    }
  }
}

TEST_F(OnGpu, ABlobFollowsItsLayerBetweenDevices) {
  Rig<float> rig("type: 'ReLU'", {{1, 3, 1, 2}});
  float value = 0;
  for (const auto device : {caffe::Caffe::GPU, caffe::Caffe::CPU, caffe::Caffe::GPU}) {
    caffe::Caffe::set_mode(device);
    rig.Set(0, {++value, -1});
    rig.layer->Forward(rig.bottom, rig.top);
    EXPECT_EQ(rig.Forward(), (std::vector<float>{value, 0, value, 0, value, 0}));
  }
}

TEST_F(OnGpu, RunsOutOfMemoryWithAnErrorAndGoesOn) {
  caffe::Caffe::set_mode(caffe::Caffe::GPU);
  EXPECT_TRUE(Refuses(
      [&] {
        // Each output takes 8 GB.
        std::deque<Rig<float>> rigs;
        while (rigs.size() < 100) {
          Rig<float>& rig = rigs.emplace_back(Convolution("Convolution", 2000, "kernel_size: 1"),
                                              std::vector<Dims>{{1, 4, 1000, 1000}});
          rig.layer->Forward(rig.bottom, rig.top);
        }
      },
      {"out of memory"}));
  caffe::Caffe::set_mode(caffe::Caffe::CPU);
  Compare("type: 'ReLU'", {AnyMap()}, 0);
}

}  // namespace lsdgf
