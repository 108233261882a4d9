"""The data layer of the nets on a frozen DINOv2: crops of cached features and of their frames."""

from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from lsdgf.nets.blobs import IGNORED, Blob, Normalisation, to_blobs
from lsdgf.nets.front_end import PATCH, Blocks, FrontEnd, Size
from lsdgf.nets.transformer import FEATURES
from lsdgf.training.features import FeatureCache
from lsdgf.training.feed import BatchFeed
from lsdgf.training.layers import BatchData
from lsdgf.training.recipes.shared import FUSION, Share
from lsdgf.training.sampling import Batches
from lsdgf.training.store import Store

_RARE_SHARE = 0.004


class FeatureFeed(BatchFeed):
    stage: Literal["streams", "fusion"]
    size: Size
    blocks: Blocks
    views: int = Field(ge=1)
    feature_dropout: Share
    balance: float = Field(ge=0, le=1)
    depth_picture: Literal["hha", "rgb"]

    @property
    def label_stride(self) -> int:
        """The loss looks at every so many pixels: as many as the stage's net can tell apart."""
        return 2 if self.stage == FUSION else 4

    @property
    def tops(self) -> list[str]:
        affinity = ["affinity"] if self.stage == FUSION else []
        return [FEATURES, self.depth_picture, *affinity, "label"]

    def cache(self, run: Path, store: Store) -> FeatureCache:
        return FeatureCache(run, store, FrontEnd(size=self.size, blocks=self.blocks), self)


class FeatureSampler(Batches[FeatureFeed]):
    def __init__(self, store: Store, feed: FeatureFeed) -> None:
        super().__init__(store, feed, int(feed.stage == FUSION))
        self.cache = feed.cache(Path(), store)  # Caffe runs from inside the run's folder.
        self.cache.fill(self.frames, feed.views)
        self.side = feed.crop_size // PATCH + 1
        self.gains, self.offsets = self.cache.standardisation(self.frames)
        self.chances = self._chances()

    def shapes(self, count: int) -> dict[str, tuple[int, ...]]:
        pixels = self.feed.crop_size
        sizes = {
            FEATURES: (self.cache.front_end.channels, self.side),
            self.feed.depth_picture: (3, pixels),
            "affinity": (1, pixels),
            "label": (1, pixels // self.feed.label_stride + 1),
        }
        return {top: (count, sizes[top][0], sizes[top][1], sizes[top][1]) for top in self.feed.tops}

    def sample(self, name: str, random: np.random.Generator) -> dict[str, Blob]:
        view = self.cache.read(name, int(random.integers(self.feed.views)))
        view = view.crop(view.corner(self.side, random), self.side, PATCH)
        blobs = to_blobs(view.sample, Normalisation(), (self.feed.crop_size,) * 2)

        label = blobs["label"][..., :: self.feed.label_stride, :: self.feed.label_stride]
        counted = random.random(label.shape) < self.chances[label.astype(np.uint8)]
        blobs["label"] = np.where(counted, label, np.float32(IGNORED))

        # Whole channels are dropped, which costs nothing here: it only changes their scale.
        kept = 1 - self.feed.feature_dropout
        dropout = (random.random(view.steps.shape) < kept).astype(np.float32) / np.float32(kept)
        gains, offsets = dropout * self.gains * view.steps, self.gains * view.lows + self.offsets
        blobs[FEATURES] = view.features(self.side, gains, dropout * offsets)
        return {name: blobs[name] for name in self.feed.tops}

    def _chances(self) -> NDArray[np.float64]:
        """For each label, the chance that a pixel counts in the loss. That weighs the classes."""
        pixels = np.zeros(IGNORED + 1)
        for name in self.frames:
            label = self.cache.read(name, 0).sample.label
            assert label is not None
            pixels += np.bincount(label[::4, ::4].ravel(), minlength=len(pixels))
        pixels = np.roll(pixels, -1)  # as `to_blobs` numbers them
        # Below this share, classes weigh alike. A few stray pixels must not starve all the others.
        rare = _RARE_SHARE * max(1, pixels[:IGNORED].sum())
        return (rare / np.maximum(pixels, rare)) ** self.feed.balance


class FeatureData(BatchData):
    """Tops: `features`, the depth stream's picture, `affinity` in the fusion stage, and `label`."""

    FEED, SAMPLER = FeatureFeed, FeatureSampler
