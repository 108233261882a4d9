#include "matching.hpp"

#include <algorithm>
#include <vector>

namespace lsdgf {
namespace {

// Pixels, counted in the farther frame and in the nearer.
struct Area {
  double far = 0, near = 0;

  void Add(const Area& other) { far += other.far, near += other.near; }
};

Area AreaOf(const Overlap& overlap) {
  return {double(overlap.pixels[0]), double(overlap.pixels[1])};
}

double SmallerIou(const Area& shared, const Area& first, const Area& second) {
  return std::min(shared.far / std::max(first.far + second.far - shared.far, 1.0),
                  shared.near / std::max(first.near + second.near - shared.near, 1.0));
}

// The best offer that a region has had.
struct Match {
  double score;
  uint16_t id = 0;

  void Offer(uint16_t new_id, double new_score) {
    if (new_id != 0 && new_score > score) *this = {new_score, new_id};
  }
};

// The next frame's regions, seen from one frame that the walk has passed.
class Comparison {
 public:
  Comparison(const Passed& passed, size_t regions)
      : passed_(passed),
        id_areas_(size_t{std::ranges::max(passed.ids)} + 1),
        region_areas_(regions),
        covering_(regions) {
    for (const Overlap& overlap : passed.overlaps) {
      id_areas_[Id(overlap)].Add(AreaOf(overlap));
      region_areas_[overlap.far].Add(AreaOf(overlap));
    }
  }

  // Tests each region alone, and notes the id that covers most of it.
  void OfferAlone(std::span<Match> matches) {
    std::vector<Area> shared(id_areas_.size());
    for (auto first = passed_.overlaps.begin(); first != passed_.overlaps.end();) {
      const int region = first->far;
      auto last = first;
      for (; last != passed_.overlaps.end() && last->far == region; ++last) {
        shared[Id(*last)].Add(AreaOf(*last));
      }
      for (; first != last; ++first) {
        const uint16_t id = Id(*first);
        Area& both = shared[id];
        if (region != 0 && both.far > 0) {
          matches[region].Offer(id, SmallerIou(both, id_areas_[id], region_areas_[region]));
          if (2 * both.far > region_areas_[region].far) covering_[region] = id;
        }
        both = {};
      }
    }
  }

  // Tests each id's group: the regions that matched it `alone`, and the others that it covers.
  void OfferGroups(std::span<const Match> alone, std::span<Match> matches) const {
    std::vector<uint16_t> group = covering_;
    std::vector<Area> shared(id_areas_.size()), group_areas(id_areas_.size());
    for (size_t region = 0; region < group.size(); ++region) {
      if (alone[region].id != 0) group[region] = alone[region].id;
      if (group[region] < group_areas.size()) group_areas[group[region]].Add(region_areas_[region]);
    }
    for (const Overlap& overlap : passed_.overlaps) {
      if (Id(overlap) == group[overlap.far]) shared[Id(overlap)].Add(AreaOf(overlap));
    }
    for (size_t region = 0; region < group.size(); ++region) {
      if (alone[region].id != 0) continue;
      const uint16_t id = group[region];
      matches[region].Offer(id, SmallerIou(shared[id], id_areas_[id], group_areas[id]));
    }
  }

 private:
  uint16_t Id(const Overlap& overlap) const { return passed_.ids[overlap.near]; }

  Passed passed_;
  std::vector<Area> id_areas_, region_areas_;
  std::vector<uint16_t> covering_;
};

}  // namespace

void MatchRegions(std::span<const Passed> passed, double threshold, bool groups,
                  std::span<uint16_t> ids) {
  std::vector<Match> alone(ids.size(), Match{threshold});
  std::vector<Comparison> comparisons;
  for (const Passed& frame : passed) comparisons.emplace_back(frame, ids.size()).OfferAlone(alone);
  std::vector<Match> matches = alone;
  if (groups) {
    for (const Comparison& comparison : comparisons) comparison.OfferGroups(alone, matches);
  }
  std::ranges::transform(matches, ids.begin(), &Match::id);
}

}  // namespace lsdgf
