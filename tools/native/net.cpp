// A net or a solver behind plain C functions, so that any Python can time it through ctypes
// (tools/benchmarks/native.py). A process holds one. A failure prints its cause and ends the
// process.
#include "caffe/net.hpp"

#include <google/protobuf/text_format.h>

#include "caffe/solver.hpp"
#include "caffe/solver_factory.hpp"

namespace {

// Never destroyed, because CUDA may have shut down by the time that statics are.
caffe::Solver<float>* solver;
caffe::Net<float>* net;

template <typename Message>
Message Parse(const char* text) {
  Message message;
  CHECK(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

void Wait() {
#ifndef CPU_ONLY
  if (caffe::Caffe::mode() == caffe::Caffe::GPU) CUDA_CHECK(cudaDeviceSynchronize());
#endif
}

}  // namespace

extern "C" {

/// `solver_text` may be null.
void open_net(const char* net_text, const char* solver_text, int gpu) {
  FLAGS_minloglevel = google::GLOG_ERROR;
  caffe::Caffe::set_mode(gpu ? caffe::Caffe::GPU : caffe::Caffe::CPU);
  const auto definition = Parse<caffe::NetParameter>(net_text);
  if (solver_text) {
    auto options = Parse<caffe::SolverParameter>(solver_text);
    *options.mutable_net_param() = definition;
    solver = caffe::SolverRegistry<float>::CreateSolver(options);
  }
  net = solver ? solver->net().get() : new caffe::Net<float>(definition);
  net->reuse_memory();
}

caffe::Blob<float>* find_blob(const char* name) { return net->blob_by_name(name).get(); }

/// Null after the layer's last.
caffe::Blob<float>* find_parameter(const char* layer, unsigned index) {
  const auto& blobs = net->layer_by_name(layer)->blobs();
  return index < blobs.size() ? blobs[index].get() : nullptr;
}

int axes(const caffe::Blob<float>* blob) { return blob->num_axes(); }
int side(const caffe::Blob<float>* blob, int axis) { return blob->shape(axis); }
float* values(caffe::Blob<float>* blob, int diff) {
  return diff ? blob->mutable_cpu_diff() : blob->mutable_cpu_data();
}

/// These return when the device has finished.
void run(int backward, int times) {
  while (times--) backward ? net->Backward() : void(net->Forward());
  Wait();
}

void step(int times) {
  solver->Step(times);
  Wait();
}
}
