#include "engines/gpu/cudnn.hpp"

#include <map>
#include <mutex>
#include <optional>

#include "caffe/util/benchmark.hpp"
#include "engines/gpu/choices.hpp"
#include "engines/gpu/cuda.hpp"
#include "engines/gpu/descriptor.hpp"

// The two attributes for a handle are deprecated, but cuDNN before 9.8 has no other way.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace lsdgf::gpu {
namespace {

constexpr size_t kAlgorithmsToTime = 12, kPlansToKeep = 2048;
// Below this many multiply-adds, launching is all that takes time, so the first algorithm will do.
constexpr double kWorthTiming = 1e8;
// Fixed, so that the choice does not depend on how much memory happens to be free.
constexpr int64_t kLargestWorkspace = int64_t{1} << 29;
constexpr int64_t kInputId = 'x', kFiltersId = 'w', kOutputId = 'y';

struct Problem {
  Geometry g;
  Precision precision;
  Unknown unknown;

  std::vector<int> Numbers() const {
    return {int(precision), int(unknown),      g.in.n,           g.in.channels,
            g.in.height,    g.in.width,        g.out.channels,   g.kernel.height,
            g.kernel.width, g.stride.height,   g.stride.width,   g.pad.height,
            g.pad.width,    g.dilation.height, g.dilation.width, g.groups};
  }
  kernels::Shape Filters() const {
    return {g.out.channels, g.kernel.height, g.kernel.width, g.in.channels / g.groups};
  }
};

struct Arrays {
  void *input, *filters, *output;
};

struct Plan {
  Descriptor descriptor;
  int64_t workspace;

  cudnnStatus_t Run(cudnnHandle_t handle, const Arrays& arrays) const {
    const Buffer scratch(workspace);
    const Descriptor pack =
        Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
            .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {kInputId, kFiltersId, kOutputId})
            .Set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS,
                 {arrays.input, arrays.filters, arrays.output})
            .Set<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, {scratch})
            .Finish();
    return cudnnBackendExecute(handle, descriptor.raw(), pack.raw());
  }
};

Descriptor Array(int64_t id, kernels::Shape s, Precision precision) {
  const int64_t row = int64_t{s.width} * s.channels;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .Set(CUDNN_ATTR_TENSOR_DATA_TYPE,
           {precision == Precision::kBf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT})
      .Set<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS, {s.n, s.channels, s.height, s.width})
      .Set<int64_t>(CUDNN_ATTR_TENSOR_STRIDES, {s.height * row, 1, row, s.channels})
      .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
      .Set<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {32})
      .Finish();
}

Descriptor Graph(cudnnHandle_t handle, const Problem& p) {
  struct Names {
    cudnnBackendDescriptorType_t operation;
    cudnnBackendAttributeName_t input, filters, output, convolution, alpha, beta;
  };
#define NAME(name) CUDNN_ATTR_OPERATION_CONVOLUTION_##name
  constexpr Names kNames[] = {
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, NAME(FORWARD_X), NAME(FORWARD_W),
       NAME(FORWARD_Y), NAME(FORWARD_CONV_DESC), NAME(FORWARD_ALPHA), NAME(FORWARD_BETA)},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, NAME(BWD_DATA_DX),
       NAME(BWD_DATA_W), NAME(BWD_DATA_DY), NAME(BWD_DATA_CONV_DESC), NAME(BWD_DATA_ALPHA),
       NAME(BWD_DATA_BETA)},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, NAME(BWD_FILTER_X),
       NAME(BWD_FILTER_DW), NAME(BWD_FILTER_DY), NAME(BWD_FILTER_CONV_DESC), NAME(BWD_FILTER_ALPHA),
       NAME(BWD_FILTER_BETA)}};
#undef NAME
  const Names& names = kNames[int(p.unknown)];
  const Geometry& g = p.g;
  const Descriptor convolution =
      Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
          .Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, {CUDNN_DATA_FLOAT})
          .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, {CUDNN_CROSS_CORRELATION})
          .Set<int64_t>(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
          .Set<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {g.pad.height, g.pad.width})
          .Set<int64_t>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {g.pad.height, g.pad.width})
          .Set<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS, {g.dilation.height, g.dilation.width})
          .Set<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {g.stride.height, g.stride.width})
          .Finish();
  const Descriptor operation = Descriptor(names.operation)
                                   .Set(names.input, Array(kInputId, g.in, p.precision))
                                   .Set(names.filters, Array(kFiltersId, p.Filters(), p.precision))
                                   .Set(names.output, Array(kOutputId, g.out, p.precision))
                                   .Set(names.convolution, convolution)
                                   .Set(names.alpha, {1.0f})
                                   .Set(names.beta, {0.0f})
                                   .Finish();
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .Set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
      .Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, {handle})
      .Finish();
}

