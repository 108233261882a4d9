"""The prepared sequence of a labelled frame: one HDF5 file, with a group for each other view.

A view's offset counts prepared frames from the labelled one, the target. That has the offset 0, and
is not kept here. Training reads a few views of many, so each has a checksum of its own.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from lsdgf.cues.arrays import resize_nearest
from lsdgf.cues.sample import Sample
from lsdgf.limits import MAX_FRAMES
from lsdgf.nets.pooling import Correspondence
from lsdgf.stored import Strict
from lsdgf.training import hdf5

SEQUENCES = "sequences"

_ARRAYS = ("rgb", "hha", "regions", "target_regions", "target_pixels")


class SequenceEntry(Strict):
    """How many views come before and after the target."""

    before: int = Field(ge=0, le=MAX_FRAMES)
    after: int = Field(ge=0, le=MAX_FRAMES)
    digest: str

    @property
    def offsets(self) -> list[int]:
        return [offset for offset in range(-self.before, self.after + 1) if offset]


@dataclass(frozen=True)
class View:
    """A frame, and which of the target's regions and pixels it shows: from 1, with 0 for none."""

    sample: Sample
    target_regions: NDArray[np.uint16]
    target_pixels: NDArray[np.int32]

    @classmethod
    def of_target(cls, sample: Sample) -> View:
        return cls(sample, sample.regions, _numbered(sample.regions.shape))

    def ids(self, correspondence: Correspondence, size: tuple[int, ...]) -> NDArray[Any]:
        """What the pooling layers take, when every view is resized to `size`."""
        height, width = size
        if correspondence == "regions":
            return resize_nearest(self.target_regions, height, width)
        # Resizing alone would keep other pixels of the target in each view, and lose the matches.
        numbers = np.pad(resize_nearest(_numbered(size), *self.target_pixels.shape).ravel(), (1, 0))
        return numbers[resize_nearest(self.target_pixels, height, width)]

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        own = self.sample.rgb, self.sample.hha, self.sample.regions
        return dict(zip(_ARRAYS, (*own, self.target_regions, self.target_pixels), strict=True))

    @property
    def digest(self) -> str:
        facts = self.sample.rgb.shape, float(self.sample.focal)
        return hdf5.checksum(facts, self.arrays.values())


def _numbered(size: tuple[int, ...]) -> NDArray[np.int32]:
    return np.arange(1, math.prod(size) + 1, dtype=np.int32).reshape(size)


def sequence_path(folder: Path, name: str) -> Path:
    return folder / SEQUENCES / f"{name}.h5"


def entry_of(views: Mapping[int, View]) -> SequenceEntry:
    """`views` are by offset, in order."""
    before = sum(offset < 0 for offset in views)
    digest = hdf5.checksum(before, [_digests(views)])
    return SequenceEntry(before=before, after=len(views) - before, digest=digest)


def _digests(views: Mapping[int, View]) -> NDArray[np.bytes_]:
    return np.array([view.digest for view in views.values()], "S32")


def write_views(path: Path, views: Mapping[int, View], note: str) -> None:
    """`note` is the writer's own record of where the views came from."""
    with hdf5.created(path) as file:
        file.attrs["note"] = np.bytes_(note.encode())
        file["digests"] = _digests(views)
        for offset, view in views.items():
            group = file.create_group(str(offset))
            group.attrs["focal"] = view.sample.focal
            hdf5.put(group, view.arrays)


def read_note(path: Path) -> str:
    with hdf5.opened(path) as file:
        return str(file.attrs["note"].decode())


def read_view(path: Path, entry: SequenceEntry, offset: int) -> View:
    """One view, which must be the one that `entry` was made from."""
    with hdf5.opened(path) as file:
        group, digests = file[str(offset)], file["digests"][()]
        rgb, hha, regions, *matches = (group[name][()] for name in _ARRAYS)
        view = View(Sample(rgb, hha, regions, None, float(group.attrs["focal"])), *matches)
        expected = digests[entry.offsets.index(offset)].decode()
    if hdf5.checksum(entry.before, [digests]) != entry.digest or view.digest != expected:
        raise hdf5.changed(path)
    return view
