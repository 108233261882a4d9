"""What pooling over a sequence makes of one frame."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lsdgf.cues.arrays import Bytes, Ids
from lsdgf.frames.classes import Classes
from lsdgf.inference.overlay import overlay
from lsdgf.inference.result import Maps
from lsdgf.inference.video.pooling import Pooled


class VideoResult:
    """Labels at the colour picture's size. All the pixels of a region share their values."""

    def __init__(self, rgb: Bytes, regions: Ids, pooled: Pooled, classes: Classes) -> None:
        self.labels = pooled.labels(regions)
        """H×W. Label k is the class `classes.names[k - 1]`."""
        self.regions = regions
        """H×W: the frame's regions, from 1."""
        self.classes = classes
        self._rgb = rgb
        self._pooled = pooled

    @cached_property
    def probabilities(self) -> Maps:
        """C×H×W, summing to 1 over the classes. Map k belongs to label k + 1."""
        return self._pooled.probabilities.take(self.regions - 1, axis=1)

    @cached_property
    def views(self) -> NDArray[np.int32]:
        """H×W: the number of frames, this one included, that each pixel's region was matched in."""
        return self._pooled.views.take(self.regions - 1)

    def overlay(self, legend: bool = True) -> Bytes:
        """The colour picture tinted by class, as H×W×3 RGB."""
        return overlay(self._rgb, self.labels, self.classes, legend)

    def __repr__(self) -> str:
        height, width = self.labels.shape
        return f"<VideoResult: {width}x{height}, {len(self.classes.names)} classes>"
