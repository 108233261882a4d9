// The Python face of the native cues: checks shapes, allocates results and releases the GIL.
// python/lsdgf/_native.pyi documents it.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <vector>

#include "matching.hpp"
#include "normals.hpp"
#include "pair_features.hpp"
#include "perceptron.hpp"
#include "region_graph.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace lsdgf {
namespace {

template <typename Shape>
using Input = nb::ndarray<const float, Shape, nb::c_contig, nb::device::cpu>;
using Plane = Input<nb::ndim<2>>;

void Require(bool condition, const char* message) {
  if (!condition) throw nb::value_error(message);
}

void RequireOneSize(const Plane& a, const Plane& b) {
  Require(a.shape(0) == b.shape(0) && a.shape(1) == b.shape(1), "the planes differ in size");
  Require(a.size() > 0 && a.size() <= std::numeric_limits<int32_t>::max() / 4,
          "the planes are empty or too large");
}

// A new array, which `fill` writes while other Python threads run.
template <typename T>
nb::ndarray<nb::numpy, T> Compute(std::initializer_list<size_t> shape, auto fill) {
  size_t size = 1;
  for (const size_t extent : shape) size *= extent;
  auto values = std::make_unique_for_overwrite<T[]>(size);
  {
    nb::gil_scoped_release released;
    fill(values.get());
  }
  nb::capsule owner(values.get(), [](void* data) noexcept { delete[] static_cast<T*>(data); });
  return {values.release(), shape, owner};
}

auto Normals(Plane inverse_depth, Plane weights, std::array<double, 4> camera, int radius,
             int step) {
  RequireOneSize(inverse_depth, weights);
  Require(radius > 0 && radius < 1000 && step > 0 && step < 1000, "radius or step out of range");
  const size_t height = weights.shape(0), width = weights.shape(1);
  return Compute<float>({3, (height + step - 1) / step, (width + step - 1) / step},
                        [&](float* normals) {
                          const auto [fx, fy, cx, cy] = camera;
                          FitNormals(inverse_depth.data(), weights.data(), height, width,
                                     {fx, fy, cx, cy}, radius, step, normals);
                        });
}

auto Scores(Plane features, Input<nb::shape<-1, kHidden>> first,
            Input<nb::shape<kHidden + 1, kHidden>> second,
            Input<nb::shape<kHidden + 1, 1>> output) {
  Require(first.shape(0) == features.shape(1) + 1, "the first layer does not fit the features");
  const Perceptron net{int(features.shape(1)), first.data(), second.data(), output.data()};
  return Compute<float>({features.shape(0)}, [&](float* scores) {
    Score(net, features.data(), features.shape(0), scores);
  });
}

void Construct(RegionGraph* graph, Plane relief, std::array<Plane, kPlanes> planes) {
  std::array<const float*, kPlanes> data;
  for (int i = 0; i < kPlanes; ++i) {
    RequireOneSize(relief, planes[i]);
    data[i] = planes[i].data();
  }
  nb::gil_scoped_release released;
  new (graph) RegionGraph(relief.data(), data, relief.shape(0), relief.shape(1));
}

auto Pairs(const RegionGraph& graph) {
  return Compute<int32_t>({graph.borders().size(), 2}, [&](int32_t* pairs) {
    for (const Border& border : graph.borders()) {
      *pairs++ = border.first;
      *pairs++ = border.second;
    }
  });
}

auto Areas(const RegionGraph& graph) {
  return Compute<float>({graph.regions().size()}, [&](float* areas) {
    std::ranges::transform(graph.regions(), areas, &Region::area);
  });
}

auto Features(const RegionGraph& graph) {
  return Compute<float>({graph.borders().size(), kPairFeatures},
                        [&](float* features) { DescribeBorders(graph, features); });
}

auto Ids(const RegionGraph& graph) {
  return Compute<int32_t>({size_t(graph.height()), size_t(graph.width())},
                          [&](int32_t* ids) { graph.Paint(ids); });
}

void Merge(RegionGraph& graph, Input<nb::ndim<1>> array, int most) {
  const std::span costs(array.data(), array.size());
  Require(costs.size() == graph.borders().size(), "there must be one cost for each border");
  Require(std::ranges::none_of(costs, [](float cost) { return std::isnan(cost); }),
          "a cost is NaN");
  Require(most > 0, "most must be positive");
  nb::gil_scoped_release released;
  graph.Merge(costs, most);
}

using IdList = nb::ndarray<const uint16_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using OverlapTable = nb::ndarray<const int32_t, nb::shape<-1, 4>, nb::c_contig, nb::device::cpu>;

auto Match(const std::vector<std::pair<IdList, OverlapTable>>& frames, size_t regions,
           double threshold, bool groups) {
  static_assert(sizeof(Overlap) == 4 * sizeof(int32_t));
  Require(regions > 0 && regions <= 65536, "the number of regions is out of range");
  std::vector<Passed> passed;
  for (const auto& [ids, table] : frames) {
    Require(ids.size() > 0, "a frame has no ids");
    const std::span overlaps(reinterpret_cast<const Overlap*>(table.data()), table.shape(0));
    for (const Overlap& overlap : overlaps) {
      Require(size_t(overlap.near) < ids.size() && size_t(overlap.far) < regions,
              "an overlap names a region that does not exist");
    }
    Require(std::ranges::is_sorted(overlaps, {}, &Overlap::far), "the overlaps are not sorted");
    passed.push_back({{ids.data(), ids.size()}, overlaps});
  }
  return Compute<uint16_t>(
      {regions}, [&](uint16_t* ids) { MatchRegions(passed, threshold, groups, {ids, regions}); });
}

}  // namespace
}  // namespace lsdgf

NB_MODULE(_native, module) {
  using namespace lsdgf;
  module.attr("HIDDEN") = kHidden;
  module.def("fit_normals", Normals, "inverse_depth"_a, "weights"_a, "camera"_a, "radius"_a,
             "step"_a);
  module.def("perceptron", Scores, "features"_a, "first"_a, "second"_a, "output"_a);
  module.def("match_step", Match, "passed"_a, "regions"_a, "threshold"_a, "groups"_a);
  nb::class_<RegionGraph>(module, "RegionGraph")
      .def("__init__", Construct, "relief"_a, "planes"_a)
      .def("__len__", [](const RegionGraph& graph) { return graph.regions().size(); })
      .def("pairs", Pairs)
      .def("areas", Areas)
      .def("features", Features)
      .def("ids", Ids)
      .def("merge", Merge, "costs"_a, "most"_a);
}
