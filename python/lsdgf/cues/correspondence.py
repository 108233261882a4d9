"""STD2P's correspondence: which regions of other frames show each region of a target frame.

How the regions of nearby frames overlap does not depend on the target. So a `Linker` counts it
once for each frame, in pixels, and the `walk` from any target reads only those small tables.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lsdgf._native import match_step
from lsdgf.cues.arrays import Bytes, Ids, resize_nearest
from lsdgf.cues.flow import Motion, find_motion, pull, to_grey

THRESHOLD = 0.4
"""The smaller of a match's two IoUs must be above this."""
MEMORY = 3
"""A frame is compared with this many before it on the walk."""

type Overlaps = NDArray[np.int32]
"""Rows of: a region of the frame that is nearer to the target, one of the farther frame, and the
pixels that they share in the farther frame and in the nearer. Region 0 is what lies out of view.
The rows are sorted by the farther region, and those of one pair add up."""


@dataclass(frozen=True)
class Link:
    """The overlaps of two frames, for a walk to the later one and for a walk to the earlier."""

    forward: Overlaps
    backward: Overlaps


@dataclass(frozen=True)
class Linked:
    """What the walk needs of a frame."""

    regions: int
    """The largest id."""
    links: list[Link]
    """To the frames before it, the last one first. They do not cross a scene cut."""


class Linker:
    """Takes the frames of a sequence in order, all of one size."""

    def __init__(self) -> None:
        self._grey: Bytes | None = None
        self._regions: list[Ids] = []  # of the last frames, newest first
        self._motions: list[Motion] = []  # from the others of them to the newest

    @property
    def motion(self) -> Motion | None:
        """Into the newest frame from the one before, unless a scene cut lies between them."""
        return self._motions[0] if self._motions else None

    def add(self, rgb: Bytes, regions: Ids) -> Linked:
        grey = to_grey(rgb)
        small = np.ascontiguousarray(resize_nearest(regions, *grey.shape))
        if motion := None if self._grey is None else find_motion(self._grey, grey):
            self._motions = [motion, *(old.then(motion) for old in self._motions[: MEMORY - 1])]
            del self._regions[MEMORY:]
        else:
            self._motions, self._regions = [], []
        links = [_link(*pair, small) for pair in zip(self._regions, self._motions, strict=True)]
        self._grey, self._regions = grey, [small, *self._regions]
        return Linked(int(regions.max()), links)


def walk(frames: Sequence[Linked], target: int, groups: bool = True) -> dict[int, Ids]:
    """For each frame that is reached, a table from its regions to the target's, with 0 for none.

    The paper tests each region alone. Ours part a plain wall differently in every frame, so with
    `groups` those that fail are tested again, together with the others that the same id covers.
    """
    tables = {target: np.arange(frames[target].regions + 1, dtype=np.uint16)}
    for way, end in ((1, len(frames)), (-1, -1)):
        for far in range(target + way, end, way):
            passed = []
            for gap in range(min(MEMORY, abs(far - target))):
                near = far - way * (gap + 1)
                links = frames[max(near, far)].links
                if near in tables and gap < len(links):
                    overlaps = links[gap].forward if way > 0 else links[gap].backward
                    passed.append((tables[near], overlaps))
            if not passed:
                break
            table = match_step(passed, frames[far].regions + 1, THRESHOLD, groups)
            if table.any():
                tables[far] = table
    return tables


def match_regions(
    rgb: Sequence[Bytes], regions: Sequence[Ids], target: int, groups: bool = True
) -> list[Ids]:
    """For each frame of a sequence, the target's region that each pixel shows, or 0."""
    tables = walk(list(map(Linker().add, rgb, regions, strict=True)), target, groups)
    return [
        tables[index][ids] if index in tables else np.zeros_like(ids)
        for index, ids in enumerate(regions)
    ]


def _link(earlier: Ids, motion: Motion, later: Ids) -> Link:
    in_later = _count(pull(earlier, motion.backward), later)
    in_earlier = _count(earlier, pull(later, motion.forward))
    rows = np.vstack([np.insert(in_later, 3, 0, axis=1), np.insert(in_earlier, 2, 0, axis=1)])
    forward, backward = rows, rows[:, [1, 0, 3, 2]]
    return Link(*(np.ascontiguousarray(way[way[:, 1].argsort()]) for way in (forward, backward)))


def _count(first: Ids, second: Ids) -> NDArray[np.int32]:
    """Rows of an id of each map, and the number of pixels that have both."""
    pairs, pixels = np.unique(first.astype(np.uint32) << 16 | second, return_counts=True)
    return np.column_stack([pairs >> 16, pairs & 0xFFFF, pixels]).astype(np.int32)
