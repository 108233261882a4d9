"""SUN RGB-D: the frames in `SUNRGBD`, and their labels and split in `SUNRGBDtoolbox`."""

import hashlib
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsdgf.downloads import Download
from lsdgf.errors import InputError
from lsdgf.frames.classes import PRESETS
from lsdgf.frames.frame import Frame, assemble
from lsdgf.frames.images import read_colour, read_values
from lsdgf.frames.intrinsics import parse_camera
from lsdgf.frames.official import matlab
from lsdgf.frames.official.archive import Unpacked, Zipped, open_tree
from lsdgf.frames.official.base import Official, missing, to_classes
from lsdgf.frames.official.damage import refusing_damage
from lsdgf.frames.source import Conventions, Original
from lsdgf.frames.text import shorten
from lsdgf.limits import MAX_IMAGE_BYTES, check_pixels

FRAMES, TOOLBOX = "SUNRGBD", "SUNRGBDtoolbox"
META = "Metadata/SUNRGBDMeta.mat"
LABELS = "Metadata/SUNRGBD2Dseg.mat"
SPLIT = "traintestSUNRGBD/allsplit.mat"
MAX_DEPTH = 8.0  # metres, as in the toolbox

_SITE = "https://rgbd.cs.princeton.edu/data"
_MAX_LABELS_BYTES = 4_000_000_000
_VALUES = np.arange(len(PRESETS["sun37"]) + 1, dtype=np.uint8)
_SUN3D = ("xtion", "sun3ddata")  # then a place, a recording of it, and a frame


@dataclass(frozen=True)
class _Record:
    folder: tuple[str, ...]
    colour: str
    depth: str
    matrix: NDArray[Any]
    index: int

    @property
    def room(self) -> str:
        """Only the frames from SUN3D's videos tell theirs."""
        return _name(self.folder[:3] if self.folder[:2] == _SUN3D else self.folder)


class SunRgbd(Official):
    """Base names repeat, so a frame is named by its whole folder: kv1_NYUdata_NYU0003."""

    TITLE = "SUN RGB-D"
    DOWNLOADS = (
        Download(
            f"{_SITE}/{FRAMES}.zip",
            6_885_481_608,
            "1a6dbf2a1c9044c4805a35ee648d616ea39a231fd5bd6f77e84cd2b8287fe41c",
        ),
        Download(f"{_SITE}/{TOOLBOX}.zip", 570_324_301, "18d22e1761d36352f37232cba102f91f", "md5"),
    )
    COUNTS = (5285, 5050)
    CLASSES = "sun37"
    SCALE = "sun"
    CAMERA = None

    pixels = 730 * 530  # the largest of the four sensors'

    @staticmethod
    def is_at(path: Path) -> bool:
        return any(_locate(path, part) for part in (FRAMES, TOOLBOX))

    def __init__(self, path: Path, closing: ExitStack) -> None:
        super().__init__()
        trees = []
        for part, download in zip((FRAMES, TOOLBOX), self.DOWNLOADS, strict=True):
            if not (found := _locate(path, part)):
                raise missing((path.parent if _is_part(path) else path) / download.name, download)
            trees.append(open_tree(found, part, closing))
        self._frames, toolbox = trees

        self._records = _read_records(toolbox)
        self.scenes = {name: record.room for name, record in self._records.items()}
        self._split(read_split(toolbox), self._records, toolbox.name(SPLIT), toolbox.name(META))

        self._labels_name = toolbox.name(LABELS)
        with toolbox.on_disk(LABELS, _MAX_LABELS_BYTES) as labels:
            self._labels = closing.enter_context(matlab.open_hdf5(labels, self._labels_name))
        with refusing_damage(self._labels_name, "SUN RGB-D's labels"):
            self._references = self._labels["SUNRGBD2Dseg/seglabel"][()].ravel()
        if len(self._references) != len(self._records):
            raise InputError(
                f"{self._labels_name}: {len(self._references):,} labels for the "
                f"{len(self._records):,} frames of {toolbox.name(META)}. Download both again."
            )

    def _frame(self, name: str, conventions: Conventions) -> Original:
        record = self._records[name]
        colour, depth = (
            self._frames.read("/".join([*record.folder, *file]), MAX_IMAGE_BYTES)
            for file in (("image", record.colour), ("depth_bfx", record.depth))
        )
        place = f"{self._labels_name}, label {record.index + 1}"
        with refusing_damage(place, "SUN RGB-D's labels"):
            stored = self._labels[self._references[record.index]]
            width, height = stored.shape
            check_pixels(height, width, place)
            label = to_classes(stored[()].T, _VALUES, conventions.classes, place)
        options = copy(conventions.options)
        try:
            options.calibration = replace(parse_camera(record.matrix), origin=f"from {META}")
        except InputError:
            raise InputError(f"{META}: the K of {name} is no camera. Download it again.") from None

        def read() -> Frame:
            frame = assemble(
                read_colour(colour)[0],
                read_values(depth, "depth with a metric scale"),
                options,
                rgb_name=colour,
                depth_name=depth,
                label=label,
                label_name=place,
            )
            return replace(frame, depth=np.minimum(frame.depth, np.float32(MAX_DEPTH)))

        parts = colour.data, depth.data, label.tobytes()
        return Original(colour, b"".join(hashlib.sha256(p).digest() for p in parts), options, read)


