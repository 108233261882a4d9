// Our layers join Caffe's registry when libcaffe loads. The linker puts this file after the stock
// layers, which have therefore registered already; some of their creators are wrapped here.
#include "engines/register.hpp"

#include "lsdgf/register.hpp"
#include "std2p/register.hpp"
#include "vit/register.hpp"

namespace {

const struct Registration {
  Registration() {
    lsdgf::RegisterLsdgfLayers();
    lsdgf::RegisterStd2pLayers();
    lsdgf::RegisterVitLayers();
    lsdgf::RegisterStandIns();
#ifndef CPU_ONLY
    lsdgf::RegisterGpuStandIns();
#endif
  }
} registration;

}  // namespace
