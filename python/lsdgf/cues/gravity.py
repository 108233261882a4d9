"""Which way is down: along the normals of floors, and across those of walls."""

import math
from collections.abc import Sequence
from dataclasses import astuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lsdgf import _native
from lsdgf.cues.surface import Surface

_STEP = 3
_TOLERANCES = (45,) * 5 + (15,) * 5  # degrees
# Directions whose fit differs by less than this, for each normal, are equally good.
_TIE = 0.005


def estimate_gravity(surface: Surface) -> NDArray[np.float64]:
    """A unit vector in the camera's axes, from measured pixels alone (Gupta et al., CVPR 2013)."""
    normals = _coarse_normals(surface)
    products = normals[:, None] * normals[None]
    gravity = np.array([0.0, 1.0, 0.0])
    for tolerance in map(math.radians, _TOLERANCES):
        alignment = abs(np.einsum("in,i->n", normals, gravity))
        walls, floors = alignment < math.sin(tolerance), alignment > math.cos(tolerance)
        misfit = np.einsum("ijn,n->ij", products, walls.astype(np.float64) - floors)
        values, vectors = np.linalg.eigh(misfit)
        # A lone wall fits every direction along it. Of the best, take the nearest to the last.
        best = vectors[:, values <= values[0] + _TIE * np.count_nonzero(walls | floors)]
        nearest = best @ (gravity @ best)
        if length := np.linalg.norm(nearest):
            gravity = nearest / length
    return gravity


def roll_of(gravity: Sequence[float]) -> float:
    """Degrees by which gravity leans to the right of the picture's own down.

    A camera that looks almost straight up or down has no roll to speak of, and gets 0.
    """
    x, y, z = gravity
    return math.degrees(math.atan2(x, y)) if math.hypot(x, y) > abs(z) / 2 else 0.0


def _coarse_normals(surface: Surface) -> NDArray[np.float64]:
    """3×N normals of 21×21 windows, for the cells of a grid that hold a measurement."""
    weights = surface.measured.astype(np.float32)
    normals = _native.fit_normals(
        surface.inverse_depth, weights, astuple(surface.camera), radius=10, step=_STEP
    )
    cell = np.ones((_STEP, _STEP), np.uint8)
    near_measured = cv2.dilate(surface.measured.view(np.uint8), cell)[::_STEP, ::_STEP] > 0
    usable = near_measured & normals.any(axis=0)
    return normals.reshape(3, -1).compress(usable.ravel(), axis=1).astype(np.float64)
