"""A ray caster for rooms of boxes, and the flaws of a depth camera."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from lsdgf.camera import Camera
from lsdgf.synthetic.rooms import Box, Floats, Pose, Room


@dataclass(frozen=True)
class View:
    """Exact colour from 0 to 1, depth in metres, class, box (from 1) and place in the room."""

    colour: Floats
    depth: Floats
    label: NDArray[np.uint8]
    objects: NDArray[np.uint8]
    points: Floats


def render(room: Room, pose: Pose, camera: Camera, width: int, height: int) -> View:
    u, v = np.meshgrid(np.arange(width), np.arange(height))
    # Each ray goes one metre ahead, so that the distance along it is the depth.
    ahead = [(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, np.ones(u.shape)]
    rays = pose.axes @ np.reshape(ahead, (3, -1))

    depth = np.full(width * height, np.inf)
    nearest = np.zeros(width * height, int)
    for index, box in enumerate(room.boxes):
        distance = _distance(box, pose.position, rays)
        nearest[distance < depth] = index
        depth = np.minimum(depth, distance)

    points = pose.position + (rays * depth).T
    colour = np.empty_like(points)
    for index in np.unique(nearest):
        hit = nearest == index
        colour[hit] = _shade(room, room.boxes[index], points[hit])
    kinds = np.array([box.kind for box in room.boxes], np.uint8)
    return View(
        colour.reshape(*u.shape, 3),
        depth.reshape(u.shape),
        kinds[nearest].reshape(u.shape),
        (nearest + 1).astype(np.uint8).reshape(u.shape),
        points.reshape(*u.shape, 3),
    )


def sense(view: View, rng: Generator) -> tuple[NDArray[np.uint8], NDArray[np.uint16]]:
    """Soft, grainy colour; and millimetres that get noisier with distance, with holes at edges."""
    colour = cv2.GaussianBlur(view.colour, (3, 3), 0.5)
    colour = colour + rng.normal(0, rng.uniform(0.004, 0.02), colour.shape)
    depth = view.depth + rng.normal(0, 0.001 + 0.0006 * view.depth**2)
    behind_edge = view.depth > 1.15 * cv2.erode(view.depth, np.ones((3, 3), np.uint8))
    depth[rng.random(depth.shape) < np.where(behind_edge, 0.4, 0.002)] = 0
    return np.rint(colour.clip(0, 1) * 255).astype(np.uint8), np.rint(depth * 1000).astype(
        np.uint16
    )


def _distance(box: Box, origin: Floats, rays: Floats) -> Floats:
    """Where each ray (a column) enters the box, or inf: the overlap of its spans in three slabs."""
    start = ((origin - box.centre) @ box.axes)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        slowness = 1 / (box.axes.T @ rays)
        middle, spread = -start * slowness, box.half[:, None] * np.abs(slowness)
        enter, leave = np.fmax.reduce(middle - spread), np.fmin.reduce(middle + spread)
    return np.asarray(np.where((enter > 0) & (enter <= leave), enter, np.inf))


def _shade(room: Room, box: Box, points: Floats) -> Floats:
    local = (points - box.centre) @ box.axes
    face = np.argmax(np.abs(local) - box.half, axis=1)
    normals = box.axes.T[face] * np.sign(np.take_along_axis(local, face[:, None], axis=1))
    mix = np.clip(0.5 + 2 * np.sin(local @ box.waves), 0, 1)[:, None]
    paint = box.colours[0] * (1 - mix) + box.colours[1] * mix

    to_lamp = room.lamp - points
    distance = np.linalg.norm(to_lamp, axis=1, keepdims=True)
    facing = np.maximum(np.sum(normals * to_lamp, axis=1, keepdims=True) / distance, 0)
    return np.asarray(paint * room.light * (0.68 + 0.45 * facing / (1 + 0.05 * distance**2)))