def read_split(toolbox: Unpacked | Zipped) -> list[list[str]]:
    """The names of the training frames, and of the test frames."""
    file = toolbox.read(SPLIT, matlab.MAX_BYTES)
    lists = matlab.read_variables(file.data, file, "alltrain", "alltest")
    with refusing_damage(file, "SUN RGB-D's split"):
        return [[_name(_below_top(cell.item(), file)) for cell in cells] for cells in lists]


def _read_records(toolbox: Unpacked | Zipped) -> dict[str, _Record]:
    file = toolbox.read(META, matlab.MAX_BYTES)
    (structs,) = matlab.read_variables(file.data, file, "SUNRGBDMeta")
    records: dict[str, _Record] = {}
    with refusing_damage(file, "SUN RGB-D's list of frames"):
        for index, struct in enumerate(structs):
            colour, depth = (
                _below_top(struct[key].item(), file) for key in ("rgbpath", "depthpath")
            )
            matrix = struct["K"].copy()  # The original would keep the freed structs' pages in use.
            record = _Record(colour[:-2], colour[-1], depth[-1], matrix, index)
            if records.setdefault(name := _name(record.folder), record) is not record:
                raise InputError(f"{file}: it lists {shorten(name)} twice. Download it again.")
    return records


def _below_top(path: str, file: object) -> tuple[str, ...]:
    """The steps from `SUNRGBD/` on. Before that, paths are those of the publisher's machines."""
    steps = [step for step in path.strip().split("/") if step]
    below = tuple(steps[steps.index(FRAMES) + 1 :]) if FRAMES in steps else ()
    if len(below) < 3 or ".." in below or not path.isprintable():
        raise InputError(f"{file}: {shorten(path)} is no frame of {FRAMES}/. Download it again.")
    return below


def _name(folder: tuple[str, ...]) -> str:
    return "_".join(folder)


def _is_part(path: Path) -> bool:
    return path.absolute().name.removesuffix(".zip") in (FRAMES, TOOLBOX)


def _locate(path: Path, part: str) -> Path | None:
    """In the folder that was given, the thing itself, or beside the other part.

    A zip file goes before the folder beside it, which may be unpacked only in part.
    """
    names = f"{part}.zip", part
    places = [path / name for name in names]
    if _is_part(path):
        places += [path] * (path.absolute().name in names)
        places += [path.absolute().parent / name for name in names]
    found = next(filter(Path.exists, places), None)
    # Some programs unpack an archive into a further folder of its name.
    return found / part if found and (found / part).is_dir() else found
