// How the engine's channels-last maps live behind Caffe's blobs.
//
// What a stand-in writes stays in a Tensor, as the blob's shadow, and the next stand-in reads it
// there. When anyone else asks for the blob's memory (a stock layer, or Python through `.data`),
// the shadow is written out in Caffe's layout. From then on that memory is the only copy: it is
// filled on every pass and read afresh on every pass, so a held pointer or view stays live.
#pragma once

#include "caffe/blob.hpp"
#include "engines/buffer.hpp"
#include "engines/kernels/kernels.hpp"

namespace lsdgf {

using kernels::Shape;

struct Tensor : caffe::SyncedMemory::Shadow {
  explicit Tensor(Shape shape) : shape(shape), buffer(shape.count() * sizeof(float)) {}
  float* data() const { return buffer.data(); }
  void Store(void* host) const override;

  const Shape shape;
  const Buffer buffer;
  /// Set by a layer that has done the work of the ReLU after it.
  bool rectified = false;
};

using TensorPtr = caffe::shared_ptr<Tensor>;

Shape ShapeOf(const caffe::Blob<float>& blob);

/// The memory's contents if they already lie channels last; null if they are in Caffe's layout.
TensorPtr ShadowOf(const caffe::SyncedMemory& memory, Shape shape);

/// The blob's data or diff, channels last.
TensorPtr ReadData(const caffe::Blob<float>& blob);
TensorPtr ReadDiff(const caffe::Blob<float>& blob);

/// A tensor to fill, which becomes the blob's data or diff when this goes out of scope. If a layer
/// works in place, it may be the very tensor that the layer reads.
class Writing {
 public:
  Writing(caffe::SyncedMemory& memory, Shape shape);
  Writing(const Writing&) = delete;
  ~Writing() { memory_.set_shadow(tensor_); }
  Tensor* operator->() const { return tensor_.get(); }

 private:
  caffe::SyncedMemory& memory_;
  TensorPtr tensor_;
};

inline Writing WriteData(caffe::Blob<float>& blob) { return {*blob.data(), ShapeOf(blob)}; }
inline Writing WriteDiff(caffe::Blob<float>& blob) { return {*blob.diff(), ShapeOf(blob)}; }

}  // namespace lsdgf
