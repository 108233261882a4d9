#include "engines/gpu/tensor.hpp"

#include <boost/make_shared.hpp>

#include "engines/gpu/bodies/layout.hpp"
#include "engines/tensor.hpp"

namespace lsdgf::gpu {

Precision DevicePrecision() {
  constexpr int kAmpere = 8;
  int device, generation;
  CUDA_CHECK(cudaGetDevice(&device));
  CUDA_CHECK(cudaDeviceGetAttribute(&generation, cudaDevAttrComputeCapabilityMajor, device));
  return generation >= kAmpere ? ChosenPrecision() : Precision::kFp32;
}

template <typename Pack>
void Tensor<Pack>::StoreOnDevice(void* planes) const {
  Cuda::Run(ToPlanes<Pack>{{shape, shape.n}, packs, static_cast<float*>(planes), false});
}

template <typename Pack>
static TensorPtr<Pack> TensorBehind(const caffe::SyncedMemory& memory, Shape shape) {
  const auto tensor = boost::dynamic_pointer_cast<Tensor<Pack>>(memory.shadow());
  return tensor && tensor->shape == shape ? tensor : nullptr;
}

template <typename Pack>
TensorPtr<Pack> Tensors<Pack>::Read(caffe::SyncedMemory& memory, const caffe::Blob<float>& blob) {
  const Shape shape = ShapeOf(blob);
  if (auto tensor = TensorBehind<Pack>(memory, shape)) return tensor;
  const auto* planes = static_cast<const float*>(memory.gpu_data());
  const auto copy = boost::make_shared<Tensor<Pack>>(shape);
  Cuda::Run(ToPacks<Pack>{{shape, shape.n}, shape.n, planes, copy->packs});
  return copy;
}

template <typename Pack>
Tensor<Pack>& Tensors<Pack>::Write(caffe::SyncedMemory& memory, const caffe::Blob<float>& blob) {
  auto tensor = TensorBehind<Pack>(memory, ShapeOf(blob));
  if (!tensor) memory.set_shadow(tensor = boost::make_shared<Tensor<Pack>>(ShapeOf(blob)));
  tensor->rectified = false;
  tensor->sums.reset();
  return *tensor;
}

template struct Tensor<FloatPack>;
template struct Tensor<Bf16Pack>;
template struct Tensors<FloatPack>;
template struct Tensors<Bf16Pack>;

}  // namespace lsdgf::gpu
