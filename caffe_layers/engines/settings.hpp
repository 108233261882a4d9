// The process-wide choices: which engine, which precision, how many threads.
#pragma once

#include <map>
#include <string>

namespace lsdgf {

/// Empty if the variable is not set.
std::string Environment(const char* name);

/// False if LSDGF_ENGINE=caffe. Read when a layer or an update is made.
bool UseFastEngine();

/// "fp32", "bf16" or "tf32". LSDGF_PRECISION, if set, overrides it.
void SetPrecision(const std::string& name);

/// On the CPU, tf32 is fp32.
enum class Precision { kFp32, kTf32, kBf16 };
Precision ChosenPrecision();

/// Whether bf16 is asked for, and this CPU multiplies it natively.
bool UseBf16();

/// Keeps the calling thread's OpenMP team within the container's CPU quota.
void RespectCpuQuota();

/// For `lsdgf info`.
std::map<std::string, std::string> DescribeEngine();

}  // namespace lsdgf
