#pragma once

namespace lsdgf {

void RegisterStd2pLayers();

}  // namespace lsdgf
