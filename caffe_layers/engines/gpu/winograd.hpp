// 3×3 convolution in true float, at stride 1 and any dilation. It has about a quarter of a direct
// convolution's products, and without tensor cores those are what takes the time.
#pragma once

#include <algorithm>
#include <vector>

#include "engines/gpu/bodies/winograd.hpp"
#include "engines/gpu/cuda.hpp"
#include "engines/kernels/tiling.hpp"
#include "engines/kernels/toom_cook.hpp"

namespace lsdgf::gpu {

/// On maps of FloatPacks.
template <typename Device>
class Winograd {
 public:
  explicit Winograd(const kernels::Convolution3x3& conv) : Winograd(conv, OneSample(conv)) {}

  void Convolve(const float* x, const float* weights, const float* bias, bool relu,
                float* y) const {
    const Filters filters = FiltersOf();
    const Buffer filter_points(Bytes(filters)), x_points(Bytes(Inputs())),
        y_points(Bytes(Outputs()));
    Device::Run(FiltersToPoints{filters, weights, conv_.transposed, filter_points});
    Device::Run(MapToPoints<kTileInputs>{Inputs(), x, x_points});
    Device::Multiply({kPoints, conv_.in.n * tiles_, Filled(conv_.out).channels,
                      Filled(conv_.in).channels, x_points, false, filter_points, !conv_.transposed,
                      y_points});
    Device::Run(PointsToMap{Outputs(), y_points, conv_.out.channels, bias, relu, y});
  }

  /// The convolution is not transposed.
  void AddWeightGradient(const float* x, const float* dy, float* weight_diff) const {
    const Filters filters = FiltersOf();
    // Few filters make too few blocks to fill a GPU, so each sample then gets products of its own.
    const int parts = filters.threads() <= 256 * 256 ? conv_.in.n : 1;
    const Buffer filter_points(parts * Bytes(filters)), x_points(Bytes(Inputs())),
        y_points(Bytes(Outputs()));
    Device::Run(MapToPoints<kTileInputs>{Inputs(), x, x_points});
    Device::Run(MapToPoints<kTileOutputs>{Outputs(), dy, y_points});
    Device::Multiply({kPoints * parts, filters.filled_outputs, filters.filled_inputs,
                      conv_.in.n / parts * tiles_, y_points, true, x_points, false, filter_points});
    Device::Run(PointsToFilters{filters, filter_points, parts, weight_diff});
  }

 private:
  using Buffer = typename Device::Buffer;

  Winograd(const kernels::Convolution3x3& conv, const kernels::Tiling& tiling)
      : conv_(conv),
        tiles_(tiling.count()),
        input_slots_(Upload<kTileInputs>(tiling, &kernels::AxisTile::in)),
        output_slots_(Upload<kTileOutputs>(tiling, &kernels::AxisTile::out)) {}

  static kernels::Tiling OneSample(kernels::Convolution3x3 conv) {
    conv.in.n = 1;
    return {conv, kTileOutputs};
  }

  template <int kSize>
  static Buffer Upload(const kernels::Tiling& tiling, auto side) {
    std::vector<Slots<kSize>> slots(tiling.count());
    for (int tile = 0; tile < tiling.count(); ++tile) {
      std::ranges::copy(tiling.Rows(tile).*side, slots[tile].rows);
      std::ranges::copy(tiling.Columns(tile).*side, slots[tile].columns);
    }
    return Buffer(slots.size() * sizeof slots[0], slots.data());
  }

  template <int kSize>
  static Transform<kSize> TransformOf(const kernels::PointMatrix<kTileInputs, kSize>& matrix) {
    return Bits<Transform<kSize>>(matrix);
  }

  static Shape Filled(Shape shape) { return gpu::Filled<FloatPack>(shape); }

  static size_t Bytes(const auto& things) { return things.threads() * kPoints * sizeof(float); }

  TiledMap<kTileInputs> Inputs() const {
    return {TransformOf(kernels::kInputMatrix<kTileOutputs>), Filled(conv_.in), tiles_,
            input_slots_};
  }
  TiledMap<kTileOutputs> Outputs() const {
    return {TransformOf(kernels::kOutputMatrix<kTileOutputs>), Filled(conv_.out), tiles_,
            output_slots_};
  }
  Filters FiltersOf() const {
    const Shape out = conv_.transposed ? conv_.in : conv_.out,
                in = conv_.transposed ? conv_.out : conv_.in;
    return {TransformOf(kernels::kFilterMatrix<kTileOutputs>), out.channels, in.channels,
            Filled(out).channels, Filled(in).channels};
  }

  const kernels::Convolution3x3 conv_;
  const int tiles_;
  const Buffer input_slots_, output_slots_;
};

}  // namespace lsdgf::gpu
