"""NYU-Depth v2's labelled frames: `nyu_depth_v2_labeled.mat`, with `splits.mat` beside it."""

import hashlib
import re
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from lsdgf.downloads import Download
from lsdgf.frames.frame import Frame, assemble
from lsdgf.frames.intrinsics import PRESETS
from lsdgf.frames.official import matlab
from lsdgf.frames.official.base import Official, missing, to_classes
from lsdgf.frames.official.damage import refusing_damage
from lsdgf.frames.official.nyu_classes import TO_NYU40
from lsdgf.frames.official.nyu_raw import RawDump
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.source import Conventions, Original
from lsdgf.frames.text import read_bytes
from lsdgf.limits import check_frame_count, check_frame_size

LABELLED, SPLIT = "nyu_depth_v2_labeled.mat", "splits.mat"

_SITE = "https://horatio.cs.nyu.edu/mit/silberman"
_WHAT = "NYU-Depth v2's labelled file"
_ARRAYS = ("images", "depths", "labels")
_TAKE = re.compile(r"(?<=_\d{4})[a-z]$")  # bookstore_0001a to k are recordings of one room.


class NyuDepthV2(Official):
    """Frames are named by their number in the file, from 0001."""

    TITLE = "NYU-Depth v2"
    DOWNLOADS = (
        Download(
            f"{_SITE}/nyu_depth_v2/{LABELLED}",
            2_972_037_809,
            "2d724b0c0ab358aa1ce5df855e5bd14a2279ab7202efe22f32a30d612dcb86aa",
        ),
        Download(
            f"{_SITE}/indoor_seg_sup/{SPLIT}",
            2626,
            "6e081404491a8bfba2f066beaa9713ef6046f9007aa5f799f2a350506a580cee",
        ),
    )
    COUNTS = (795, 654)
    CLASSES = "nyu40"
    SCALE = 1.0
    CAMERA = PRESETS["nyuv2"]

    @staticmethod
    def is_at(path: Path) -> bool:
        if path.is_dir():
            return (path / LABELLED).exists() or (path / SPLIT).exists()
        return path.suffix.lower() == ".mat"

    def __init__(self, path: Path, closing: ExitStack) -> None:
        super().__init__()
        if path.is_dir() or path.name == SPLIT:
            path = (path if path.is_dir() else path.parent) / LABELLED
        if not path.exists():
            raise missing(path, self.DOWNLOADS[0])
        self._path = path
        self._file = closing.enter_context(matlab.open_hdf5(path, path))
        self._raw: RawDump | None = None
        with refusing_damage(path, _WHAT):
            self._arrays = images, depths, labels = [self._file[name] for name in _ARRAYS]
            count, width, height = depths.shape
            check_frame_count(count, path)
            check_frame_size(height, width, path)
            if images.shape != (count, 3, width, height) or labels.shape != depths.shape:
                raise ValueError("its arrays do not fit each other")
            if images.dtype != np.uint8 or depths.dtype.kind != "f" or labels.dtype.kind != "u":
                raise ValueError("its arrays have other types")
            self._names = [_name(number) for number in range(1, count + 1)]
            self.scenes = {
                name: _TAKE.sub("", text) for name, text in self._texts("scenes").items()
            }
        self.pixels = width * height
        self._read_split(path.with_name(SPLIT))

    def add_raw(self, folder: Path) -> None:
        """Give each frame the video that it was taken from, if the raw dump has that."""
        with refusing_damage(self._path, _WHAT):
            files = self._texts("rawRgbFilenames")
        self._raw = RawDump(folder, {name: files[name] for name in self.splits})
        self._remarks += self._raw.remarks

    @property
    def sequences(self) -> Collection[str]:
        return self._raw.targets if self._raw else ()

    def views(self, name: str, step: int, reach: int, options: DepthOptions) -> dict[int, Original]:
        assert self._raw
        return self._raw.views(name, step, reach, options)

    def _frame(self, name: str, conventions: Conventions) -> Original:
        place = f"{self._path}, frame {name}"
        with refusing_damage(place, _WHAT):
            image, depth, values = (array[int(name) - 1].T for array in self._arrays)
        label = to_classes(values, TO_NYU40, conventions.classes, place)
        image, depth = np.ascontiguousarray(image), np.ascontiguousarray(depth)

        def read() -> Frame:
            return assemble(
                image, depth, conventions.options, rgb_name=place, depth_name=place, label=label
            )

        checksum = b"".join(hashlib.sha256(array).digest() for array in (image, depth, label))
        return Original(place, checksum, conventions.options, read)

    def _texts(self, variable: str) -> dict[str, str]:
        return dict(zip(self._names, matlab.read_texts(self._file, variable), strict=True))

    def _read_split(self, path: Path) -> None:
        if not path.exists():
            raise missing(path, self.DOWNLOADS[1])
        data = read_bytes(path, matlab.MAX_BYTES)
        numbers = matlab.read_variables(data, path, "trainNdxs", "testNdxs")
        with refusing_damage(path, "NYU-Depth v2's split"):
            lists = [[_name(int(number)) for number in each] for each in numbers]
        self._split(lists, self._names, path, self._path)


def _name(number: int) -> str:
    return f"{number:04d}"
