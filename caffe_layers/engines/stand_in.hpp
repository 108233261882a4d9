#pragma once

#include <algorithm>

#include "common/device.hpp"
#include "engines/settings.hpp"
#include "engines/tensor.hpp"

namespace lsdgf {

using Floats = Blobs<float>;
using Flags = std::vector<bool>;

/// A layer that can do the work of the in-place ReLU after it. The pass says when it may.
struct FusesRelu {
  virtual ~FusesRelu() = default;
  bool fuse_relu = false;
};

/// A fast CPU version of the layer `Plain`, which still does the set-up, and every case
/// that the stand-in does not cover. Which of the two runs depends on options and shapes
/// alone, never on who has looked at a blob.
template <typename Plain>
class StandIn : public Plain {
 public:
  explicit StandIn(const caffe::LayerParameter& param) : Plain(param) {}
  ~StandIn() override { Buffer::ReleaseIdle(); }

 protected:
  /// Asked only when the first bottom and the first top are not empty, and that bottom is 4-D.
  virtual bool Covers(const Floats& bottom, const Floats& top) const { return true; }
  virtual void FastForward(const Floats& bottom, const Floats& top) = 0;
  virtual void FastBackward(const Floats& top, const Flags& down, const Floats& bottom) = 0;

  void Forward_cpu(const Floats& bottom, const Floats& top) final {
    RespectCpuQuota();
    IsFast(bottom, top) ? FastForward(bottom, top) : Plain::Forward_cpu(bottom, top);
  }

  void Backward_cpu(const Floats& top, const Flags& down, const Floats& bottom) final {
    if (this->blobs_.empty() && std::ranges::none_of(down, std::identity())) return;
    IsFast(bottom, top) ? FastBackward(top, down, bottom) : Plain::Backward_cpu(top, down, bottom);
  }

  bool IsFast(const Floats& bottom, const Floats& top) const {
    return bottom[0]->num_axes() == 4 && bottom[0]->count() && top[0]->count() &&
           Covers(bottom, top);
  }
};

}  // namespace lsdgf
