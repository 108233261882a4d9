#include "engines/tensor.hpp"

#include <boost/make_shared.hpp>

namespace lsdgf {

void Tensor::Store(void* host) const {
  kernels::ToPlanes(shape, data(), static_cast<float*>(host));
}

Shape ShapeOf(const caffe::Blob<float>& blob) {
  return {blob.num(), blob.height(), blob.width(), blob.channels()};
}

// A shadow of another shape is one that a Reshape layer or `blob.reshape` has reinterpreted.
TensorPtr ShadowOf(const caffe::SyncedMemory& memory, Shape shape) {
  const TensorPtr tensor = boost::dynamic_pointer_cast<Tensor>(memory.shadow());
  return tensor && tensor->shape == shape ? tensor : nullptr;
}

static TensorPtr Read(caffe::SyncedMemory& memory, Shape shape) {
  if (TensorPtr tensor = ShadowOf(memory, shape)) return tensor;
  const TensorPtr copy = boost::make_shared<Tensor>(shape);
  kernels::ToChannelsLast(shape, static_cast<const float*>(memory.cpu_data()), copy->data());
  return copy;
}

TensorPtr ReadData(const caffe::Blob<float>& blob) { return Read(*blob.data(), ShapeOf(blob)); }
TensorPtr ReadDiff(const caffe::Blob<float>& blob) { return Read(*blob.diff(), ShapeOf(blob)); }

Writing::Writing(caffe::SyncedMemory& memory, Shape shape)
    : memory_(memory), tensor_(ShadowOf(memory, shape)) {
  if (!tensor_) tensor_ = boost::make_shared<Tensor>(shape);
  tensor_->rectified = false;
}

}  // namespace lsdgf
