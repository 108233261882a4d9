#pragma once

#include "engines/gpu/tensor.hpp"
#include "engines/stand_in.hpp"

namespace lsdgf::gpu {

/// Gives the CPU's stand-in `Fast` a fast GPU side too, for cases that it covers. The plain layer
/// below them both does the others.
template <typename Fast>
class StandIn : public Fast {
 public:
  explicit StandIn(const caffe::LayerParameter& param) : Fast(param) {}
  ~StandIn() override { Buffer::ReleaseIdle(); }

 protected:
  virtual bool CoversOnGpu(const Floats& bottom, const Floats& top) const { return true; }
  virtual void GpuForward(const Floats& bottom, const Floats& top) = 0;
  virtual void GpuBackward(const Floats& top, const Flags& down, const Floats& bottom) = 0;

  void Forward_gpu(const Floats& bottom, const Floats& top) final {
    IsFastOnGpu(bottom, top) ? GpuForward(bottom, top) : Fast::Forward_gpu(bottom, top);
  }

  void Backward_gpu(const Floats& top, const Flags& down, const Floats& bottom) final {
    if (this->blobs_.empty() && std::ranges::none_of(down, std::identity())) return;
    IsFastOnGpu(bottom, top) ? GpuBackward(top, down, bottom)
                             : Fast::Backward_gpu(top, down, bottom);
  }

 private:
  bool IsFastOnGpu(const Floats& bottom, const Floats& top) const {
    return this->IsFast(bottom, top) && CoversOnGpu(bottom, top);
  }
};

}  // namespace lsdgf::gpu
