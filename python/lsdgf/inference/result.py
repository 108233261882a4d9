"""What a model makes of one frame."""

import os
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from lsdgf.camera import Camera
from lsdgf.frames.classes import Classes
from lsdgf.inference.cloud import write_cloud
from lsdgf.inference.overlay import overlay

type Maps = NDArray[np.float32]
"""One map a class: C×H×W."""


def _resized(plane: Maps, size: tuple[int, ...], out: Maps) -> Maps:
    """`plane` at `size`, in `out`."""
    cv2.resize(plane, size[::-1], dst=out, interpolation=cv2.INTER_LINEAR)
    return out


def likeliest(probabilities: Maps, size: tuple[int, ...]) -> NDArray[np.uint8]:
    """The likeliest class, from 1, of each pixel once the maps are resized to `size`.

    It takes one class at a time: that is several times faster than `argmax` along the first axis,
    and never holds all classes at full size.
    """
    labels = np.zeros(size, np.uint8)
    best = np.full(size, -np.inf, np.float32)
    room, wins = np.empty_like(best), np.empty_like(labels)
    for label, plane in enumerate(probabilities, 1):
        if plane.shape != size:
            plane = _resized(plane, size, room)
        np.greater(plane, best, out=wins.view(bool))
        np.fmax(best, plane, out=best)
        wins *= label
        np.maximum(labels, wins, out=labels)
    return labels


class Result:
    """Labels at the colour picture's size, and the maps that they came from.

    The maps are kept at the net's size, and enlarged when first read: at 4096×3072, 40 classes
    take 2 GB.
    """

    def __init__(
        self,
        rgb: NDArray[np.uint8],
        labels: NDArray[np.uint8],
        probabilities: Maps,
        gate: Maps,
        classes: Classes,
        geometry: tuple[NDArray[np.float32], Camera] | None = None,
    ) -> None:
        self.labels = labels
        """H×W. Label k is the class `classes.names[k - 1]`."""
        self.classes = classes
        self._rgb = rgb
        self._probabilities = probabilities
        self._gate = gate
        self._geometry = geometry

    def _at_full_size(self, maps: Maps) -> Maps:
        size = self.labels.shape
        if maps.shape[1:] == size:
            return maps
        resized = np.empty((len(maps), *size), np.float32)
        for plane, out in zip(maps, resized, strict=True):
            _resized(plane, size, out)
        return resized

    @cached_property
    def probabilities(self) -> Maps:
        """C×H×W, summing to 1 over the classes. Map k belongs to label k + 1."""
        return self._at_full_size(self._probabilities)

    @cached_property
    def gate(self) -> Maps:
        """C×H×W: the colour stream's share in each class's score, from 0 to 1."""
        return self._at_full_size(self._gate)

    @cached_property
    def winning_gate(self) -> NDArray[np.float32]:
        """H×W: the gate of the class that wins at each pixel. It needs no full-size `gate`."""
        winners = likeliest(self._probabilities, self._gate.shape[1:]) - 1
        return np.asarray(self._at_full_size(np.take_along_axis(self._gate, winners[None], 0))[0])

    def overlay(self, legend: bool = True) -> NDArray[np.uint8]:
        """The colour picture tinted by class, as H×W×3 RGB."""
        return overlay(self._rgb, self.labels, self.classes, legend)

    def write_ply(self, path: str | os.PathLike[str]) -> None:
        """Write a point cloud: each pixel that has a depth, with its label and class colour."""
        if self._geometry is None:
            raise ValueError("This result has no depth. `Model.predict` gives one that has.")
        write_cloud(Path(path), *self._geometry, self.labels, self.classes)

    def __repr__(self) -> str:
        height, width = self.labels.shape
        return f"<Result: {width}x{height}, {len(self.classes.names)} classes>"
