"""What the published data sets have in common: fixed units and classes, and an official split."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from lsdgf.downloads import Download
from lsdgf.errors import InputError
from lsdgf.frames.classes import PRESETS, Classes, load_classes
from lsdgf.frames.crops import Crop
from lsdgf.frames.depth import DepthScale
from lsdgf.frames.intrinsics import Calibration
from lsdgf.frames.listing import natural_order, some_names
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.source import SPLITS, Conventions, Original, Split
from lsdgf.frames.text import shorten


class Official(ABC):
    """A `Source` whose subclass has set `splits` and `scenes`."""

    TITLE: ClassVar[str]
    DOWNLOADS: ClassVar[tuple[Download, ...]]
    COUNTS: ClassVar[tuple[int, int]]
    CLASSES: ClassVar[str]
    SCALE: ClassVar[DepthScale]
    CAMERA: ClassVar[Calibration | None]
    """None where each frame has its own."""

    # The whole run must stay under 2 GB. At these small sizes the cues' working arrays take four
    # times what `prepare` reckons for a frame, and SUN RGB-D's lists take another 0.5 GB.
    memory = 150_000_000
    scenes: Mapping[str, str]

    def __init__(self) -> None:
        self.splits: dict[str, Split] = {}
        self._remarks: list[str] = []

    @classmethod
    def conventions(
        cls, classes: Classes | None, options: DepthOptions, labels_from: int | None
    ) -> Conventions:
        """It needs no file, so that a wrong option is refused before a download."""
        contrary = {
            "--depth-scale": options.scale not in (None, cls.SCALE),
            "--labels-from": labels_from == 0,
            "--camera": options.calibration and not cls.CAMERA,
        }
        for option, given in contrary.items():
            if given:
                raise InputError(f"{option}: {cls.TITLE}'s files settle this. Leave it out.")
        own = load_classes(cls.CLASSES)
        classes = classes or own
        if len(classes) != len(own) and classes.names not in PRESETS.values():
            raise InputError(
                f"--classes: {len(classes)} classes, and {cls.TITLE} has {len(own)}. Give "
                f"{' or '.join(PRESETS)}, or a file with {len(own)} names."
            )
        options = copy(options)
        options.scale, options.calibration = cls.SCALE, options.calibration or cls.CAMERA
        return Conventions(classes, options)

    @classmethod
    def check_crop(cls, crop: Crop | None) -> None:
        if crop and not (cls.CAMERA and cls.CAMERA.size == crop.frame):
            raise InputError(f"--crop {crop.name}: not for {cls.TITLE}'s frames. Leave it out.")

    @property
    def sequences(self) -> Collection[str]:
        return ()

    def views(self, name: str, step: int, reach: int, options: DepthOptions) -> dict[int, Original]:
        return {}

    def frame(self, name: str, conventions: Conventions) -> Original:
        with _offering_to_leave_out(name):
            original = self._frame(name, conventions)
        return replace(original, read=_offering_to_leave_out(name)(original.read))

    @abstractmethod
    def _frame(self, name: str, conventions: Conventions) -> Original: ...

    def remarks(self) -> list[str]:
        return self._remarks

    def leave_out(self, patterns: Sequence[str]) -> None:
        """Drop the frames whose names match, with the shell's wildcards."""
        dropped: set[str] = set()
        for pattern in patterns:
            if not (matches := [name for name in self.splits if fnmatchcase(name, pattern)]):
                raise InputError(
                    f"--leave-out {shorten(pattern)}: no frame has such a name. They are named "
                    f"like {next(iter(self.splits))}."
                )
            dropped.update(matches)
        if len(dropped) == len(self.splits):
            raise InputError("--leave-out: it matches every frame. Give a narrower pattern.")
        self.splits = {name: split for name, split in self.splits.items() if name not in dropped}
        if dropped:
            self._remarks.append(f"Left out as asked: {some_names(dropped)}.")

    def _split(
        self, lists: Sequence[list[str]], frames: Collection[str], listing: object, index: object
    ) -> None:
        """Take the two `lists` of the file `listing`. They must share out the frames of `index`."""
        listed = [name for names in lists for name in names]
        faults = {
            f"it lists frames that {index} lacks": set(listed).difference(frames),
            f"it does not list frames of {index}": set(frames).difference(listed),
        }
        advice = f"Give both files as {self.TITLE} publishes them."
        for fault, names in faults.items():
            if names:
                raise InputError(f"{listing}: {fault}: {some_names(names)}. {advice}")
        if len(listed) != len(frames) or not listed:
            raise InputError(f"{listing}: it must list each frame once. {advice}")
        if (counts := tuple(map(len, lists))) != self.COUNTS:
            other = (
                f"{listing}: {counts[0]:,} training and {counts[1]:,} test frames, where the "
                f"official split has {self.COUNTS[0]:,} and {self.COUNTS[1]:,}."
            )
            if sum(counts) == sum(self.COUNTS):
                raise InputError(f"{other} {advice}")
            self._remarks.append(f"{other} Scores on these are not {self.TITLE}'s.")
        for split, members in zip(SPLITS, lists, strict=True):
            self.splits.update(dict.fromkeys(natural_order(members), split))


@contextmanager
def _offering_to_leave_out(name: str) -> Iterator[None]:
    """The official lists cannot be edited like a user's."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} To go without it, give --leave-out {name}.") from None


def to_classes(
    values: NDArray[Any], table: NDArray[np.uint8], classes: Classes, name: object
) -> NDArray[np.uint8]:
    """Look a label's values up in `table`. Classes after the last of `classes` are unlabelled."""
    known = (values >= 0) & (values < len(table)) & (values == np.floor(values))
    if not known.all():
        raise InputError(
            f"{name}: the label holds {values[~known][0]}, outside 0 to {len(table) - 1}. "
            "Download the file again."
        )
    kept = np.where(table <= len(classes), table, np.uint8(0))
    return np.ascontiguousarray(kept[values.astype(np.intp)])


def missing(path: Path, download: Download) -> InputError:
    return InputError(f"{path}: no such file. Download {download.url} to there.")
