// The GPU engine's per-thread bodies, run on the host over their whole grids, against plain layers.
#include "caffe/util/math_functions.hpp"
#include "engine_fixture.hpp"
#include "engines/direct_convolution.hpp"
#include "engines/gpu/bodies/elementwise.hpp"
#include "engines/gpu/bodies/layout.hpp"
#include "engines/gpu/bodies/pooling.hpp"
#include "engines/gpu/bodies/regions.hpp"
#include "engines/gpu/bodies/sums.hpp"
#include "engines/gpu/bodies/update.hpp"
#include "engines/gpu/transformer.hpp"
#include "engines/gpu/winograd.hpp"
#include "engines/tensor.hpp"
#include "lsdgf/keyed_dropout_layer.hpp"

namespace lsdgf::gpu {

struct Host {
  /// Starts as NaNs, so that whatever is not written shows.
  struct Buffer {
    explicit Buffer(size_t size, const void* contents = nullptr) : bytes(new char[size]) {
      contents ? std::memcpy(bytes.get(), contents, size) : std::memset(bytes.get(), 255, size);
    }
    template <typename T>
    operator T*() const {
      return reinterpret_cast<T*>(bytes.get());
    }
    std::unique_ptr<char[]> bytes;
  };

  static void Run(const auto& body) {
    for (int64_t i = body.threads(); i--;) body(i);
  }

  static void Multiply(const Products& p) {
    for (size_t i = 0; i < size_t(p.count); ++i) {
      caffe::caffe_cpu_gemm<float>(p.a_turned ? CblasTrans : CblasNoTrans,
                                   p.b_turned ? CblasTrans : CblasNoTrans, p.rows, p.columns,
                                   p.depth, p.scale, p.a + i * p.rows * p.depth,
                                   p.b + i * p.depth * p.columns, 0, p.c + i * p.rows * p.columns);
    }
  }
};

using Values = std::vector<float>;

template <typename Pack>
struct Map {
  explicit Map(Shape shape) : shape(shape), packs(PacksIn<Pack>(shape) * sizeof(Pack)) {}
  Map(Shape shape, const float* planes) : Map(shape) {
    Host::Run(ToPacks<Pack>{{shape, shape.n}, shape.n, planes, packs});
  }

  Values Planes() const {
    Values planes(shape.count(), NAN);
    Host::Run(ToPlanes<Pack>{{shape, shape.n}, packs, planes.data(), false});
    return planes;
  }

  Shape shape;
  Host::Buffer packs;
};

/// A plain layer after both passes, and room for our versions of its results.
struct Reference : Rig<float> {
  Reference(const std::string& text, const std::vector<Dims>& shapes, const Values& ids = {},
            bool coarse = false)
      : Rig(text, shapes),
        in(ShapeOf(*bottom[0])),
        out(ShapeOf(*top[0])),
        y(out.count(), NAN),
        dx(in.count(), NAN) {
    if (!ids.empty()) Draw(1, ids);
    if (coarse) Draw(0, {-2, -1, 0, 0.5, 1, 3});  // These tie, and bf16 holds them.
    expected_y = Forward();
    expected_dx = Backward();
  }

  const float* x() const { return bottom[0]->cpu_data(); }
  const float* dy() const { return top[0]->cpu_diff(); }
  const float* second() const { return bottom[1]->cpu_data(); }

  void Check(double tolerance = kTolerance) const {
    SCOPED_TRACE(layer->layer_param().ShortDebugString() + " on " + bottom[0]->shape_string());
    EXPECT_TRUE(Close(y, expected_y, tolerance));
    EXPECT_TRUE(Close(dx, expected_dx, tolerance));
  }

  const Shape in, out;
  Values y, dx, expected_y, expected_dx;
};

class GpuBodies : public Engine {
 protected:
  void SetUp() override { setenv("LSDGF_ENGINE", "caffe", true); }
  void TearDown() override { unsetenv("LSDGF_ENGINE"); }

