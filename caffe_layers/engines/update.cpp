#include "engines/update.hpp"

#include "engines/gpu/bodies/update.hpp"
#include "engines/gpu/cuda.hpp"
#include "engines/kernels/kernels.hpp"
#include "engines/settings.hpp"

namespace lsdgf {

bool FusedUpdate(caffe::SGDSolver<float>* solver, float rate) {
  const caffe::SolverParameter& options = solver->param();
  const bool adam = typeid(*solver) == typeid(caffe::AdamSolver<float>);
  if ((!adam && typeid(*solver) != typeid(caffe::SGDSolver<float>)) || !UseFastEngine() ||
      options.regularization_type() != "L2") {
    return false;
  }
  if (adam) {
    const int step = solver->iter() + 1;
    rate *= std::sqrt(1 - std::pow(options.momentum2(), step)) /
            (1 - std::pow(options.momentum(), step));
  }
  const bool on_gpu = caffe::Caffe::mode() == caffe::Caffe::GPU;
  const auto values = [&](caffe::SyncedMemory& memory) {
    return static_cast<float*>(on_gpu ? memory.mutable_gpu_data() : memory.mutable_cpu_data());
  };
  const caffe::Net<float>& net = *solver->net();
  const auto& parameters = net.learnable_params();
  for (size_t i = 0; i < parameters.size(); ++i) {
    const kernels::Update update{.count = size_t(parameters[i]->count()),
                                 .weights = values(*parameters[i]->data()),
                                 .diff = values(*parameters[i]->diff()),
                                 .velocity = values(*solver->history()[i]->data()),
                                 .diff_scale = 1.0f / options.iter_size(),
                                 .decay = options.weight_decay() * net.params_weight_decay()[i],
                                 .momentum = options.momentum(),
                                 .rate = rate * net.params_lr()[i]};
    float* squares = adam ? values(*solver->history()[parameters.size() + i]->data()) : nullptr;
    if (on_gpu) {
#ifndef CPU_ONLY
      gpu::Cuda::Run(gpu::TakeStep{update, squares, options.momentum2(), options.delta()});
#endif
    } else if (adam) {
      kernels::AdamStep(update, squares, options.momentum2(), options.delta());
    } else {
      kernels::SgdStep(update);
    }
  }
  return true;
}

}  // namespace lsdgf
