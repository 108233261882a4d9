"""The Python data layers that the training prototxts name."""

import json
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from pathlib import Path
from typing import Any, ClassVar

import caffe
import numpy as np

from lsdgf import ranks
from lsdgf.errors import InputError
from lsdgf.training.feed import BatchFeed, Feed
from lsdgf.training.portion import Portion
from lsdgf.training.sampling import Batch, Batches, Sampler
from lsdgf.training.store import Store
from lsdgf.training.view_sampling import ViewFeed, ViewSampler

GIVEN_STORE: ContextVar[Store | None] = ContextVar("store", default=None)
"""The data of `lsdgf train`, which neither the prototxt nor the environment may replace."""

_AHEAD = 2  # batches


class BatchData(caffe.Layer):  # type: ignore[misc]
    """Feeds what a `Batches` makes. `param_str` is a `BatchFeed` in JSON.

    After the sampler's own tops come `loss_scale`, a scalar, and optionally `keys` for dropout.
    `LSDGF_DATA` names the prepared folder, in place of the one in `param_str`.
    Each of several ranks makes and feeds only its portion of the batch.
    """

    FEED: ClassVar[type[BatchFeed]]
    SAMPLER: ClassVar[Any]
    """A subclass of `Batches`, made from the store and the feed."""

    waited = 0.0
    """Seconds for which the net has stood still in this layer."""

    def setup(self, bottom: Any, top: Any) -> None:
        self.feed = feed = self.FEED.model_validate(json.loads(self.param_str))
        self.sampler: Batches[Any] = self.SAMPLER(_open_store(feed), feed)
        if feed.batch % feed.iter_size:
            raise InputError(f"data layer: iter_size must divide the batch of {feed.batch}.")
        self.team = ranks.current()
        self.portion = Portion.of(feed.batch, feed.iter_size, self.team)
        count = self.portion.in_pass(0).stop
        self.shapes = self.sampler.shapes(count) | {"loss_scale": (), "keys": (count, 2)}
        if len(top) == len(self.shapes) - 1:
            del self.shapes["keys"]
        if bottom or len(top) != len(self.shapes):
            raise InputError(f"data layer: give it no bottom, and the tops {list(self.shapes)}.")
        self.reader = ThreadPoolExecutor(1, "lsdgf-data")
        self.batches: dict[int, Future[Batch]] = {}
        self.passes = 0
        self.loss_scale = 0.0

    def reshape(self, bottom: Any, top: Any) -> None:
        for index, shape in enumerate(self.shapes.values()):  # `top` can only be indexed
            top[index].reshape(*shape)

    def forward(self, bottom: Any, top: Any) -> None:
        started = time.perf_counter()
        iteration, part = self._position()
        # Outside a solver, as under `caffe time`, each pass follows on from the last.
        self.passes = iteration * self.portion.passes + part + 1
        if iteration not in self.batches:
            self._read_ahead(iteration)
        batch = self.batches[iteration].result()
        if part == 0:
            # The solver divides by its passes, and the loss layer does not divide at all.
            self.loss_scale = self.portion.passes / max(1, sum(self.team.gather(batch.labelled)))
        samples, loss_scale = batch.samples[self.portion.in_pass(part)], self.loss_scale
        if not samples:  # This rank has run out, but its solver takes as many passes as the others.
            samples, loss_scale = batch.samples[:1], 0.0
        for index, name in enumerate(self.shapes):
            if name == "loss_scale":
                top[index].data[...] = loss_scale
            else:
                arrays = [sample[name] for sample in samples]
                top[index].reshape(sum(map(len, arrays)), *arrays[0].shape[1:])
                np.concatenate(arrays, out=top[index].data)
        # Last, so that the reader does not compete for Python's lock while the net stands still.
        self._read_ahead(iteration)
        self.waited += time.perf_counter() - started

    def backward(self, top: Any, propagate_down: Any, bottom: Any) -> None:
        """Data has no gradient."""

    def _read_ahead(self, iteration: int) -> None:
        self.batches = {
            wanted: self.batches.get(wanted)
            or self.reader.submit(self.sampler.batch, wanted, self.portion.slots)
            for wanted in range(iteration, iteration + 1 + _AHEAD)
        }

    def _position(self) -> tuple[int, int]:
        if (position := caffe.solver_position()) is None:
            return divmod(self.passes, self.portion.passes)
        iteration, part, iter_size = position
        if iter_size != self.portion.passes:
            raise InputError(
                f"data layer: its iter_size is {self.feed.iter_size} and the solver's is "
                f"{iter_size}. Make them equal."
            )
        return iteration, part


class FrameData(BatchData):
    """Crops: `rgb`, `hha` or both, as the stage needs (N×3×S×S); `affinity`, `label` (N×1×S×S)."""

    FEED, SAMPLER = Feed, Sampler


class ViewData(BatchData):
    """One sample a pass: `rgb`, `hha` or both (V×3×H×W), and the target's `label` (1×1×H×W).

    In the pooling stage, `ids` (V×1×H×W) and `target_ids` (1×1×H×W) come before the label.
    """

    FEED, SAMPLER = ViewFeed, ViewSampler


def _open_store(feed: BatchFeed) -> Store:
    store = GIVEN_STORE.get()
    if store is None:
        folder = Path(os.environ.get("LSDGF_DATA") or feed.data)
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder. Set LSDGF_DATA to the prepared data.")
        store = Store.open(folder)
    if len(store.classes.names) != feed.classes:
        raise InputError(
            f"{store.folder}: it has {len(store.classes.names)} classes and the net has "
            f"{feed.classes}. Write prototxts for it with `python -m lsdgf.nets prototxts`."
        )
    return store
