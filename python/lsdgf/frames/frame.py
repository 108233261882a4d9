"""One RGB-D frame, and the checks that every frame passes, be it from files or from arrays."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lsdgf.camera import Camera
from lsdgf.errors import InputError
from lsdgf.frames.colour import to_rgb
from lsdgf.frames.depth import resize_depth, to_metres
from lsdgf.frames.intrinsics import CameraLike
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.orientation import UPRIGHT, Orientation, Vector
from lsdgf.frames.sizes import same_aspect, size_text
from lsdgf.limits import check_frame_size

NO_COLOUR = object()  # for work on depth alone. Not None, which cv2.imread gives for a bad path.

_STORED_ORDER = "Files are matched as stored, before the colour's EXIF rotation"


@dataclass(frozen=True)
class Reading:
    """How a frame's depth was understood. Every run prints it, so that a wrong unit shows."""

    unit: str
    median: float
    camera: str

    def __str__(self) -> str:
        return f"Depth in {self.unit}, median {self.median:.2f} m. Camera {self.camera}."


@dataclass(frozen=True)
class Frame:
    """Upright arrays of one size.

    `depth` is in metres, with 0 for a hole. `gravity` is a unit vector that points down, or None
    to estimate it. `label` has 0 for unlabelled and classes from 1. `orientation.stored(array)`
    puts a result back in the order of the files' pixels.
    """

    rgb: NDArray[np.uint8]
    depth: NDArray[np.float32]
    camera: Camera
    gravity: Vector | None = None
    label: NDArray[np.uint8] | None = None
    orientation: Orientation = UPRIGHT
    reading: Reading | None = None


def from_arrays(
    rgb: object,
    depth: ArrayLike,
    camera: CameraLike | None = None,
    gravity: ArrayLike | None = None,
    depth_scale: str | float | None = None,
) -> Frame:
    """The Python API's frame. It has no output to name an assumed camera in, so it warns."""
    frame = assemble(rgb, depth, DepthOptions(camera, depth_scale, gravity))
    if camera is None:
        warn_of_default_camera()
    return frame


def warn_of_default_camera() -> None:
    warnings.warn(
        "No camera was given, so the Kinect default is used. Give camera='nyuv2' to say so.",
        skip_file_prefixes=(str(Path(__file__).parents[1]),),
    )


def assemble(
    rgb: object,
    depth: object,
    options: DepthOptions,
    *,
    rgb_name: object = "rgb",
    depth_name: object = "depth",
    label: NDArray[np.uint8] | None = None,
    label_name: object = "label",
    orientation: Orientation = UPRIGHT,
) -> Frame:
    """Check stored pixels and make a Frame. With `NO_COLOUR` it is black, at the depth's size."""
    colour = None if rgb is NO_COLOUR else to_rgb(rgb, rgb_name)
    metres, unit, median = to_metres(depth, options.scale, depth_name)
    if colour is None:
        check_frame_size(metres.shape[0], metres.shape[1], depth_name)
        colour, rgb_name = np.zeros((*metres.shape, 3), np.uint8), depth_name
    height, width = colour.shape[:2]

    against = f"but the colour ({rgb_name}) is {size_text(colour.shape)}."
    if orientation != UPRIGHT:
        against += f" {_STORED_ORDER}."
    if not same_aspect(metres.shape, colour.shape):
        raise InputError(
            f"{depth_name}: the depth is {size_text(metres.shape)}, {against} Their aspect ratios "
            "differ: register the depth to the colour camera, and crop both alike."
        )
    if label is not None and label.shape != (height, width):
        raise InputError(
            f"{label_name}: the label is {size_text(label.shape)}, {against} "
            "Give it the colour's size."
        )
    metres = resize_depth(metres, height, width)
    if not metres.any():
        raise InputError(f"{depth_name}: too few pixels have a depth. Leave this frame out.")

    calibration = options.calibration_for(colour.shape, rgb_name)
    return Frame(
        orientation.upright(colour),
        orientation.upright(metres),
        orientation.upright_camera(calibration.camera, height, width),
        options.gravity and orientation.upright_vector(options.gravity),
        None if label is None else orientation.upright(label),
        orientation,
        Reading(unit, median, str(calibration)),
    )
