"""STD2P's training samples: a labelled frame, and views drawn from the sequence around it."""

from copy import deepcopy
from dataclasses import replace
from typing import Literal

import numpy as np

from lsdgf.cues.sample import Sample
from lsdgf.errors import InputError
from lsdgf.nets.blobs import Blob, Normalisation, size_at_focal, to_blobs
from lsdgf.nets.pooling import Correspondence, TimeWindow, ViewCount
from lsdgf.training.feed import BatchFeed
from lsdgf.training.recipes.shared import FUSION, STREAMS
from lsdgf.training.recipes.std2p import FCN_STRIDE, POOLING
from lsdgf.training.sampling import KEY_LIMIT, Batches, augment
from lsdgf.training.store import Store


class ViewFeed(BatchFeed):
    """For `ViewData`."""

    stage: Literal["rgb", "hha", "fusion", "pooling"]
    views: ViewCount
    time_window: TimeWindow
    correspondence: Correspondence

    @property
    def streams(self) -> tuple[str, ...]:
        return (self.stage,) if self.stage in STREAMS else STREAMS

    @property
    def tops(self) -> tuple[str, ...]:
        return (*self.streams, *(("ids", "target_ids") if self.stage == POOLING else ()), "label")


class ViewSampler(Batches[ViewFeed]):
    """The target comes first. A short sequence gives fewer views, and none is drawn twice."""

    def __init__(self, store: Store, feed: ViewFeed) -> None:
        super().__init__(store, feed, (*STREAMS, FUSION, POOLING).index(feed.stage))
        self._unzoomed = feed.model_copy(update={"zoom": 1})

    def shapes(self, count: int) -> dict[str, tuple[int, ...]]:
        """The smallest that the net takes. Each sample brings its own."""
        if count != 1:
            raise InputError("data layer: a pass takes one sample. Make iter_size the batch.")
        side = FCN_STRIDE + 1
        return {name: (1, 3 if name in STREAMS else 1, side, side) for name in self.feed.tops}

    def sample(self, name: str, random: np.random.Generator) -> dict[str, Blob]:
        near = [at for at in self.store.offsets(name) if abs(at) <= self.feed.time_window]
        offsets = [0, *sorted(random.permutation(near)[: self.feed.views - 1].tolist())]
        keys = random.integers(KEY_LIMIT, size=(len(offsets), 2)).astype(np.float32)
        focal = self.focal * self.feed.zoom ** random.uniform(-1, 1)
        views = [self._scaled(name, offset, focal) for offset in offsets]
        blobs = [
            # From equal random numbers, all views get one crop, one mirror and one exposure.
            self._blobs(replace(view, label=views[0].label), deepcopy(random))
            for view in views
        ]
        stacked = {key: np.concatenate([one[key] for one in blobs]) for key in self.feed.streams}
        ids = np.concatenate([one["affinity"] for one in blobs])
        return stacked | {
            "ids": ids,
            "target_ids": ids[:1],
            "label": blobs[0]["label"],
            "keys": keys,
        }

    def _scaled(self, name: str, offset: int, focal: float) -> Sample:
        """A view whose regions are the target's."""
        view = self.store.view(name, offset)
        size = size_at_focal(view.sample, focal)
        return replace(view.sample.resized(*size), regions=view.ids(self.feed.correspondence, size))

    def _blobs(self, view: Sample, random: np.random.Generator) -> dict[str, Blob]:
        cropped = augment(view, self._unzoomed, random)
        return to_blobs(cropped, Normalisation(), stride=FCN_STRIDE, pad_regions=False)
