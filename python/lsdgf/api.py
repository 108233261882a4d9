"""The cues of a frame that is held in arrays. Bad input raises `lsdgf.InputError`."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lsdgf.errors import InputError
from lsdgf.frames.frame import NO_COLOUR, from_arrays
from lsdgf.frames.intrinsics import CameraLike


def hha(
    depth: ArrayLike,
    camera: CameraLike | None = None,
    gravity: ArrayLike | None = None,
    *,
    depth_scale: str | float | None = None,
) -> NDArray[np.uint8]:
    """Encode depth as disparity, height above the floor and angle to gravity: H x W x 3 uint8.

    `depth` is float metres or whole millimetres, unless `depth_scale` gives its units in a metre
    or is "sun". Holes (0, NaN, inf, 65535) are filled. `camera` is a `Camera`, a 3x3 matrix or
    anything that `--camera` takes. `gravity` points down, and is estimated if left out.
    """
    from lsdgf.cues.hha import hha as encode

    frame = from_arrays(NO_COLOUR, depth, camera, gravity, depth_scale)
    return encode(frame.depth, frame.camera, frame.gravity)


def regions(
    rgb: ArrayLike,
    depth: ArrayLike,
    camera: CameraLike | None = None,
    *,
    depth_scale: str | float | None = None,
    count: int | None = None,
) -> NDArray[np.uint16]:
    """Split a frame along colour, depth and normal edges: ids from 1, at the colour's size.

    `rgb` is uint8, in RGB order. `count` is the most regions, 190 by default. The other arguments
    are those of `hha`.
    """
    from lsdgf.cues.regions import regions as split
    from lsdgf.cues.settings import CueSettings

    try:
        settings = CueSettings() if count is None else CueSettings(region_count=count)
    except ValueError:
        raise InputError(f"count={count!r}: give a whole number from 1 to 65,535.") from None
    frame = from_arrays(rgb, depth, camera, None, depth_scale)
    return split(frame.rgb, frame.depth, frame.camera, settings)
