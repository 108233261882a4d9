"""NYU-Depth v2's raw dump: a folder a recording, of `r-<time>-<n>.ppm` and `d-<time>-<n>.pgm`."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from copy import copy
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from lsdgf.errors import InputError
from lsdgf.frames.frame import Frame, assemble
from lsdgf.frames.images import file_checksum, read_colour, read_values
from lsdgf.frames.listing import some_names
from lsdgf.frames.official import kinect
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.sequence import MAX_GAP, nearest_in_time
from lsdgf.frames.sizes import size_text
from lsdgf.frames.source import Original, places_around

_COLOUR = re.compile(r"r-(\d+\.\d+)-\d+\.ppm", re.ASCII)
_DEPTH = re.compile(r"d-(\d+\.\d+)-\d+\.pgm", re.ASCII)
_REGISTERING_VERSION = b"1"  # Raise it when the same files would give another Frame.


class Recording:
    """Each colour file that has a depth file near it in time, in the order of time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        files = os.listdir(folder)  # noqa: PTH208, since most are the accelerometer's
        colours = _times(files, _COLOUR)
        self.pairs = list(nearest_in_time(colours, _times(files, _DEPTH), MAX_GAP).items())
        self.unpaired = len(colours) - len(self.pairs)

    def find(self, files: Collection[str]) -> dict[str, int]:
        """The index of each of these colour files, or of a neighbour if it has no depth."""
        indices = {colour: index for index, (colour, _) in enumerate(self.pairs)}
        found = nearest_in_time(_times(files, _COLOUR), _times(indices, _COLOUR), MAX_GAP)
        return {file: indices[colour] for file, colour in found.items()}


class RawDump:
    """The recordings of some labelled frames, whose `files` are like `kitchen_0004/r-....ppm`."""

    def __init__(self, folder: Path, files: Mapping[str, str]) -> None:
        wanted: dict[str, dict[str, str]] = defaultdict(dict)
        for name, file in files.items():
            wanted[PurePosixPath(file).parent.name][name] = PurePosixPath(file).name
        self.targets: dict[str, tuple[Recording, int]] = {}
        unpaired = 0
        for scene, path in _find_folders(folder, wanted).items():
            recording = Recording(path)
            unpaired += recording.unpaired
            indices = recording.find(wanted[scene].values())
            for name, file in wanted[scene].items():
                if file in indices:
                    self.targets[name] = recording, indices[file]
        if not self.targets:
            raise InputError(
                f"{folder}: no recording of a labelled frame is here. Unpack the raw dump's zip "
                f"files, and give the folder that then holds {some_names(wanted)}."
            )
        self.remarks = []
        if absent := files.keys() - self.targets.keys():
            self.remarks.append(f"Not in {folder}, so without a sequence: {some_names(absent)}.")
        if unpaired:
            self.remarks.append(
                f"Raw colour frames with no depth within {MAX_GAP:g} s, so left out: {unpaired}."
            )

    def views(self, name: str, step: int, reach: int, options: DepthOptions) -> dict[int, Original]:
        recording, middle = self.targets[name]
        options = copy(options)
        options.scale = 1.0  # Registering gives metres.
        views = {}
        for place, index in places_around(middle, len(recording.pairs), step, reach).items():
            rgb, depth = (recording.folder / file for file in recording.pairs[index])
            checksum = _REGISTERING_VERSION + file_checksum(rgb) + file_checksum(depth)
            views[place] = Original(rgb, checksum, options, partial(read_raw, rgb, depth, options))
        return views


def read_raw(rgb: Path, depth: Path, options: DepthOptions) -> Frame:
    try:
        colour, _ = read_colour(rgb)
        units = read_values(depth, "depth with a metric scale")
        for path, pixels, shape, kind in (
            (rgb, colour, (*kinect.SIZE, 3), np.uint8),
            (depth, units, kinect.SIZE, np.uint16),
        ):
            if pixels.shape != shape or pixels.dtype != kind:
                raise InputError(f"{path}: not the Kinect's own {size_text(kinect.SIZE)} picture.")
        units = units.byteswap()  # The recorder wrote the low byte first, and PGM has it last.
        if units.max() > kinect.NO_READING:
            raise InputError(f"{depth}: not the sensor's units. Give the raw dump unconverted.")
        colour, metres = kinect.undistort_colour(colour), kinect.register_depth(units)
        return assemble(colour, metres, options, rgb_name=rgb, depth_name=depth)
    except InputError as error:
        raise InputError(f"{error} If it was published so, delete it.") from None


def _times(files: Collection[str], pattern: re.Pattern[str]) -> dict[str, float]:
    return {file: float(match[1]) for file in sorted(files) if (match := pattern.fullmatch(file))}


def _find_folders(top: Path, scenes: Collection[str], depth: int = 2) -> dict[str, Path]:
    """Recordings lie in `top`, or a level down where each part was unpacked on its own."""
    if not top.is_dir():
        return {}
    if top.name in scenes:
        return {top.name: top}
    found: dict[str, Path] = {}
    for folder in sorted(top.glob("*/")) if depth else ():
        found = _find_folders(folder, scenes, depth - 1) | found
    return found
