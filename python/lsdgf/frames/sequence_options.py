"""What a sequence's own layout says about its camera and its depth's unit."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from numpy.typing import ArrayLike

from lsdgf.errors import InputError
from lsdgf.frames.dataset import find_camera
from lsdgf.frames.depth import to_metres
from lsdgf.frames.images import read_values
from lsdgf.frames.intrinsics import CameraLike
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.times import SUN3D_NAME, TUM_NAME

_DOUBTFUL_MEDIAN = 4.0  # metres: a TUM frame of things 0.8 m away, read as millimetres
_SAMPLES = 5


def options_for(
    rgb: Path,
    depth: Path,
    frames: Mapping[str, tuple[Path, Path]],
    camera: CameraLike | None,
    depth_scale: str | float | None,
    gravity: ArrayLike | None,
) -> DepthOptions:
    """The options as given, and from the folder that holds `rgb` and `depth` where they are not."""
    home, other = (Path(os.path.abspath(path)).parent for path in (rgb, depth))  # noqa: PTH100
    if camera is None and home == other:
        camera = find_camera(home)
    if depth_scale is None:
        if all(map(SUN3D_NAME.fullmatch, frames)) and (home / "intrinsics.txt").is_file():
            depth_scale = "sun"
        elif all(map(TUM_NAME.fullmatch, frames)) or depth.with_suffix(".txt").is_file():
            _refuse_doubtful_unit([file for _, file in frames.values()])
    return DepthOptions(camera, depth_scale, gravity)


def _refuse_doubtful_unit(files: list[Path]) -> None:
    """Many recorders use TUM's layout, some with its 5000 units a metre and some with 1000."""
    for file in files[:: len(files) // _SAMPLES + 1]:
        median = 0.0
        with suppress(InputError):  # Reading the frame will refuse it by name.
            values = read_values(file, "depth")
            if values.dtype.kind != "f":
                median = to_metres(values, 1000, file)[2]
        if median > _DOUBTFUL_MEDIAN:
            raise InputError(
                f"{file}: as millimetres the median depth is {median:.1f} m, but TUM's sequences "
                "have 5000 units a metre. Give --depth-scale 5000, or 1000 for millimetres."
            )
