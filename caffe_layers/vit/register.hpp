#pragma once

namespace lsdgf {

void RegisterVitLayers();

}  // namespace lsdgf
