// The GPU engine's maps: channels last, in float or bf16, and moved 16 bytes at a time.
//
// The files of this folder hold per-thread bodies. `body(i)` is the work of thread i of
// `body.threads()`. They know nothing of Caffe or CUDA, so tests also run them on the host.
#pragma once

#include <cstdint>
#include <cstring>

#include "common/host_device.hpp"
#include "engines/kernels/kernels.hpp"

#ifdef __CUDA_ARCH__
#define LSDGF_UNROLLED _Pragma("unroll")
#else
#define LSDGF_UNROLLED
#endif

namespace lsdgf::gpu {

using kernels::Shape;

LSDGF_HOST_DEVICE int CeilDiv(int a, int b) { return (a + b - 1) / b; }
LSDGF_HOST_DEVICE int Min(int a, int b) { return a < b ? a : b; }

/// Takes the fastest-running coordinate, which is below `size`, off a thread's index.
LSDGF_HOST_DEVICE int Peel(unsigned& index, unsigned size) {
  const unsigned rest = index / size, coordinate = index - rest * size;
  index = rest;
  return coordinate;
}

template <typename To, typename From>
LSDGF_HOST_DEVICE To Bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// Neighbouring channels of one pixel. The channels that fill up a pixel's last pack hold 0.
struct alignas(16) FloatPack {
  static constexpr int kLanes = 4;
  float values[kLanes];

  LSDGF_HOST_DEVICE float operator[](int lane) const { return values[lane]; }

  template <typename ValueOf>
  static LSDGF_HOST_DEVICE FloatPack Of(ValueOf value) {
    return {{value(0), value(1), value(2), value(3)}};
  }
};

struct alignas(16) Bf16Pack {
  static constexpr int kLanes = 8;
  uint32_t pairs[kLanes / 2];

  LSDGF_HOST_DEVICE float operator[](int lane) const {
    return Bits<float>(lane % 2 ? pairs[lane / 2] & 0xffff0000 : pairs[lane / 2] << 16);
  }

  /// To the nearest, and ties to even. The result is the upper half.
  static LSDGF_HOST_DEVICE uint32_t Round(float value) {
    const uint32_t bits = Bits<uint32_t>(value);
    return value == value ? bits + 0x7fff + (bits >> 16 & 1) : 0x7fc00000;
  }

  template <typename ValueOf>
  static LSDGF_HOST_DEVICE Bf16Pack Of(ValueOf value) {
    Bf16Pack pack;
    LSDGF_UNROLLED
    for (int i = 0; i < kLanes / 2; ++i) {
      pack.pairs[i] = Round(value(2 * i)) >> 16 | (Round(value(2 * i + 1)) & 0xffff0000);
    }
    return pack;
  }
};

template <typename Pack>
LSDGF_HOST_DEVICE int PacksFor(int channels) {
  return CeilDiv(channels, Pack::kLanes);
}

/// With the channels that fill up the packs.
template <typename Pack>
Shape Filled(Shape shape) {
  shape.channels = PacksFor<Pack>(shape.channels) * Pack::kLanes;
  return shape;
}

template <typename Pack>
int PacksIn(Shape shape) {
  return shape.pixels() * PacksFor<Pack>(shape.channels);
}

}  // namespace lsdgf::gpu
