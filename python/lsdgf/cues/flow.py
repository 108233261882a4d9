"""Optical flow between neighbouring frames, by dense inverse search (Kroeger et al., ECCV 2016).

A flow is H×W×2: how far, in x and y, each pixel of one picture moves to reach another.
"""

import math
from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from lsdgf.cues.arrays import Bytes, Floats, resize_smooth

NOWHERE = 1e6
"""A step that leaves any picture."""

_MAX_PIXELS = 320 * 240
_MIN_SIDE = 32  # DIS needs room for its patches.
_MAX_MISS = 1  # pixels, after going there and back
_MAX_CHANGE = 32  # grey levels
_MIN_FOLLOWED = 0.25  # of the pixels
_UNSET: Any = None  # for the arrays that OpenCV's stubs require and OpenCV does not


@dataclass(frozen=True)
class Motion:
    """The flow from an earlier picture to a later one, and back."""

    forward: Floats
    backward: Floats

    def then(self, later: Motion) -> Motion:
        return Motion(chain(self.forward, later.forward), chain(later.backward, self.backward))


def to_grey(rgb: Bytes) -> Bytes:
    """The small grey picture that flow is found on. Flows and overlaps all have its size."""
    scale = min(1, math.sqrt(_MAX_PIXELS / (rgb.shape[0] * rgb.shape[1])))
    height, width = (max(_MIN_SIDE, round(side * scale)) for side in rgb.shape[:2])
    return resize_smooth(cast("Bytes", cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)), height, width)


def find_motion(earlier: Bytes, later: Bytes) -> Motion | None:
    """The flows between two grey pictures, or None at a scene cut.

    DIS finds some flow between any two pictures, and large regions would match along it by chance.
    But between two scenes few pixels keep their brightness and return by the opposite flow.
    """
    motion = Motion(_search(earlier, later), _search(later, earlier))
    alike = cv2.absdiff(earlier, pull(later, motion.forward)) < _MAX_CHANGE
    followed = alike & returns(motion.forward, motion.backward)
    return motion if np.count_nonzero(followed) >= _MIN_FOLLOWED * followed.size else None


def enlarge(flow: Floats, height: int, width: int) -> Floats:
    """The same motion in the pixels of a picture of another size."""
    scale = np.array([width / flow.shape[1], height / flow.shape[0]], np.float32)
    return resize_smooth(flow * scale, height, width)


def pull[T: np.generic](values: NDArray[T], flow: Floats, outside: float = 0) -> NDArray[T]:
    """For each pixel, the value at the place to which `flow` takes it."""
    method = cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP
    pulled = cv2.remap(cast("Any", values), flow, _UNSET, method, borderValue=(outside,) * 4)
    return cast("NDArray[T]", pulled)


def chain(first: Floats, second: Floats) -> Floats:
    """One flow after another. A pixel that leaves the picture on the way stays outside."""
    return first + pull(second, first, NOWHERE)


def returns(there: Floats, back: Floats) -> NDArray[np.bool_]:
    """Which pixels come home again by the opposite flow. Hidden ones seldom do."""
    return np.asarray(cv2.magnitude(*cv2.split(chain(there, back))) < _MAX_MISS)


def trusted(there: Floats, back: Floats) -> Floats:
    """`there`, leading nowhere for the pixels that do not return."""
    flow = there.copy()
    flow[~returns(there, back)] = NOWHERE
    return flow


def _search(first: Bytes, second: Bytes) -> Floats:
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    # The preset stops at a quarter of the size, which loses thin things such as a chair's legs.
    search.setFinestScale(1 if 4 * first.size > _MAX_PIXELS else 0)
    return cast("Floats", search.calc(first, second, _UNSET))
