#include "engines/settings.hpp"

#include <omp.h>

#include <atomic>
#include <cmath>
#include <dnnl.hpp>
#include <fstream>
#include <utility>

#include "engines/kernels/kernels.hpp"
#include "hooks/checks.hpp"

namespace lsdgf {

static std::atomic<Precision> precision_set = Precision::kFp32;

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

static Precision Named(const std::string& precision, const char* source) {
  LOG_IF(FATAL, precision != "fp32" && precision != "bf16" && precision != "tf32")
      << source << " is '" << precision << "', but must be fp32, bf16 or tf32.";
  return precision == "bf16"   ? Precision::kBf16
         : precision == "tf32" ? Precision::kTf32
                               : Precision::kFp32;
}

static bool CpuHasBf16() {
  const int wanted = dnnl_cpu_isa_avx512_core_bf16;
  return (dnnl_get_effective_cpu_isa() & wanted) == wanted;
}

bool UseFastEngine() {
  const std::string engine = Environment("LSDGF_ENGINE");
  LOG_IF(FATAL, engine != "" && engine != "fast" && engine != "caffe")
      << "LSDGF_ENGINE is '" << engine << "', but must be fast or caffe.";
  return engine != "caffe";
}

void SetPrecision(const std::string& name) { precision_set = Named(name, "The precision"); }

Precision ChosenPrecision() {
  const std::string forced = Environment("LSDGF_PRECISION");
  return forced.empty() ? precision_set.load() : Named(forced, "LSDGF_PRECISION");
}

bool UseBf16() { return ChosenPrecision() == Precision::kBf16 && CpuHasBf16(); }

void RespectCpuQuota() {
  // OpenMP already follows the affinity mask, but not a quota such as `docker run --cpus` sets.
  static thread_local bool done = false;
  if (std::exchange(done, true) || !Environment("OMP_NUM_THREADS").empty()) return;
  double quota, period;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) {
    omp_set_num_threads(std::min<double>(omp_get_max_threads(), std::ceil(quota / period)));
  }
}

std::map<std::string, std::string> DescribeEngine() {
  RespectCpuQuota();
  const dnnl_version_t& version = *dnnl_version();
  return {{"engine", UseFastEngine() ? "fast" : "caffe"},
          {"instructions", kernels::InstructionSet()},
          {"onednn", std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
                         std::to_string(version.patch)},
          {"precision", UseBf16() ? "bf16" : "fp32"},
          {"native_bf16", CpuHasBf16() ? "yes" : "no"},
          {"threads", std::to_string(omp_get_max_threads())}};
}

}  // namespace lsdgf
