#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lsdgf {

// How a region of a nearer frame and one of a farther frame overlap along the flow. The pixels are
// counted twice: in the farther frame, then in the nearer. Region 0 is whatever lies out of view.
struct Overlap {
  int32_t near, far, pixels[2];
};

// A frame that the walk has passed: each region's id (0 for none), and its overlaps with the next
// frame to label, sorted by `far`. A pair of regions may have several entries, which add up.
struct Passed {
  std::span<const uint16_t> ids;
  std::span<const Overlap> overlaps;
};

// One step of STD2P's walk. A region takes the id whose pixels it matches best, if both IoUs are
// above `threshold`. With `groups`, the regions that are left each join the id that covers most of
// them, if the group that they then form passes the same test. Fills `ids`, one for each region.
void MatchRegions(std::span<const Passed> passed, double threshold, bool groups,
                  std::span<uint16_t> ids);

}  // namespace lsdgf
