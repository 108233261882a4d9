// Launches each per-thread body as a kernel. Without Caffe's headers, this compiles in seconds.
#include "common/launch.hpp"
#include "engines/gpu/bodies/elementwise.hpp"
#include "engines/gpu/bodies/layout.hpp"
#include "engines/gpu/bodies/pooling.hpp"
#include "engines/gpu/bodies/regions.hpp"
#include "engines/gpu/bodies/softmax.hpp"
#include "engines/gpu/bodies/sums.hpp"
#include "engines/gpu/bodies/transformer.hpp"
#include "engines/gpu/bodies/update.hpp"
#include "engines/gpu/bodies/winograd.hpp"
#include "engines/gpu/cuda.hpp"

namespace lsdgf::gpu {

template <typename Body>
void Cuda::Run(const Body& body) {
  Launch(body.threads(), body);
}

#define KERNEL(Body) template void Cuda::Run(const Body&)
#define PACK_KERNELS(Body) \
  KERNEL(Body<FloatPack>); \
  KERNEL(Body<Bf16Pack>)

PACK_KERNELS(ToPacks);
PACK_KERNELS(ToPlanes);
PACK_KERNELS(Activate);
PACK_KERNELS(Drop);
PACK_KERNELS(SumMaps);
PACK_KERNELS(SumPixels);
PACK_KERNELS(MaxPool);
PACK_KERNELS(MaxPoolBackward);
KERNEL(SumRows);
KERNEL(SoftmaxForward);
KERNEL(SoftmaxBackward);
KERNEL(SoftmaxLoss);
KERNEL(SoftmaxLossBackward);
KERNEL(Logarithm);
KERNEL(TakeStep);
KERNEL(NormaliseTokens);
KERNEL(WeighKeys);
KERNEL(FinishProduct);
KERNEL(NameRegions);
KERNEL(GatherInRegions<Weighing::kFalloff>);
KERNEL(GatherInRegions<Weighing::kMean>);
KERNEL(GatherInRegions<Weighing::kSourcesShares>);
KERNEL(MapToPoints<kTileInputs>);
KERNEL(MapToPoints<kTileOutputs>);
KERNEL(PointsToMap);
KERNEL(FiltersToPoints);
KERNEL(PointsToFilters);

}  // namespace lsdgf::gpu
