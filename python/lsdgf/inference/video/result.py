"""What pooling over a sequence makes of one frame."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lsdgf.cues.arrays import Bytes
from lsdgf.frames.classes import Classes
from lsdgf.inference.overlay import overlay
from lsdgf.inference.result import Maps
from lsdgf.inference.video.steadying import PooledFrame, Steadied


class VideoResult:
    """Labels at the colour picture's size."""

    def __init__(
        self, rgb: Bytes, frames: Sequence[PooledFrame], index: int, classes: Classes
    ) -> None:
        self._steadied = Steadied(frames, index)
        self.labels = self._steadied.labels()
        """H×W. Label k is the class `classes.names[k - 1]`."""
        self.regions = frames[index].regions.copy()
        """H×W: the frame's regions, from 1."""
        self.classes = classes
        self._rgb = rgb
        self._views = frames[index].pooled.views

    @cached_property
    def probabilities(self) -> Maps:
        """C×H×W, summing to 1 over the classes. Map k belongs to label k + 1."""
        return self._steadied.probabilities()

    @cached_property
    def views(self) -> NDArray[np.int32]:
        """H×W: the number of frames, this one included, that each pixel's region was matched in."""
        return self._views.take(self.regions - 1)

    def overlay(self, legend: bool = True) -> Bytes:
        """The colour picture tinted by class, as H×W×3 RGB."""
        return overlay(self._rgb, self.labels, self.classes, legend)

    def __repr__(self) -> str:
        height, width = self.labels.shape
        return f"<VideoResult: {width}x{height}, {len(self.classes.names)} classes>"
