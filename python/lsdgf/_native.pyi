"""The loops of the cues, from native/. Every call that does real work releases the GIL."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

type _Floats = NDArray[np.float32]

HIDDEN: int

def fit_normals(
    inverse_depth: _Floats, weights: _Floats, camera: Sequence[float], radius: int, step: int
) -> _Floats:
    """3×h×w unit normals of planes fitted around every `step`-th pixel; zeros where none fits.

    `camera` is fx, fy, cx, cy, with pixels counted from 1.
    """

def perceptron(features: _Floats, first: _Floats, second: _Floats, output: _Floats) -> _Floats:
    """A score for each row, from two rectified layers of HIDDEN units. Last rows are biases."""

def match_step(
    passed: Sequence[tuple[NDArray[np.uint16], NDArray[np.int32]]],
    regions: int,
    threshold: float,
    groups: bool,
) -> NDArray[np.uint16]:
    """The ids of a frame's `regions` (0 included), from nearer frames' ids and their overlaps."""

class RegionGraph:
    """Regions, numbered from 0, and their borders. It starts as the basins of `relief`."""

    def __init__(self, relief: _Floats, planes: Sequence[_Floats]) -> None: ...
    def __len__(self) -> int: ...
    def pairs(self) -> NDArray[np.int32]:
        """The two regions of each border."""

    def areas(self) -> _Floats:
        """The pixels of each region."""

    def features(self) -> _Floats:
        """A row that describes each border and its two regions."""

    def ids(self) -> NDArray[np.int32]:
        """The region of each pixel."""

    def merge(self, costs: _Floats, most: int) -> None:
        """Merge across up to `most` of the cheapest borders: always the very cheapest."""
