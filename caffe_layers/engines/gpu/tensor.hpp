// How the GPU engine's maps of packs live behind Caffe's blobs. As on the CPU (engines/tensor.hpp),
// what one stand-in writes stays in its layout for the next, until someone else asks for it.
#pragma once

#include <optional>

#include "caffe/blob.hpp"
#include "engines/gpu/bodies/pack.hpp"
#include "engines/gpu/cuda.hpp"
#include "engines/settings.hpp"
#include "hooks/device_shadow.hpp"

namespace lsdgf::gpu {

/// The chosen precision, or fp32 on a GPU that lacks it.
Precision DevicePrecision();

/// Calls work.operator()<Pack>() with the packs of that precision.
void WithPacks(auto work) {
  DevicePrecision() == Precision::kBf16 ? work.template operator()<Bf16Pack>()
                                        : work.template operator()<FloatPack>();
}

/// Each channel's sum over some of the pixels, in each of `count` rows.
struct PartialSums {
  PartialSums(int count, int stride)
      : count(count), stride(stride), rows(sizeof(float) * count * stride) {}
  const int count, stride;
  const Buffer rows;
};

template <typename Pack>
struct Tensor : DeviceShadow {
  explicit Tensor(Shape shape) : shape(shape), packs(sizeof(Pack) * PacksIn<Pack>(shape)) {}
  void StoreOnDevice(void* planes) const override;

  const Shape shape;
  const Buffer packs;
  /// Set by a layer that has done the work of the ReLU after it.
  bool rectified = false;
  /// Left by a ReLU's backward pass, for the bias before it.
  std::optional<PartialSums> sums;
};

template <typename Pack>
using TensorPtr = caffe::shared_ptr<Tensor<Pack>>;

template <typename Pack>
struct Tensors {
  /// The blob's data or diff. Hold the pointer until the work on it has been queued.
  static TensorPtr<Pack> Data(const caffe::Blob<float>& blob) { return Read(*blob.data(), blob); }
  static TensorPtr<Pack> Diff(const caffe::Blob<float>& blob) { return Read(*blob.diff(), blob); }

  /// A tensor to fill, which is now the blob's data or diff. So read the blob first. If a layer
  /// works in place, this may be the very tensor that it reads.
  static Tensor<Pack>& NewData(caffe::Blob<float>& blob) { return Write(*blob.data(), blob); }
  static Tensor<Pack>& NewDiff(caffe::Blob<float>& blob) { return Write(*blob.diff(), blob); }

 private:
  static TensorPtr<Pack> Read(caffe::SyncedMemory& memory, const caffe::Blob<float>& blob);
  static Tensor<Pack>& Write(caffe::SyncedMemory& memory, const caffe::Blob<float>& blob);
};

}  // namespace lsdgf::gpu
