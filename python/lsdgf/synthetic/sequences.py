"""A hand-held camera that moves through a rendered room, with the truth about every pixel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from lsdgf.atomic import whole_folder
from lsdgf.camera import Camera
from lsdgf.synthetic.dataset import camera_for, check_empty, telling_pose, write_frame, write_texts
from lsdgf.synthetic.render import View, render, sense
from lsdgf.synthetic.rooms import Pose, random_room

_SWAY = np.array([0.18, 0.06, 0.18])  # metres; a random pose has 0.3 clear around it
_NOD = np.radians([6, 4, 2])  # yaw, pitch and roll
_PAN = np.radians([0.4, 1.0])  # the range of the steady turn, each frame
_WAVES = 24
_MOTTLE = 0.035  # the deviation of the brightness of a surface


@dataclass(frozen=True)
class Shot:
    """One frame as the sensor gives it, with depth in millimetres; and its exact `view`."""

    rgb: NDArray[np.uint8]
    depth: NDArray[np.uint16]
    camera: Camera
    pose: Pose
    view: View


def film(
    frames: int, size: tuple[int, int] = (128, 96), seed: int | Sequence[int] = 0
) -> Iterator[Shot]:
    """The frames, of (width, height), of one random room. The middle one shows many classes.

    The camera turns by about a degree a frame, as in every third frame of a hand-held video.
    """
    rng = np.random.default_rng(seed)
    room, camera = random_room(rng), camera_for(*size)
    poses = _path(telling_pose(room, rng), frames, rng)
    waves = rng.normal(size=(3, _WAVES)) * np.geomspace(4, 30, _WAVES)
    phases = rng.uniform(0, 2 * np.pi, _WAVES)
    for pose in poses:
        view = render(room, pose, camera, *size)
        # Flat paint gives optical flow nothing to hold on to. Exposure wavers, as it does in life.
        mottle = np.sin((view.points @ waves + phases).astype(np.float32)).sum(2, keepdims=True)
        gain = rng.normal(1, 0.01) + _MOTTLE * np.sqrt(2 / _WAVES) * mottle
        view = replace(view, colour=view.colour * gain)
        yield Shot(*sense(view, rng), camera, pose, view)


def true_flow(first: Shot, second: Shot) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """How far, in x and y, each pixel of `first` moves; and whether `second` still shows it."""
    x, y, z = np.moveaxis((first.view.points - second.pose.position) @ second.pose.axes, 2, 0)
    camera, ahead = second.camera, np.maximum(z, 1e-3)
    places = np.dstack([camera.fx * x / ahead + camera.cx, camera.fy * y / ahead + camera.cy])
    places = places.astype(np.float32)
    objects, depth = (
        cv2.remap(plane, places[..., 0], places[..., 1], cv2.INTER_NEAREST)
        for plane in (second.view.objects, second.view.depth)
    )
    visible = (objects == first.view.objects) & (np.abs(depth - z) < 0.1 * z)
    rows, columns = np.indices(z.shape, np.float32)
    return places - np.dstack([columns, rows]), visible


def write_sequence(
    folder: Path, frames: int, size: tuple[int, int] = (128, 96), seed: int | Sequence[int] = 0
) -> None:
    """Write `rgb/`, `depth/`, `label/` and the camera and class files into a new folder."""
    check_empty(folder)
    with whole_folder(folder) as new:
        for index, shot in enumerate(film(frames, size, seed)):
            write_frame(new, f"{index:04d}", shot.rgb, shot.depth, shot.view.label)
        write_texts(new, camera_for(*size), {})


def _path(middle: Pose, frames: int, rng: Generator) -> list[Pose]:
    """A steady pan through `middle`, with a slow sway in all six degrees of freedom."""
    times = np.arange(frames)[:, None] - frames // 2
    sway = np.sin(times * rng.uniform(0.05, 0.15, 6) * rng.choice([-1, 1], 6))
    turns = sway[:, 3:] * _NOD
    turns[:, :1] += times * rng.uniform(*_PAN) * rng.choice([-1, 1])
    angles = Rotation.from_matrix(middle.axes).as_euler("YXZ") + turns
    return [
        Pose(middle.position + step, axes)
        for step, axes in zip(
            sway[:, :3] * _SWAY, Rotation.from_euler("YXZ", angles).as_matrix(), strict=True
        )
    ]
