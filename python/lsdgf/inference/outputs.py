"""The files that `predict` writes for a frame, and telling whether they are still current.

The overlay's JPEG comment is a receipt: one checksum of all that the result was made from, and of
the other files. So the folder needs no index that could fall out of step with it.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from lsdgf.atomic import whole_file
from lsdgf.frames.classes import Classes
from lsdgf.frames.frame import Frame
from lsdgf.frames.labels import write_label
from lsdgf.frames.orientation import Orientation
from lsdgf.inference.checksum import checksum
from lsdgf.inference.cloud import MARK, write_cloud
from lsdgf.inference.overlay import overlay

LABELS = "labels"
OVERLAYS = "overlays"
CLOUDS = "clouds"

_MARK = b"lsdgf receipt "
_HEADER_BYTES = 1024  # The comment comes before the picture's own data.
_END_OF_JPEG = b"\xff\xd9"
_EXIF_TAGS = {Orientation.from_exif(tag): tag for tag in range(1, 9)}


@dataclass(frozen=True)
class Outputs:
    folder: Path
    stem: str

    @property
    def label(self) -> Path:
        return self.folder / LABELS / f"{self.stem}.png"

    @property
    def overlay(self) -> Path:
        return self.folder / OVERLAYS / f"{self.stem}.jpg"

    @property
    def cloud(self) -> Path:
        return self.folder / CLOUDS / f"{self.stem}.ply"

    def _receipt(self, source: str, cloud: bool) -> bytes:
        return _MARK + checksum(source, self.label, *[self.cloud] * cloud).encode()

    def made_from(self, source: str, cloud: bool) -> bool:
        """Whether the files are whole, and are what `write` made for the checksum `source`.

        A result with a point cloud also serves where none is asked for.
        """
        if not (self.label.is_file() and self.overlay.is_file()):
            return False
        picture = self.overlay.read_bytes()
        header = picture[:_HEADER_BYTES]
        return picture.endswith(_END_OF_JPEG) and (
            (not cloud and self._receipt(source, cloud=False) in header)
            or (self.cloud.is_file() and self._receipt(source, cloud=True) in header)
        )

    def discard(self) -> None:
        """Delete an earlier result. Files without a receipt are not known to be ours, and stay."""
        if _starts_with_mark(self.overlay, _MARK):
            if _starts_with_mark(self.cloud, MARK):
                self.cloud.unlink()
            self.label.unlink(missing_ok=True)
            self.overlay.unlink()

    def write(
        self, source: str, frame: Frame, labels: NDArray[np.uint8], classes: Classes, cloud: bool
    ) -> None:
        """Write all the files or none, from upright labels, in the input's order of pixels."""
        orientation = frame.orientation
        picture = Image.fromarray(orientation.stored(overlay(frame.rgb, labels, classes)))
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = _EXIF_TAGS[orientation]
        with ExitStack() as undo:
            write_label(self.label, orientation.stored(labels), classes)
            undo.callback(self.label.unlink)
            if cloud:
                write_cloud(self.cloud, frame.depth, frame.camera, labels, classes, orientation)
                undo.callback(self.cloud.unlink)
            receipt = self._receipt(source, cloud)
            with whole_file(self.overlay) as temporary:
                picture.save(temporary, quality=90, subsampling=0, exif=exif, comment=receipt)
            undo.pop_all()


def _starts_with_mark(path: Path, mark: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return mark in file.read(_HEADER_BYTES)
