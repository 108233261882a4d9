#include "hooks/pass.hpp"

#include <algorithm>
#include <boost/make_shared.hpp>
#include <utility>

#include "engines/stand_in.hpp"
#include "hooks/device_shadow.hpp"
#include "hooks/solving.hpp"

namespace lsdgf {

namespace {

// What a freed blob holds, so that reading it is an error and not a page of zeros.
struct Freed : caffe::SyncedMemory::Shadow {
  void Store(void*) const override {
    LOG(FATAL) << "This blob was freed after its last use, because the net reuses memory. Now that "
                  "it was asked for, the next pass keeps it.";
  }
};

// Only the engine's own layout is freed: anyone may hold a pointer into host memory.
void Free(caffe::SyncedMemory& memory) {
  const DeviceShadow* on_device = OnDevice(memory.shadow());
  if (on_device ? !on_device->asked_for : dynamic_cast<Tensor*>(memory.shadow().get()) != nullptr) {
    memory.set_shadow(boost::make_shared<Freed>());
  }
}

void Revive(caffe::SyncedMemory& memory) {
  if (dynamic_cast<Freed*>(memory.shadow().get())) memory.set_shadow(nullptr);
}

bool IsPython(const auto& layer) { return layer.layer_param().type() == "Python"; }

template <typename Dtype>
bool AnySharesData(const std::vector<caffe::Blob<Dtype>*>& blobs, const caffe::Blob<Dtype>& blob) {
  return std::ranges::any_of(blobs,
                             [&](auto* b) { return b->count() && b->data() == blob.data(); });
}

template <typename Dtype>
bool AnySharesDiff(const std::vector<caffe::Blob<Dtype>*>& blobs, const caffe::Blob<Dtype>& blob) {
  return std::ranges::any_of(blobs,
                             [&](auto* b) { return b->count() && b->diff() == blob.diff(); });
}

// Frozen layers at the start of a training net take no part in its backward pass.
template <typename Dtype>
bool IsReadBackward(const caffe::Net<Dtype>& net, const caffe::Blob<Dtype>& blob) {
  for (size_t i = 0; net.phase() == caffe::TRAIN && i < net.layers().size(); ++i) {
    if (!net.layer_need_backward()[i]) continue;
    if (AnySharesData(net.bottom_vecs()[i], blob) || AnySharesData(net.top_vecs()[i], blob)) {
      return true;
    }
  }
  return false;
}

}  // namespace

template <typename Dtype>
Pass<Dtype>::Pass(const caffe::Net<Dtype>& net, bool reuse_memory, bool watched)
    : net_(net),
      reuse_memory_(reuse_memory && !watched),
      watched_(watched),
      may_release_lock_(reuse_memory || SolverPosition::Current()) {
  const auto keep = [&](const auto& blobs) {
    kept_.insert(kept_.end(), blobs.begin(), blobs.end());
  };
  keep(net.input_blobs());
  keep(net.output_blobs());
  for (size_t i = 0; i < net.layers().size(); ++i) {
    if (!IsPython(*net.layers()[i])) continue;
    keep(net.bottom_vecs()[i]);
    keep(net.top_vecs()[i]);
    may_release_lock_ = true;
  }
}

template <typename Dtype>
void Pass<Dtype>::HoldLock(bool hold) {
  if (hold && released_lock_) {
    InterpreterLock::reacquire(std::exchange(released_lock_, nullptr));
  } else if (!hold && !released_lock_ && InterpreterLock::release) {
    released_lock_ = InterpreterLock::release();
  }
}

template <typename Dtype>
caffe::Layer<Dtype>& Pass<Dtype>::Enter(int layer) {
  caffe::Layer<Dtype>& entered = *net_.layers()[layer];
  HoldLock(watched_ || !may_release_lock_ || IsPython(entered));
  return entered;
}

template <typename Dtype>
bool Pass<Dtype>::IsRectifiedByNext(int layer) const {
  const auto& tops = net_.top_vecs()[layer];
  const caffe::LayerParameter& next = net_.layers()[layer + 1]->layer_param();
  return next.type() == "ReLU" && next.relu_param().negative_slope() == 0 &&
         net_.bottom_vecs()[layer + 1] == tops && net_.top_vecs()[layer + 1] == tops &&
         !net_.layers()[layer]->loss(0);
}

template <typename Dtype>
bool Pass<Dtype>::IsReadAfter(int layer, const caffe::Blob<Dtype>& blob) const {
  const auto& bottoms = net_.bottom_vecs();
  return AnySharesData(kept_, blob) ||
         std::any_of(bottoms.begin() + layer + 1, bottoms.end(),
                     [&](auto& later) { return AnySharesData(later, blob); });
}

template <typename Dtype>
Dtype Pass<Dtype>::Forward(int layer, int last) {
  caffe::Layer<Dtype>& entered = Enter(layer);
  const auto &bottoms = net_.bottom_vecs()[layer], &tops = net_.top_vecs()[layer];
  if (auto* fusing = dynamic_cast<FusesRelu*>(&entered)) {
    fusing->fuse_relu = !watched_ && layer < last && IsRectifiedByNext(layer);
  }
  for (auto* top : tops) {
    if (top->count() && !AnySharesData(bottoms, *top)) Revive(*top->data());
  }
  const Dtype loss = entered.Forward(bottoms, tops);
  if (reuse_memory_) {
    for (auto* bottom : bottoms) {
      if (!bottom->count() || IsReadAfter(layer, *bottom) || IsReadBackward(net_, *bottom))
        continue;
      Free(*bottom->data());
    }
  }
  return loss;
}

template <typename Dtype>
void Pass<Dtype>::Backward(int layer) {
  caffe::Layer<Dtype>& entered = Enter(layer);
  const auto &bottoms = net_.bottom_vecs()[layer], &tops = net_.top_vecs()[layer];
  for (auto* bottom : bottoms) {
    if (bottom->count() && !AnySharesDiff(tops, *bottom)) Revive(*bottom->diff());
  }
  entered.Backward(tops, net_.bottom_need_backward()[layer], bottoms);
  if (!reuse_memory_) return;
  for (auto* top : tops) {
    if (!top->count()) continue;
    if (!AnySharesData(bottoms, *top) && !AnySharesData(kept_, *top)) Free(*top->data());
    if (!AnySharesDiff(bottoms, *top) && !AnySharesDiff(kept_, *top)) Free(*top->diff());
  }
}

template class Pass<float>;
template class Pass<double>;

}  // namespace lsdgf
