// A dropout mask as a pure function of a key and an element's place, so it needs no storage.
#pragma once

#include <cstdint>

#include "common/host_device.hpp"

namespace lsdgf {

/// MurmurHash3's finaliser. Word is uint32_t or a vector of them.
template <typename Word>
LSDGF_HOST_DEVICE Word Scramble(Word x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

struct DropoutMask {
  uint32_t key[2];
  uint32_t threshold;

  /// Whether an element of the sample is kept. Its place is pixel·channels + channel.
  template <typename Word>
  LSDGF_HOST_DEVICE auto Keeps(Word place) const {
    return Scramble(Scramble(place + key[0]) ^ key[1]) >= threshold;
  }
};

/// A layer's rule for turning each sample's two keys into its mask.
template <typename Dtype>
struct DropoutRule {
  const Dtype* keys;
  uint32_t salt, threshold;
  Dtype scale;

  static LSDGF_HOST_DEVICE uint32_t Whole(Dtype key) {
    return key >= 0 && key < Dtype(1u << 31) ? uint32_t(key) : 0;
  }

  LSDGF_HOST_DEVICE DropoutMask MaskOf(int n) const {
    const uint32_t first = Scramble(Whole(keys[2 * n]) ^ salt);
    return {{first, Scramble(Whole(keys[2 * n + 1]) + first)}, threshold};
  }
};

}  // namespace lsdgf
