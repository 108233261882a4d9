// cuDNN's graph API, in which everything is a descriptor with attributes.
#pragma once

#include <cudnn_graph.h>

#include <memory>
#include <vector>

#include "hooks/checks.hpp"

namespace lsdgf::gpu {

inline void CheckCudnn(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  char detail[512] = "";
  cudnnGetLastErrorString(detail, sizeof detail);
  LOG(FATAL) << "cuDNN failed with "
             << (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED
                     ? "out of memory"
                     : cudnnGetErrorString(status))
             << ". " << detail;
}

/// Copies share one descriptor, which keeps alive those that it names.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) : shared_(std::make_shared<Shared>()) {
    CheckCudnn(cudnnBackendCreateDescriptor(type, &shared_->raw));
  }

  cudnnBackendDescriptor_t raw() const { return shared_->raw; }

  template <typename T>
  Descriptor& Set(cudnnBackendAttributeName_t name, std::initializer_list<T> values) {
    CheckCudnn(cudnnBackendSetAttribute(raw(), name, TypeOf(T{}), values.size(), values.begin()));
    return *this;
  }

  Descriptor& Set(cudnnBackendAttributeName_t name, const Descriptor& part) {
    const cudnnBackendDescriptor_t raw_part = part.raw();
    CheckCudnn(cudnnBackendSetAttribute(raw(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &raw_part));
    shared_->parts.push_back(part);
    return *this;
  }

  /// False if cuDNN cannot do what is described.
  bool TryToFinish() { return cudnnBackendFinalize(raw()) == CUDNN_STATUS_SUCCESS; }

  Descriptor Finish() {
    CheckCudnn(cudnnBackendFinalize(raw()));
    return *this;
  }

  template <typename T>
  std::vector<T> Get(cudnnBackendAttributeName_t name, int64_t most) const {
    std::vector<T> values(most);
    values.resize(Fill(name, TypeOf(T{}), most, values.data()));
    return values;
  }

  /// Up to `most` descriptors of `type`.
  std::vector<Descriptor> Get(cudnnBackendAttributeName_t name, int64_t most,
                              cudnnBackendDescriptorType_t type) const {
    std::vector<Descriptor> parts;
    std::vector<cudnnBackendDescriptor_t> raws;
    for (int i = 0; i < most; ++i) {
      raws.push_back(parts.emplace_back(type).raw());
      parts.back().shared_->parts.push_back(*this);
    }
    parts.erase(parts.begin() + Fill(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, raws.data()),
                parts.end());
    return parts;
  }

  /// How many descriptors an attribute has.
  int64_t Count(cudnnBackendAttributeName_t name) const {
    int64_t count = 0;
    CheckCudnn(
        cudnnBackendGetAttribute(raw(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, nullptr));
    return count;
  }

 private:
  int64_t Fill(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t most,
               void* values) const {
    int64_t count = 0;
    if (most) CheckCudnn(cudnnBackendGetAttribute(raw(), name, type, most, &count, values));
    return std::min(count, most);
  }

  static auto TypeOf(int64_t) { return CUDNN_TYPE_INT64; }
  static auto TypeOf(float) { return CUDNN_TYPE_FLOAT; }
  static auto TypeOf(void*) { return CUDNN_TYPE_VOID_PTR; }
  static auto TypeOf(cudnnHandle_t) { return CUDNN_TYPE_HANDLE; }
  static auto TypeOf(cudnnDataType_t) { return CUDNN_TYPE_DATA_TYPE; }
  static auto TypeOf(cudnnConvolutionMode_t) { return CUDNN_TYPE_CONVOLUTION_MODE; }
  static auto TypeOf(cudnnBackendHeurMode_t) { return CUDNN_TYPE_HEUR_MODE; }
  static auto TypeOf(cudnnBackendNumericalNote_t) { return CUDNN_TYPE_NUMERICAL_NOTE; }

  struct Shared {
    ~Shared() {
      if (raw) cudnnBackendDestroyDescriptor(raw);
    }
    cudnnBackendDescriptor_t raw = nullptr;
    std::vector<Descriptor> parts;
  };
  std::shared_ptr<Shared> shared_;
};

}  // namespace lsdgf::gpu
