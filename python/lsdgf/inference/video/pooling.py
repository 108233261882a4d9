"""From a net's maps of many frames to the pooled classes of one frame's regions.

A frame's maps are reduced at once to a column for each of its regions, which is all that later
targets need of them. The arithmetic is that of STD2P's Caffe layers.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsdgf.cues.arrays import Ids, resize_nearest
from lsdgf.cues.correspondence import Linked, walk
from lsdgf.errors import InputError
from lsdgf.frames.text import shorten
from lsdgf.inference.model import Model, NetInput
from lsdgf.inference.pooling import Pooler, Table
from lsdgf.inference.result import Maps
from lsdgf.nets.pooling import SCORES, Pooling

MAX_WINDOW = 1000


@dataclass(frozen=True)
class RegionScores:
    """C×R values, and the R numbers of pixels that they come from."""

    values: Table
    pixels: Table


@dataclass(frozen=True)
class View:
    """All that is kept of a frame."""

    linked: Linked
    scores: RegionScores


@dataclass(frozen=True)
class Pooled:
    """C×R probabilities of a target's regions, and the R numbers of views that they come from."""

    probabilities: Table
    views: NDArray[np.int32]


class VideoPooling:
    """Pools an STD2P model's scores as it was trained to, and averages others' probabilities."""

    def __init__(self, model: Model, window: int | None = None) -> None:
        self._model = model
        self._settings = settings = model.card.pooling or Pooling()
        self._pooler = Pooler(settings.spatial, settings.temporal)
        self.output = SCORES if model.card.pooling else "prob"
        if window is None:
            window = min(settings.time_window, MAX_WINDOW)
        self.window = whole_number(window, "--window", 0, MAX_WINDOW)

    def measure(self, net_input: NetInput, regions: Ids) -> RegionScores:
        """Run the net on a frame, and pool its maps over the frame's regions."""
        with self._model.maps(net_input, self.output) as [maps]:
            scores = self.reduce(maps, regions)
        if not np.isfinite(scores.values).all():
            raise self._model.not_a_number()
        return scores

    def reduce(self, maps: Maps, regions: Ids) -> RegionScores:
        """The maps may be smaller than the frame, and then a thin region may have no pixel."""
        ids = resize_nearest(regions, *maps.shape[1:])
        values, pixels = (
            _widened(table[0], int(regions.max()))
            for table in self._pooler.regions(maps[None], ids[None])
        )
        if not pixels.all():
            rows, columns = np.nonzero((pixels == 0).take(regions - 1))
            lost, first = np.unique(regions[rows, columns] - 1, return_index=True)
            rows = rows[first] * ids.shape[0] // regions.shape[0]
            columns = columns[first] * ids.shape[1] // regions.shape[1]
            values[:, lost], pixels[lost] = maps[:, rows, columns], 1
        return RegionScores(values, pixels)

    def pool(self, views: Sequence[View], target: int) -> Pooled:
        tables = walk([view.linked for view in views], target)
        values, counts = self._by_target_region(
            [views[index].scores for index in tables], list(tables.values())
        )
        pooled = self._pooler.views(values, counts)
        if self._model.card.pooling:
            pooled = np.exp(pooled - pooled.max(0))
        return Pooled(pooled / pooled.sum(0), np.count_nonzero(counts, axis=0).astype(np.int32))

    def _by_target_region(
        self, scores: list[RegionScores], tables: list[Ids]
    ) -> tuple[Table, Table]:
        """What `RegionPooling` would give for the views' whole maps and their matched ids.

        Each view goes in as a picture of one column, a pixel for each region. Several regions can
        share an id, so a mean is weighted by their sizes, which ride along as one more channel.
        """
        height = max(len(each.pixels) for each in scores)
        values = np.stack([_widened(each.values, height) for each in scores])
        ids = np.stack([_widened(table[1:], height) for table in tables])[..., None]
        if self._settings.spatial == "max":
            return self._pooler.regions(values[..., None], ids)
        pixels = np.stack([_widened(each.pixels, height) for each in scores])[:, None]
        means, counts = self._pooler.regions(np.hstack([values * pixels, pixels])[..., None], ids)
        return means[:, :-1] / np.maximum(means[:, -1:], 1), counts


def whole_number(given: Any, name: str, least: int, most: int | None = None) -> int:
    try:
        number = operator.index(given)
    except TypeError:
        number = least - 1
    if number < least or (most is not None and number > most):
        upper = "" if most is None else f" to {most}"
        raise InputError(f"{name} {shorten(given)}: give a whole number from {least}{upper}.")
    return number


def _widened[T: np.generic](table: NDArray[T], regions: int) -> NDArray[T]:
    """`table` with zeros for further regions."""
    if table.shape[-1] == regions:
        return table
    wide = np.zeros((*table.shape[:-1], regions), table.dtype)
    wide[..., : table.shape[-1]] = table
    return wide
