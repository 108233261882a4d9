"""Training batches, as a pure function of the seed, the stage and the iteration.

Nothing here remembers a position or a random state, so a resumed run needs neither restored.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lsdgf.cues.sample import Sample
from lsdgf.nets.blobs import IGNORED, Blob, Normalisation, at_focal, to_blobs
from lsdgf.training.feed import BatchFeed, Feed
from lsdgf.training.recipes.shared import FUSION, STREAMS, Augmentation
from lsdgf.training.rooms import split_rooms
from lsdgf.training.store import Store

CACHE_BYTES = 256 << 20
KEY_LIMIT = 1 << 24  # float32 holds whole numbers exactly up to here

_ORDER, _SAMPLE = range(2)  # keep the two uses of a seed apart


def model_focal(wanted: float, store: Store) -> float:
    """The focal length to train at. Enlarging the frames would only cost time."""
    return min(wanted, store.focal)


class Batch(NamedTuple):
    samples: list[dict[str, Blob]]
    labelled: int
    """How many of their pixels count in the loss."""


class Batches[F: BatchFeed](ABC):
    """The order of the frames and each sample's random numbers. Subclasses make the samples."""

    def __init__(self, store: Store, feed: F, stage_number: int) -> None:
        self.store = store
        self.feed = feed
        self.frames, _ = split_rooms(store, feed.validation_rooms)
        self.focal = model_focal(feed.focal, store)
        self._seed = (feed.seed, stage_number)

    @abstractmethod
    def shapes(self, count: int) -> dict[str, tuple[int, ...]]:
        """The data layer's tops for `count` samples, but for `loss_scale` and `keys`."""

    @abstractmethod
    def sample(self, name: str, random: np.random.Generator) -> dict[str, Blob]:
        """The blobs of one sample of that frame."""

    def batch(self, iteration: int, slots: Iterable[int] | None = None) -> Batch:
        """The samples of one iteration, or only those at `slots`."""
        samples = []
        for slot in range(self.feed.batch) if slots is None else slots:
            random = np.random.default_rng((*self._seed, _SAMPLE, iteration, slot))
            keys = random.integers(KEY_LIMIT, size=(1, 2)).astype(np.float32)
            samples.append({"keys": keys} | self.sample(self.frame_at(iteration, slot), random))
        labelled = sum(int(np.count_nonzero(each["label"] != IGNORED)) for each in samples)
        return Batch(samples, labelled)

    def frame_at(self, iteration: int, slot: int) -> str:
        """Each epoch visits every frame once, in an order of its own."""
        epoch, place = divmod(iteration * self.feed.batch + slot, len(self.frames))
        return self.frames[int(_order((*self._seed, _ORDER, epoch), len(self.frames))[place])]


class Sampler(Batches[Feed]):
    """Crops of the prepared frames."""

    def __init__(self, store: Store, feed: Feed) -> None:
        super().__init__(store, feed, (*STREAMS, FUSION).index(feed.stage))
        self._cache: dict[str, Sample] = {}
        self._cached_bytes = 0

    def shapes(self, count: int) -> dict[str, tuple[int, ...]]:
        side = self.feed.crop_size
        pictures = dict.fromkeys(self.feed.streams, (count, 3, side, side))
        return {**pictures, **dict.fromkeys(("affinity", "label"), (count, 1, side, side))}

    def sample(self, name: str, random: np.random.Generator) -> dict[str, Blob]:
        sample = augment(self._read(name), self.feed, random)
        return to_blobs(sample, Normalisation(), (self.feed.crop_size,) * 2)

    def _read(self, name: str) -> Sample:
        """The cache fills once. Under shuffled epochs, evicting frames would gain nothing."""
        if name in self._cache:
            return self._cache[name]
        sample = at_focal(self.store.read(name), self.focal)
        if self._cached_bytes < CACHE_BYTES:
            self._cache[name] = sample
            self._cached_bytes += 9 * sample.regions.size  # colour, HHA, ids and label
        return sample


@lru_cache(maxsize=2)
def _order(seed: tuple[int, ...], count: int) -> NDArray[np.int64]:
    return np.random.default_rng(seed).permutation(count)


def augment(sample: Sample, settings: Augmentation, random: np.random.Generator) -> Sample:
    """Zoom, crop and mirror all four maps alike. A frame smaller than the crop stays whole."""
    sample = at_focal(sample, sample.focal * settings.zoom ** random.uniform(-1, 1))
    size = settings.crop_size
    top, left = (random.integers(max(0, side - size) + 1) for side in sample.regions.shape)
    step = -1 if settings.mirror and random.random() < 0.5 else 1

    def cut[T: np.generic](array: NDArray[T]) -> NDArray[T]:
        return array[top : top + size, left : left + size][:, ::step]

    assert sample.label is not None
    rgb, hha, regions, label = sample.rgb, sample.hha, sample.regions, sample.label
    cropped = Sample(cut(rgb), cut(hha), cut(regions), cut(label), sample.focal)
    return jittered(cropped, settings.colour_jitter, random)


def jittered(sample: Sample, jitter: float, random: np.random.Generator) -> Sample:
    """Vary the exposure, and each channel's white balance by a third as much."""
    if not jitter:
        return sample
    gains = (1 + random.uniform(-jitter, jitter)) * (1 + random.uniform(-jitter, jitter, 3) / 3)
    rgb = np.minimum(sample.rgb * gains.astype(np.float32), 255).astype(np.uint8)
    return replace(sample, rgb=rgb)
