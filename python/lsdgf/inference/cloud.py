"""A labelled point cloud, as a binary PLY file."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lsdgf.atomic import whole_file
from lsdgf.camera import Camera
from lsdgf.frames.classes import Classes
from lsdgf.frames.orientation import UPRIGHT, Orientation

MARK = b"comment made by lsdgf\n"

_AXES, _CHANNELS = ("x", "y", "z"), ("red", "green", "blue")
_POINT = np.dtype([(axis, "<f4") for axis in _AXES] + [(n, "u1") for n in (*_CHANNELS, "label")])
_LONGEST_NAME = 60  # Escaped, it stays under the 1,024 bytes that some readers allow a line.


def write_cloud(
    path: Path,
    depth: NDArray[np.float32],
    camera: Camera,
    labels: NDArray[np.uint8],
    classes: Classes,
    orientation: Orientation = UPRIGHT,
) -> None:
    """One point for each pixel with a depth, in its class's colour, from upright arrays.

    Points are in metres, in the axes of the camera as its files are stored: x right, y down and
    z ahead. They come in the files' order of pixels.
    """
    height, width = depth.shape
    across = ((np.arange(width) - camera.cx) / camera.fx).astype(np.float32)
    down = ((np.arange(height) - camera.cy) / camera.fy).astype(np.float32)[:, None]
    x, y = depth * across, depth * down
    if orientation.transpose:
        x, y = y, x
    planes = (-x if orientation.mirror_x else x), (-y if orientation.mirror_y else y), depth

    measured = orientation.stored(depth > 0)
    points = np.empty(np.count_nonzero(measured), _POINT)
    points["label"] = orientation.stored(labels)[measured]
    for axis, plane in zip(_AXES, planes, strict=True):
        points[axis] = orientation.stored(plane)[measured]
    for channel, levels in zip(_CHANNELS, np.array(classes.palette, np.uint8).T, strict=True):
        points[channel] = levels[points["label"]]

    lines = [
        f"comment label {label} {json.dumps(name[:_LONGEST_NAME])}"
        for label, name in enumerate(classes.names, 1)
    ]
    lines.append(f"element vertex {len(points)}")
    lines += [f"property float {axis}" for axis in _AXES]
    lines += [f"property uchar {name}" for name in (*_CHANNELS, "label")]
    with whole_file(path) as temporary, temporary.open("wb") as file:
        file.write(b"ply\nformat binary_little_endian 1.0\n" + MARK)
        file.write("\n".join([*lines, "end_header\n"]).encode("ascii"))
        file.write(points.data)
