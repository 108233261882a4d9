"""A video's frames in the order of time, each colour file with its depth."""

import os
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lsdgf.errors import InputError
from lsdgf.frames.images import stored_size
from lsdgf.frames.listing import Folder, list_folder, pair_folders, some_names
from lsdgf.frames.sizes import size_text
from lsdgf.frames.times import read_times, times_in_names

MAX_GAP = 0.05
"""Seconds between a colour frame and its depth. At 30 Hz it bridges two dropped depth frames."""


@dataclass(frozen=True)
class FrameSequence:
    """No picture has been opened yet. A frame's name is the stem of its colour file."""

    rgb: Mapping[str, Path]
    depth: Mapping[str, Path]
    partners: dict[str, str]
    """Each frame's depth stem, in the order of time."""

    @classmethod
    def open(cls, rgb: Path, depth: Path, max_gap: float = MAX_GAP) -> Self:
        """From two folders or two lists of times. Names pair frames; where they differ, times."""
        if not max_gap >= 0:
            raise InputError(f"--max-gap {max_gap}: give 0 or more seconds.")
        for path in (rgb, depth):
            if not path.exists():
                raise InputError(f"{path}: no such file or folder. Check the path.")
        if rgb.is_dir() and depth.is_dir():
            return cls._from_folders(list_folder(rgb), list_folder(depth), max_gap)
        if not rgb.suffix.lower() == depth.suffix.lower() == ".txt":
            raise InputError(
                f"{rgb} and {depth}: not a sequence. Give two folders of frames, or two lists of "
                "times such as rgb.txt and depth.txt."
            )
        (colours, colour_times), (depths, depth_times) = read_times(rgb), read_times(depth)
        return cls(colours, depths, _nearest(colour_times, depth_times, max_gap, depth))

    @classmethod
    def _from_folders(cls, colours: Folder, depths: Folder, max_gap: float) -> Self:
        colour_times, depth_times = times_in_names(colours), times_in_names(depths)
        if colours.keys() == depths.keys():
            decimal = colour_times and all("." in stem for stem in colours)  # 1.25 is before 1.5.
            order = sorted(colours, key=float) if decimal else colours
            return cls(colours, depths, {stem: stem for stem in order})
        # Where each depth is named after a colour frame, the others have lost theirs.
        if colour_times and depth_times and not depths.keys() < colours.keys():
            return cls(colours, depths, _nearest(colour_times, depth_times, max_gap, depths.path))
        lists = [Path(f"{os.path.abspath(folder.path)}.txt") for folder in (colours, depths)]  # noqa: PTH100
        if colour_times or not all(path.is_file() for path in lists):
            pair_folders(colours, depths)
        listed = cls.open(lists[0], lists[1], max_gap)
        if missing := colours.keys() - listed.partners.keys():
            raise InputError(
                f"{lists[0]}: no time for {some_names(missing)} of {colours.path}. List them, or "
                "give the two lists instead of the folders."
            )
        return listed

    @property
    def names(self) -> list[str]:
        return list(self.partners)

    def files(self, name: str) -> tuple[Path, Path]:
        return self.rgb[name], self.depth[self.partners[name]]


def check_sizes(pictures: Iterable[Path]) -> None:
    """Refuse, from the headers, a picture whose size is not the commonest."""
    firsts: dict[tuple[int, int], Path] = {}
    counts: Counter[tuple[int, int]] = Counter()
    for path in pictures:
        if size := stored_size(path):
            firsts.setdefault(size, path)
            counts[size] += 1
    one_size = OneSize()
    for size, _ in counts.most_common():
        one_size.check(firsts[size], size)


class OneSize:
    """Refuses each frame whose size is not that of the first."""

    def __init__(self) -> None:
        self._first: tuple[object, tuple[int, ...]] | None = None

    def check(self, name: object, size: tuple[int, ...]) -> None:
        first, wanted = self._first = self._first or (name, size)
        if size != wanted:
            raise InputError(
                f"{name}: the frame is {size_text(size)}, but {first} is {size_text(wanted)}. "
                "The frames of a sequence have one size: take this one out, or split the sequence."
            )


def nearest_in_time(
    wanted: dict[str, float], offered: dict[str, float], max_gap: float
) -> dict[str, str]:
    """For each wanted name, in the order of time, the nearest offered one within `max_gap`."""
    stems = sorted(offered, key=offered.__getitem__)
    partners = {}
    for name in sorted(wanted, key=wanted.__getitem__) if stems else ():
        time = wanted[name]
        after = bisect(stems, time, key=offered.__getitem__)
        gap, stem = min(
            (abs(offered[stem] - time), stem) for stem in stems[max(after - 1, 0) : after + 1]
        )
        if gap <= max_gap + 1e-6:
            partners[name] = stem
    return partners


def _nearest(
    colours: dict[str, float], depths: dict[str, float], max_gap: float, source: Path
) -> dict[str, str]:
    """The depth that is nearest in time to each colour frame."""
    partners = nearest_in_time(colours, depths, max_gap)
    if lonely := colours.keys() - partners.keys():
        raise InputError(
            f"{source}: no depth within {max_gap:g} s of {some_names(lonely)}. Add what is "
            "missing, take those colour frames out, or allow more with --max-gap."
        )
    return partners
