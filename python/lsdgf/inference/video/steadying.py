"""The last step: each pixel takes the mean of the pooled classes along its path through 5 frames.

Pooling steadies what a region is, but not where it ends: each frame is parted into regions afresh.
On real video most of the remaining flicker is pixels that change sides, and this removes it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lsdgf.cues.arrays import Bytes, Floats, Ids
from lsdgf.cues.flow import Motion, chain, enlarge, pull, trusted
from lsdgf.inference.result import Maps
from lsdgf.inference.video.pooling import Pooled

_REACH = 2
_PIXELS_AT_ONCE = 8192  # Their classes fit the cache.


def steadying_reach(window: int) -> int:
    """The frames on either side that steady a frame."""
    return min(_REACH, window)


@dataclass(frozen=True)
class PooledFrame:
    regions: Ids
    pooled: Pooled
    motion: Motion | None
    """From the frame before. None at the start and after a scene cut."""


class Steadied:
    """The classes of `frames[index]`, from all of `frames`."""

    def __init__(self, frames: Sequence[PooledFrame], index: int) -> None:
        own = frames[index]
        seen = [(own, own.regions)]
        seen += (
            (frame, pull(frame.regions, enlarge(flow, *own.regions.shape)))
            for frame, flow in _neighbours(frames, index)
        )
        # Each frame's probabilities by region, and the region that each pixel lies in there.
        # Region 0, where the pixel is hidden, adds nothing.
        self._sources = [
            (np.ascontiguousarray(np.pad(frame.pooled.probabilities.T, ((1, 0), (0, 0)))), ids)
            for frame, ids in seen
        ]

    def labels(self) -> Bytes:
        """The likeliest class, from 1. The mean is worked out only where the frames disagree."""
        labels, *others = (
            ((table.argmax(1) + 1) * table.any(1)).astype(np.uint8).take(ids)
            for table, ids in self._sources
        )
        disputed = np.flatnonzero(np.any([(o != labels) & (o > 0) for o in others], axis=0))
        for start in range(0, len(disputed), _PIXELS_AT_ONCE):
            pixels = disputed[start : start + _PIXELS_AT_ONCE]
            sums = np.add.reduce([table[ids.take(pixels)] for table, ids in self._sources])
            labels.put(pixels, sums.argmax(1) + 1)
        return labels

    def probabilities(self) -> Maps:
        (table, ids), *others = self._sources
        sums = table.T.take(ids, axis=1)
        for table, ids in others:
            for plane, column in zip(sums, table.T, strict=True):
                plane += column.take(ids)
        sums /= sums.sum(0)
        return np.asarray(sums, np.float32)


def _neighbours(frames: Sequence[PooledFrame], index: int) -> Iterator[tuple[PooledFrame, Floats]]:
    """The other frames up to any scene cut, each with the flow to it from `frames[index]`."""
    for way, end in ((1, len(frames)), (-1, -1)):
        flow = None
        for far in range(index + way, end, way):
            if not (motion := frames[max(far, far - way)].motion):
                break
            step = trusted(*(motion.forward, motion.backward)[::way])
            flow = step if flow is None else chain(flow, step)
            yield frames[far], flow
