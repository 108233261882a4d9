#include "hooks/gpu.hpp"

#include <dlfcn.h>

#include <boost/preprocessor/repetition.hpp>
#include <filesystem>
#include <tuple>

#include "caffe/common.hpp"

#ifdef CPU_ONLY

namespace lsdgf {

static std::string FindObstacle() {
  return "this build has no CUDA. Put nvcc on PATH and build again.";
}
std::vector<std::string> GpuNames() { return {}; }
std::string CudaVersion() { return ""; }

}  // namespace lsdgf

#else

#include <cudnn_graph.h>

namespace lsdgf {

// NVIDIA's wheels lie beside the `caffe` package; failing that, the system's search path decides.
static void* OpenNvidiaLibrary(const std::string& name,
                               const std::string& folder = "cu" +
                                                           std::to_string(CUDART_VERSION / 1000)) {
  Dl_info self;
  dladdr(reinterpret_cast<void*>(&OpenNvidiaLibrary), &self);
  const auto wheel =
      std::filesystem::path(self.dli_fname).parent_path() / "../nvidia" / folder / "lib" / name;
  return dlopen(std::filesystem::exists(wheel) ? wheel.c_str() : name.c_str(), RTLD_NOW);
}

static void* Cublas() {
  static void* const library = OpenNvidiaLibrary("libcublas.so." AS_STRING(CUBLAS_VER_MAJOR));
  return library;
}

static void* Curand() {
  static void* const library = OpenNvidiaLibrary("libcurand.so." AS_STRING(CURAND_VER_MAJOR));
  return library;
}

static void* Cudnn() {
  static void* const library = OpenNvidiaLibrary("libcudnn.so." AS_STRING(CUDNN_MAJOR), "cudnn");
  return library;
}

static void* Symbol(void* library, const char* name) {
  void* symbol = library ? dlsym(library, name) : nullptr;
  CHECK(symbol) << "NVIDIA's libraries lack " << name << ". Install lsdgf's `gpu` extra.";
  return symbol;
}

static std::string FindObstacle() {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    return std::string("CUDA finds no device (") + cudaGetErrorString(error) + ").";
  }
  return Cublas() && Curand() && Cudnn()
             ? ""
             : "cuBLAS, cuRAND or cuDNN is missing. Install lsdgf's `gpu` extra.";
}

std::vector<std::string> GpuNames() {
  int count = 0;
  if (GpuObstacle().empty()) CUDA_CHECK(cudaGetDeviceCount(&count));
  std::vector<std::string> names;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties;
    CUDA_CHECK(cudaGetDeviceProperties(&properties, device));
    names.push_back(properties.name);
  }
  return names;
}

std::string CudaVersion() {
  return std::to_string(CUDART_VERSION / 1000) + "." + std::to_string(CUDART_VERSION % 1000 / 10);
}

}  // namespace lsdgf

// Every function of NVIDIA's that Caffe and we call, defined as a call into the loaded library.
// The parameter types are read off NVIDIA's own declarations.
namespace {
template <size_t N, typename Result, typename... Parameters>
std::tuple_element_t<N, std::tuple<Parameters...> > ParameterOf(Result (*)(Parameters...));
}  // namespace

#define EACH_PARAMETER(z, n, f) decltype(ParameterOf<n>(f)) a##n
#define FORWARD(library, Status, f, count)                                                         \
  Status f(BOOST_PP_ENUM(count, EACH_PARAMETER, f)) {                                              \
    static const auto real = reinterpret_cast<decltype(&f)>(lsdgf::Symbol(library, AS_STRING(f))); \
    return real(BOOST_PP_ENUM_PARAMS(count, a));                                                   \
  }
#define CUBLAS(f, count) FORWARD(lsdgf::Cublas(), cublasStatus_t, f, count)
#define CURAND(f, count) FORWARD(lsdgf::Curand(), curandStatus_t, f, count)
#define CUDNN(f, count) FORWARD(lsdgf::Cudnn(), cudnnStatus_t, f, count)

CUBLAS(cublasCreate, 1)
CUBLAS(cublasDestroy, 1)
CUBLAS(cublasGetStream, 2)
CUBLAS(cublasSetStream, 2)
CUBLAS(cublasSasum, 5)
CUBLAS(cublasDasum, 5)
CUBLAS(cublasSaxpy, 7)
CUBLAS(cublasDaxpy, 7)
CUBLAS(cublasScopy, 6)
CUBLAS(cublasDcopy, 6)
CUBLAS(cublasSdot, 7)
CUBLAS(cublasDdot, 7)
CUBLAS(cublasSgemm, 14)
CUBLAS(cublasDgemm, 14)
CUBLAS(cublasSgemmStridedBatched, 18)
CUBLAS(cublasSetMathMode, 2)
CUBLAS(cublasSgemv, 12)
CUBLAS(cublasDgemv, 12)
CUBLAS(cublasSscal, 5)
CUBLAS(cublasDscal, 5)
CURAND(curandCreateGenerator, 2)
CURAND(curandDestroyGenerator, 1)
CURAND(curandGenerate, 3)
CURAND(curandGenerateNormal, 5)
CURAND(curandGenerateNormalDouble, 5)
CURAND(curandGenerateUniform, 3)
CURAND(curandGenerateUniformDouble, 3)
CURAND(curandSetGeneratorOffset, 2)
CURAND(curandSetPseudoRandomGeneratorSeed, 2)
CUDNN(cudnnCreate, 1)
CUDNN(cudnnBackendCreateDescriptor, 2)
CUDNN(cudnnBackendDestroyDescriptor, 1)
CUDNN(cudnnBackendSetAttribute, 5)
CUDNN(cudnnBackendGetAttribute, 6)
CUDNN(cudnnBackendFinalize, 1)
CUDNN(cudnnBackendExecute, 3)
FORWARD(lsdgf::Cudnn(), size_t, cudnnGetVersion, 0)
FORWARD(lsdgf::Cudnn(), const char*, cudnnGetErrorString, 1)
FORWARD(lsdgf::Cudnn(), void, cudnnGetLastErrorString, 2)

#endif

const std::string& lsdgf::GpuObstacle() {
  static const std::string obstacle = FindObstacle();
  return obstacle;
}

void lsdgf::RequireGpu() {
  LOG_IF(FATAL, !GpuObstacle().empty()) << "No usable GPU: " << GpuObstacle();
}
