// Which of cuDNN's algorithms won for a shape, kept in the user's cache. Timing may pick another
// the next time, and each rounds in its own way, so this is what makes one run repeat another.
#pragma once

#include <cudnn_graph.h>

#include <filesystem>
#include <string>
#include <vector>

#include "caffe/common.hpp"
#include "engines/settings.hpp"

namespace lsdgf::gpu {

/// A choice is a symbolic link to the algorithm's number. Making one is atomic and fails if it
/// exists, so processes that choose at the same time all end up with the first one's.
class Choice {
 public:
  explicit Choice(const std::vector<int>& shape) {
    for (int number : shape) name_ += (name_.empty() ? "" : "-") + std::to_string(number);
  }

  const std::string& name() const { return name_; }

  /// SIZE_MAX if there is none.
  size_t Recall() const {
    std::error_code missing;
    const auto target = std::filesystem::read_symlink(Folder() / name_, missing);
    return missing ? SIZE_MAX : std::strtoul(target.c_str(), nullptr, 10);
  }

  /// Where the cache cannot be written, each process keeps its own choice.
  void Offer(size_t algorithm) const {
    std::error_code ignored;
    std::filesystem::create_directories(Folder(), ignored);
    std::filesystem::create_symlink(std::to_string(algorithm), Folder() / name_, ignored);
  }

 private:
  static std::filesystem::path Folder() {
    int device;
    CUDA_CHECK(cudaGetDevice(&device));
    const std::filesystem::path chosen = Environment("XDG_CACHE_HOME"), home = Environment("HOME");
    return (chosen.empty() ? home / ".cache" : chosen) / "lsdgf" /
           ("cudnn-" + std::to_string(cudnnGetVersion())) / Names().at(device);
  }

  static const std::vector<std::string>& Names() {
    static const std::vector<std::string> names = GpuNames();
    return names;
  }

  std::string name_;
};

}  // namespace lsdgf::gpu