bool IsExactEnough(const Descriptor& algorithm, Precision precision) {
  const Descriptor engine =
      algorithm.Get(CUDNN_ATTR_ENGINECFG_ENGINE, 1, CUDNN_BACKEND_ENGINE_DESCRIPTOR).at(0);
  for (auto note : engine.Get<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                           CUDNN_NUMERICAL_NOTE_TYPE_COUNT)) {
    if (note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
        note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
        note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
        (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && precision == Precision::kFp32)) {
      return false;
    }
  }
  return true;
}

/// In the order in which cuDNN recommends them.
std::vector<Descriptor> Algorithms(cudnnHandle_t handle, const Problem& problem) {
  const Descriptor graph = Graph(handle, problem);
  std::vector<Descriptor> algorithms;
  for (cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    Descriptor advice(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    advice.Set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
        .Set(CUDNN_ATTR_ENGINEHEUR_MODE, {mode});
    if (!advice.TryToFinish()) continue;
    const int64_t count = advice.Count(CUDNN_ATTR_ENGINEHEUR_RESULTS);
    for (const Descriptor& each :
         advice.Get(CUDNN_ATTR_ENGINEHEUR_RESULTS, count, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)) {
      if (IsExactEnough(each, problem.precision)) algorithms.push_back(each);
    }
  }
  return algorithms;
}

/// Has run the plan once, to be sure of it.
std::optional<Plan> TryPlan(cudnnHandle_t handle, const Descriptor& algorithm,
                            const Arrays& arrays) {
  Descriptor made(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  made.Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, {handle})
      .Set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, algorithm);
  if (!made.TryToFinish()) return {};
  const Plan plan{made, made.Get<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 1).at(0)};
  if (plan.workspace <= kLargestWorkspace && plan.Run(handle, arrays) == CUDNN_STATUS_SUCCESS)
    return plan;
  cudaGetLastError();  // Caffe would blame its next kernel.
  return {};
}

/// The best of a few runs, or of one if that is far behind `rival`.
float Milliseconds(cudnnHandle_t handle, const Plan& plan, const Arrays& arrays, float rival) {
  caffe::Timer timer;
  float best = INFINITY;
  for (int round = 0; round < 4 && (!round || best < 1.5f * rival); ++round) {
    CheckCudnn(plan.Run(handle, arrays));  // keeps the GPU busy while the timed run is launched
    timer.Start();
    CheckCudnn(plan.Run(handle, arrays));
    best = std::min(best, timer.MilliSeconds());
  }
  return best;
}

Plan Choose(cudnnHandle_t handle, const Problem& problem, const Arrays& arrays) {
  const std::vector<Descriptor> algorithms = Algorithms(handle, problem);
  const Choice choice(problem.Numbers());
  const auto recalled = [&]() -> std::optional<Plan> {
    const size_t index = choice.Recall();
    return index < algorithms.size() ? TryPlan(handle, algorithms[index], arrays) : std::nullopt;
  };
  const bool timed = double(problem.g.out.pixels()) * problem.Filters().count() >= kWorthTiming;
  std::optional<Plan> best = timed ? recalled() : std::nullopt;
  if (best) return *best;

  float best_time = INFINITY;
  size_t best_index = 0;
  for (size_t i = 0, tried = 0; i < algorithms.size() && tried < kAlgorithmsToTime; ++i) {
    const std::optional<Plan> plan = TryPlan(handle, algorithms[i], arrays);
    if (!plan) continue;
    if (!timed) return *plan;
    ++tried;
    const float time = Milliseconds(handle, *plan, arrays, best_time);
    VLOG(1) << choice.name() << ": algorithm " << i << " takes " << time << " ms";
    if (time < best_time) best = plan, best_time = time, best_index = i;
  }
  LOG_IF(FATAL, !best) << "cuDNN has no algorithm for this convolution (" << choice.name()
                       << "). Set LSDGF_ENGINE=caffe.";
  choice.Offer(best_index);
  return choice.Recall() == best_index ? *best : recalled().value_or(*best);
}

}  // namespace

void Convolve(const Geometry& geometry, Precision precision, Unknown unknown, void* input,
              void* filters, void* output) {
  struct Session {
    cudnnHandle_t handle = nullptr;
    std::map<std::vector<int>, Plan> plans;
  };
  // One for each device. Never destroyed, because CUDA may have shut down by then.
  static auto& sessions = *new std::map<int, Session>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  int device;
  CUDA_CHECK(cudaGetDevice(&device));
  auto& [handle, plans] = sessions[device];
  if (!handle) CheckCudnn(cudnnCreate(&handle));

  const Problem problem{geometry, precision, unknown};
  const Arrays arrays{input, filters, output};
  auto known = plans.find(problem.Numbers());
  if (known == plans.end()) {
    if (plans.size() >= kPlansToKeep) {
      CUDA_CHECK(cudaStreamSynchronize(nullptr));
      plans.clear();
    }
    known = plans.emplace(problem.Numbers(), Choose(handle, problem, arrays)).first;
  }
  CheckCudnn(known->second.Run(handle, arrays));
}

}  // namespace lsdgf::gpu
