"""Optical flow between neighbouring frames, by dense inverse search (Kroeger et al., ECCV 2016)."""

import math
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from lsdgf.cues.arrays import Bytes, Floats, resize_smooth

_MAX_PIXELS = 320 * 240
_MIN_SIDE = 32  # DIS needs room for its patches.
NOWHERE = 1e6  # a step that leaves any picture


def to_grey(rgb: Bytes) -> Bytes:
    """The small grey picture that flow is found on. Flows and matches all have its size."""
    scale = min(1, math.sqrt(_MAX_PIXELS / (rgb.shape[0] * rgb.shape[1])))
    height, width = (max(_MIN_SIDE, round(side * scale)) for side in rgb.shape[:2])
    return resize_smooth(cast("Bytes", cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)), height, width)


def optical_flow(first: Bytes, second: Bytes) -> Floats:
    """H×W×2: how far, in x and y, each pixel of one grey picture moves to reach the next."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return cast("Floats", search.calc(first, second, None))  # type: ignore[call-overload]


def enlarge(flow: Floats, height: int, width: int) -> Floats:
    """The same motion in the pixels of a picture of another size."""
    scale = np.array([width / flow.shape[1], height / flow.shape[0]], np.float32)
    return resize_smooth(flow * scale, height, width)


def pull[T: np.generic](values: NDArray[T], flow: Floats) -> NDArray[T]:
    """For each pixel, the value where `flow` takes it; 0 outside the picture."""
    return cast("NDArray[T]", cv2.remap(values, _places(flow), None, cv2.INTER_NEAREST))  # type: ignore[call-overload]


def chain(first: Floats, second: Floats) -> Floats:
    """One flow after another. A pixel that leaves the picture on the way stays outside."""
    onward = cv2.remap(second, _places(first), None, cv2.INTER_NEAREST, borderValue=NOWHERE)  # type: ignore[call-overload]
    return cast("Floats", first + onward)


def returns(there: Floats, back: Floats) -> NDArray[np.bool_]:
    """Which pixels come home again by the opposite flow. Hidden ones seldom do."""
    miss = chain(there, back)
    return np.asarray(cv2.magnitude(miss[..., 0], miss[..., 1]) < 1)


def _places(flow: Floats) -> Floats:
    places = flow.copy()
    places[..., 0] += np.arange(flow.shape[1], dtype=np.float32)
    places[..., 1] += np.arange(flow.shape[0], dtype=np.float32)[:, None]
    return places
