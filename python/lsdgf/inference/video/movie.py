"""The overlay video."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from lsdgf.atomic import whole_file
from lsdgf.cues.arrays import Bytes
from lsdgf.errors import InputError, RunError
from lsdgf.frames.text import shorten

_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}  # OpenCV's wheels have no H.264 encoder.
_RATES = (0.1, 1000)


def check_movie(path: Path, fps: float) -> None:
    if path.suffix.lower() not in _CODECS or path.is_dir():
        raise InputError(f"{path}: give the overlay video a file name that ends in .mp4 or .avi.")
    if not _RATES[0] <= fps <= _RATES[1]:
        raise InputError(
            f"--fps {shorten(fps)}: give the frames a second, from {_RATES[0]} to {_RATES[1]}."
        )


def write_movie(path: Path, pictures: Iterable[Bytes], fps: float) -> None:
    """Write RGB pictures of one size, whole or not at all."""
    codec = cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()])
    with whole_file(path) as temporary:
        temporary.touch()  # A folder that cannot be written to is named, with the cause.
        file = str(temporary.absolute())  # FFmpeg would read a leading "name:" as a protocol.
        writer, count = None, 0
        with ExitStack() as stack:
            for picture in pictures:
                # The codecs take even sides only, and would cut an odd one.
                even = np.pad(picture, [(0, n % 2) for n in picture.shape[:2]] + [(0, 0)], "edge")
                if writer is None:
                    writer = cv2.VideoWriter(file, cv2.CAP_FFMPEG, codec, fps, even.shape[1::-1])
                    stack.callback(writer.release)
                writer.write(cv2.cvtColor(even, cv2.COLOR_RGB2BGR))
                count += 1
        # OpenCV's writer fails in silence.
        if cv2.VideoCapture(file, cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) != count:
            raise RunError(
                f"{path}: the video could not be written. Check the free space; for frames over "
                "8,190 pixels a side, give a name that ends in .avi."
            )
