#include "engines/kernels/kernels.hpp"
#include "engines/kernels/matrix.hpp"
#include "engines/kernels/parallel.hpp"

namespace lsdgf::kernels {

namespace {

/// The running sums of one band of a view, R×C. Doubles, as in the plain layer.
struct RegionSums {
  int channels;
  std::vector<double> values;

  RegionSums(int regions, int channels) : channels(channels), values(size_t(regions) * channels) {}

  LSDGF_INLINE void Take(int region, int, const float* __restrict pixel) {
    double* __restrict sums = values.data() + size_t(region) * channels;
    for (int c = 0; c < channels; ++c) sums[c] += pixel[c];
  }

  void Absorb(const RegionSums& later) {
    for (size_t i = 0; i < values.size(); ++i) values[i] += later.values[i];
  }

  void Finish(const RegionTable& t, int region, int c, size_t cell, int area, float* table) const {
    const double sum = values[size_t(region) * channels + c];
    table[cell] = t.reduction == Reduction::kMean && area ? sum / area : sum;
  }
};

/// The running maxima of one band, and their pixels. A region's channels fill whole vectors.
struct RegionMaxima {
  struct Best {
    Vec value = {};
    Ints winner = Ints{} - 1;

    LSDGF_INLINE void Meet(Vec later, Ints place) {
      const Ints wins = (place >= 0) & ((winner < 0) | Beats(later, value));
      value = wins ? later : value;
      winner = wins ? place : winner;
    }
  };

  int channels;
  size_t vectors;
  std::vector<Best> best;

  RegionMaxima(int regions, int channels)
      : channels(channels), vectors(CeilDiv(channels, kLanes)), best(regions * vectors) {}

  LSDGF_INLINE void Take(int region, int place, const float* pixel) {
    Best* own = &best[region * vectors];
    for (int left = channels; left > 0; left -= kLanes, pixel += kLanes) {
      own++->Meet(Load(pixel, left), Ints{} + place);
    }
  }

  void Absorb(const RegionMaxima& later) {
    for (size_t i = 0; i < best.size(); ++i)
      best[i].Meet(later.best[i].value, later.best[i].winner);
  }

  void Finish(const RegionTable& t, int region, int c, size_t cell, int, float* table) const {
    const Best& own = best[region * vectors + c / kLanes];
    table[cell] = own.value[c % kLanes];
    t.winners[cell] = own.winner[c % kLanes];
  }
};

/// Hands pixels `first` to `last` of one view to `running`. Planes are turned a strip at a time,
/// in cache.
template <typename Running>
void ScanBand(Shape shape, const float* view, bool planes, const int* ids, int first, int last,
              Running& running) {
  thread_local Scratch scratch;
  const int channels = shape.channels, strip = PieceSize(channels);
  float* turned = planes ? scratch.Get(size_t(strip) * channels) : nullptr;
  for (; first < last; first += strip) {
    const int count = std::min(strip, last - first);
    if (planes) {
      Transpose(channels, count, view + first, shape.height * shape.width, turned, channels);
    }
    const float* pixel = planes ? turned : view + size_t(first) * channels;
    for (int place = first; place < first + count; ++place, pixel += channels) {
      if (ids[place]) running.Take(ids[place] - 1, place, pixel);
    }
  }
}

template <typename Running>
void ReduceViews(const RegionTable& t, const float* maps, bool planes, float* table) {
  const int pixels = t.maps.height * t.maps.width, channels = t.maps.channels;
  // A band a thread, unless the bands' tables would outweigh the view.
  const int bands = std::clamp(pixels / t.regions, 1, omp_get_max_threads());
  for (size_t view = 0; view < size_t(t.maps.n); ++view) {
    std::vector<Running> parts(bands, Running(t.regions, channels));
    ParallelFor(bands, [&](int64_t band) {
      ScanBand(t.maps, maps + view * pixels * channels, planes, t.ids + view * pixels,
               pixels * band / bands, pixels * (band + 1) / bands, parts[band]);
    });
    for (int band = 1; band < bands; ++band) parts[0].Absorb(parts[band]);
    const int* starts = t.starts + view * t.regions;
    ParallelPieces(t.regions, channels, [&](int first, int last) {
      for (int c = 0; c < channels; ++c) {
        for (int r = first; r < last; ++r) {
          const size_t cell = (view * channels + c) * t.regions + r;
          parts[0].Finish(t, r, c, cell, starts[r + 1] - starts[r], table);
        }
      }
    });
  }
}

}  // namespace

void ReduceRegions(const RegionTable& t, const float* maps, bool planes, float* table) {
  t.reduction == Reduction::kMax ? ReduceViews<RegionMaxima>(t, maps, planes, table)
                                 : ReduceViews<RegionSums>(t, maps, planes, table);
}

void SpreadRegions(const RegionTable& t, const float* table, float* maps) {
  const size_t pixels = t.maps.height * t.maps.width, channels = t.maps.channels;
  // What a pixel of each id gets. That is 0 for id 0, and for a maximum but at its winner.
  std::vector<float> rows((t.regions + size_t{1}) * channels);
  for (size_t view = 0; view < size_t(t.maps.n); ++view) {
    const size_t first_cell = view * channels * t.regions;
    const int *starts = t.starts + view * t.regions, *ids = t.ids + view * pixels;
    float* map = maps + view * pixels * channels;
    if (t.reduction != Reduction::kMax) {
      Transpose(channels, t.regions, table + first_cell, t.regions, &rows[channels], channels);
    }
    for (int r = 0; t.reduction == Reduction::kMean && r < t.regions; ++r) {
      const int area = std::max(starts[r + 1] - starts[r], 1);
      for (size_t c = 0; c < channels; ++c) rows[(r + 1) * channels + c] /= area;
    }
    ParallelPieces(pixels, channels, [&](size_t first, size_t last) {
      for (size_t p = first; p < last; ++p) {
        std::copy_n(&rows[ids[p] * channels], channels, map + p * channels);
      }
    });
    for (size_t i = 0; t.reduction == Reduction::kMax && i < channels * t.regions; ++i) {
      const int winner = t.winners[first_cell + i];
      if (winner >= 0) map[winner * channels + i / t.regions] = table[first_cell + i];
    }
  }
}

}  // namespace lsdgf::kernels