  /// Calls test<Pack>(tolerance) several times for each kind of pack.
  static void ForPacks(auto test) {
    for (int i = 0; i < 10; ++i) {
      test.template operator()<FloatPack>(kTolerance);
      test.template operator()<Bf16Pack>(kBf16Tolerance);
    }
  }
};

TEST_F(GpuBodies, RoundToTheNearestBf16AndKeepNan) {
  const Values values = {1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1.1p-8, -INFINITY, Bits<float>(0x7fffffff)};
  const Values rounded = Map<Bf16Pack>({1, 1, 1, 5}, values.data()).Planes();
  EXPECT_EQ(Values(rounded.begin(), rounded.end() - 1),
            (Values{1, 1 + 0x1p-6, 1 + 0x1p-7, -INFINITY}));
  EXPECT_TRUE(std::isnan(rounded.back()));
}

TEST_F(GpuBodies, ReluAndTheSumsForABias) {
  ForPacks([&]<typename Pack>(double tolerance) {
    Reference r("type: 'ReLU' relu_param { negative_slope: 0.25 }",
                {{2, Between(1, 20), Between(1, 30), 20}});
    Map<Pack> x(r.in, r.x()), y(r.in), gradient(r.in, r.dy());
    Host::Run(Activate<Pack>{r.in, nullptr, 0.25, x.packs, y.packs});
    SumPixels<Pack> back(r.in, gradient.packs);
    const Host::Buffer rows(back.parts * back.width() * sizeof(float));
    back.x = x.packs, back.slope = 0.25, back.dx = gradient.packs, back.sums = rows;
    Host::Run(back);
    r.y = y.Planes(), r.dx = gradient.Planes();
    r.Check(tolerance);

    Values sums(r.in.channels, 1), expected = sums;
    AddRows<Host>(rows, back.parts, back.width(), r.in.channels, sums.data());
    for (size_t i = 0; i < r.dx.size(); ++i)
      expected[i / r.bottom[0]->count(2) % r.in.channels] += r.dx[i];
    EXPECT_TRUE(Close(sums, expected, 1e-4));
  });
}

TEST_F(GpuBodies, DropoutAndSums) {
  ForPacks([&]<typename Pack>(double tolerance) {
    const Dims shape = AnyMap();
    Reference r("type: 'Dropout'", {shape, {shape[0], 2}}, {1, 2, 3});
    const auto rule = KeyedDropoutLayer<float>::RuleOf(r.layer->layer_param(), r.second());
    Map<Pack> x(r.in, r.x()), dy(r.in, r.dy());
    for (auto* map : {&x, &dy}) Host::Run(Drop<Pack>{r.in, rule, map->packs, map->packs});
    r.y = x.Planes(), r.dx = dy.Planes();
    r.Check(tolerance);

    Host::Run(SumMaps<Pack>{r.in, {x.packs, dy.packs, dy.packs}, x.packs});
    caffe::caffe_axpy<float>(r.y.size(), 2, r.dx.data(), r.y.data());
    EXPECT_TRUE(Close(x.Planes(), r.y, tolerance));
  });
}

TEST_F(GpuBodies, MaxPooling) {
  ForPacks([&]<typename Pack>(double tolerance) {
    const int size = Between(1, 4), stride = Between(1, size), pad = Between(0, size - 1);
    Reference r("type: 'Pooling' pooling_param {" + Field("kernel_size", size) +
                    Field("stride", stride) + Field("pad", pad) + " }",
                {{2, Between(1, 20), Between(4, 12), Between(4, 12)}}, {}, true);
    const kernels::Pooling pooling = {r.in, r.out, {size, size}, {stride, stride}, {pad, pad}};
    const Map<Pack> x(r.in, r.x()), y(r.out), dy(r.out, r.dy()), dx(r.in);
    const Host::Buffer winners(Filled<Pack>(r.out).count());
    Host::Run(MaxPool<Pack>{pooling, x.packs, y.packs, winners});
    Host::Run(MaxPoolBackward<Pack>{pooling, dy.packs, winners, dx.packs});
    r.y = y.Planes(), r.dx = dx.Planes();
    r.Check(tolerance);
  });
}

TEST_F(GpuBodies, WinogradAtAnyDilationAndPadding) {
  for (int i = 0; i < 12; ++i) {
    const int dilation = i % 2 ? 1 : Between(2, 9), pad = Between(0, 2 * dilation + 1);
    const Dims shape = {2, i ? Between(1, 20) : 260, 2 * dilation + Between(1, 15),
                        2 * dilation + Between(1, 15)};
    Reference r(Convolution("Convolution", i ? Between(1, 20) : 260,
                            "kernel_size: 3" + Field("dilation", dilation) + Field("pad", pad)),
                {shape});
    const Geometry g = {r.in, r.out, {3, 3}, {1, 1}, {pad, pad}, {dilation, dilation}, 1};
    const caffe::Blob<float>&weights = *r.layer->blobs()[0], &bias = *r.layer->blobs()[1];
    const Map<FloatPack> x(r.in, r.x()), y(r.out), dy(r.out, r.dy()), dx(r.in);
    const Winograd<Host> forward(g.Forward3x3()), reverse(g.Reverse3x3());
    forward.Convolve(x.packs, weights.cpu_data(), bias.cpu_data(), false, y.packs);
    reverse.Convolve(dy.packs, weights.cpu_data(), nullptr, false, dx.packs);
    r.y = y.Planes(), r.dx = dx.Planes();
    r.Check(kWinogradTolerance);

    Values weight_diff(weights.count());
    forward.AddWeightGradient(x.packs, dy.packs, weight_diff.data());
    EXPECT_TRUE(Close(weight_diff, r.Diff(weights), kWinogradTolerance));
  }
}

TEST_F(GpuBodies, LocalitySensitiveLayers) {
  for (int i = 0; i < 20; ++i) {
    const Dims shape = {2, Between(1, 20), Between(1, 20), Between(1, 12)};
    const int stride = i % 2 ? 1 : Between(1, 3), radius = Between(1, 7), step = Between(1, 2);
    const Dims ids = {2, 1, (shape[2] - 1) * stride * step + 1, (shape[3] - 1) * stride * step + 1};
    Reference r(std::string("type: '") + (i % 2 ? "LSAvePooling" : "LSUnpooling") +
                    "' pooling_param {" + Field("kernel_size", 2 * radius + 1) +
                    Field("stride", stride) + " }",
                {shape, ids}, {0, -0.0, 0, 1, NAN, -NAN});
    const Size in = {r.in.height, r.in.width}, out = {r.out.height, r.out.width};
    const Regions<float> regions = {r.second(), {ids[2], ids[3]}, step};
    const auto run = [&](const auto& stencil) {
      const Host::Buffer shares(r.in.pixels() * sizeof(float));
      ApplyInRegions<Host>(stencil, false, 2, r.in.channels, shares, r.x(), r.y.data());
      ApplyInRegions<Host>(stencil, true, 2, r.in.channels, shares, r.dy(), r.dx.data());
    };
    i % 2 ? run(AveragingStencil<float>{in, out, regions, radius})
          : run(UnpoolingStencil<float>{in, out, regions, radius, stride});
    r.Check();
  }
}

TEST_F(GpuBodies, SoftmaxAndLog) {
  for (int i = 0; i < 10; ++i) {
    Reference r("type: 'Softmax'", {AnyMap(Between(2, 40))});
    Host::Run(SoftmaxForward{{r.in}, r.x(), r.y.data()});
    Host::Run(SoftmaxBackward{{r.in}, r.y.data(), r.dy(), r.dx.data()});
    r.Check();

    Reference log("type: 'Log' log_param { scale: 0.5 shift: 9 }", {AnyMap()});
    Host::Run(Logarithm{{log.in}, {0.5, 9, 1}, log.x(), nullptr, log.y.data()});
    Host::Run(Logarithm{{log.in}, {0.5, 9, 1}, log.x(), log.dy(), log.dx.data()});
    log.Check();
  }
}

TEST_F(GpuBodies, SoftmaxLossCountsWhatItCannotScore) {
  Reference r("type: 'SoftmaxWithLoss' loss_param { ignore_label: 255 normalization: NONE }",
              {{2, 11, 9, 7}, {2, 1, 9, 7}}, {0, 4, 10, 255});
  const auto totals = [&] {
    const Host::Buffer rows(r.in.pixels() * sizeof(FloatPack));
    Host::Run(SoftmaxLoss{{r.in}, r.x(), {r.second(), true, 255}, rows});
    Values sums(kLossColumns);
    AddRows<Host>(rows, r.in.pixels(), kLossColumns, kLossColumns, sums.data());
    return sums;
  };
  r.y = {totals()[kLoss]};
  Host::Run(SoftmaxLossBackward{{r.in}, r.x(), {r.second(), true, 255}, r.dy(), 1, r.dx.data()});
  r.Check();

  r.Set(1, {0, 255, 11, -1, NAN, 1e30});
  r.bottom[0]->mutable_cpu_data()[0] = -200;
  EXPECT_EQ(totals(), (Values{totals()[kLoss], 21, 1, 84}));
}

TEST_F(GpuBodies, TransformerHalves) {
  for (const int heads : {0, 1, 3}) {
    const int channels = 6 * Between(1, 20), tokens = Between(1, 300);
    Rig<float> r(heads ? "type: 'SelfAttention' convolution_param {" + Field("group", heads) + " }"
                       : "type: 'FeedForward' convolution_param { num_output: 50 }",
                 {{1, channels, 1, tokens}});
    const auto& blobs = r.layer->blobs();
    for (auto& blob : blobs) {
      r.Randomize(blob->mutable_cpu_data(), blob->count());
      if (blob->num_axes() == 2) blob->scale_data(0.1);
    }
    const auto linear = [&](int i) {
      return kernels::Linear{blobs[i]->cpu_data(), blobs[i + 1]->cpu_data(), blobs[i]->shape(0),
                             blobs[i]->shape(1)};
    };
    Values y = r.Data(*r.bottom[0]);
    AddResidual<Host>(
        {{channels, tokens}, {blobs[0]->cpu_data(), blobs[1]->cpu_data()}, linear(2), linear(4)},
        heads, false, y.data(), y.data());
    EXPECT_TRUE(Close(y, r.Forward(), kTolerance));
  }
}

TEST_F(GpuBodies, StepAsTheCpuEngineDoes) {
  for (const bool adam : {false, true}) {
    // Weights, gradients, velocities and squares.
    Values ours = {1, -2, 0.5, 3, -1, 0.25, 2, 4}, expected = ours;
    const auto update = [](Values& v) {
      return kernels::Update{2, &v[0], &v[2], &v[4], 0.5, 0.1, 0.9, 0.01};
    };
    Host::Run(TakeStep{update(ours), adam ? &ours[6] : nullptr, 0.99, 1e-3});
    adam ? kernels::AdamStep(update(expected), &expected[6], 0.99, 1e-3)
         : kernels::SgdStep(update(expected));
    EXPECT_TRUE(Close(ours, expected));
  }
}

}  // namespace lsdgf::gpu
