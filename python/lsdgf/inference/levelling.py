"""Turning a rolled camera's frame upright for the net, and the net's maps back again."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from lsdgf.cues.sample import Sample
from lsdgf.inference.result import Maps
from lsdgf.nets.blobs import Normalisation

LEAST_ROLL = 8
"""Degrees. NYU's hand-held frames stay below this, so the nets have learned such rolls."""


@dataclass(frozen=True)
class Levelling:
    """A turn about the centre, onto a canvas that holds the whole frame. Sizes are (h, w)."""

    roll: float
    frame: tuple[int, ...]
    canvas: tuple[int, ...]

    @classmethod
    def of(cls, sample: Sample) -> Self | None:
        """None for a frame that is level enough."""
        if abs(sample.roll) < LEAST_ROLL:
            return None
        height, width = sample.regions.shape
        cosine, sine = (abs(f(math.radians(sample.roll))) for f in (math.cos, math.sin))
        canvas = round(height * cosine + width * sine), round(width * cosine + height * sine)
        return cls(sample.roll, (height, width), canvas)

    def apply(self, sample: Sample, normalisation: Normalisation) -> Sample:
        """The empty corners get the mean colour, as padding does, and a region of their own."""
        matrix = self._matrix(self.frame, self.canvas)
        mean = [255 * level for level in normalisation.mean]

        def turned(picture: NDArray[Any], method: int, fill: list[float]) -> NDArray[Any]:
            size = self.canvas[::-1]
            return cv2.warpAffine(picture, matrix, size, flags=method, borderValue=fill)

        return replace(
            sample,
            rgb=turned(sample.rgb, cv2.INTER_CUBIC, mean),
            hha=turned(sample.hha, cv2.INTER_LINEAR, mean),
            regions=turned(sample.regions, cv2.INTER_NEAREST, [0]),
            label=None,
            roll=0.0,
        )

    def undo(self, maps: Maps) -> Maps:
        """From maps of the canvas, at any scale, to maps of the frame at that scale."""
        scale = max(maps.shape[1:]) / max(self.canvas)
        height, width = (max(1, round(side * scale)) for side in self.frame)
        matrix = self._matrix((height, width), maps.shape[1:])
        back = np.empty((len(maps), height, width), np.float32)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        for plane, out in zip(maps, back, strict=True):
            cv2.warpAffine(plane, matrix, (width, height), out, flags, cv2.BORDER_REPLICATE)
        return back

    def _matrix(self, frame: tuple[int, ...], canvas: tuple[int, ...]) -> NDArray[np.float64]:
        """From the frame's pixels to the canvas's, where they are held at these sizes."""

        def to_centred(held: tuple[int, ...], true: tuple[int, ...]) -> NDArray[np.float64]:
            down, across = np.divide(true, held)
            left, top = (across - true[1]) / 2, (down - true[0]) / 2
            return np.array([[across, 0, left], [0, down, top], [0, 0, 1]])

        turn = np.vstack([cv2.getRotationMatrix2D((0, 0), -self.roll, 1), [0, 0, 1]])
        from_centred = np.linalg.inv(to_centred(canvas, self.canvas))
        return np.asarray(from_centred @ turn @ to_centred(frame, self.frame), np.float64)[:2]
