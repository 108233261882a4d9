#pragma once

namespace lsdgf {

/// Wraps the creators of the layers that have a fast stand-in.
void RegisterStandIns();

/// Wraps some of them again, for those that also have a fast GPU side. Only in a CUDA build.
void RegisterGpuStandIns();

}  // namespace lsdgf
