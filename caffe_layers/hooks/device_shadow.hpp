#pragma once

#include "caffe/syncedmem.hpp"

namespace lsdgf {

/// A blob's contents on the GPU in another layout. Whoever asks for the blob's memory, on either
/// side, has them written out once. As in stock Caffe, a pointer from before a pass is then stale.
struct DeviceShadow : caffe::SyncedMemory::Shadow {
  virtual void StoreOnDevice(void* planes) const = 0;
  void Store(void*) const final { LOG(FATAL) << "A GPU's shadow is stored on the GPU."; }

  /// Whether anyone has asked for this blob's memory before, and so may again.
  bool asked_for = false;
};

inline DeviceShadow* OnDevice(const caffe::shared_ptr<caffe::SyncedMemory::Shadow>& shadow) {
  return dynamic_cast<DeviceShadow*>(shadow.get());
}

}  // namespace lsdgf
