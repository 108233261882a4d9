"""The data layer of the paper's nets when their first blocks are frozen: crops of their output."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from pydantic import Field

from lsdgf.cues.sample import Sample
from lsdgf.nets.blobs import STRIDE, Blob, Normalisation, to_blobs
from lsdgf.nets.deeplab import blocks_net
from lsdgf.nets.weights import INITIAL, Weights, copy_into, read_weights
from lsdgf.progress import Progress
from lsdgf.training.features import ViewCache, frozen_net, output_of
from lsdgf.training.feed import Feed
from lsdgf.training.layers import BatchData
from lsdgf.training.recipes.aspp import FIRST_CACHED_BLOCK
from lsdgf.training.recipes.shared import FUSION, STREAMS, VggShape
from lsdgf.training.sampling import Batches, model_focal
from lsdgf.training.store import Store


class BlockFeed(VggShape, Feed):
    frozen_blocks: int = Field(ge=FIRST_CACHED_BLOCK, le=5)
    views: int = Field(ge=1)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(f"pool{self.frozen_blocks}_{stream}" for stream in self.streams)

    def caches(self, run: Path, store: Store) -> list[BlockCache]:
        """One for each stream, on the weights that the run starts from."""
        initial = read_weights(run / INITIAL)
        return [BlockCache(run, store, self, stream, initial) for stream in self.streams]


class BlockCache(ViewCache):
    def __init__(
        self, run: Path, store: Store, feed: BlockFeed, stream: str, initial: Weights
    ) -> None:
        self.stream = stream
        self.definition = blocks_net(stream, feed, feed.frozen_blocks)
        names = [layer.name for layer in self.definition.layer if layer.type == "Convolution"]
        self.weights = {name: initial[name] for name in names}
        digest = hashlib.sha256(str(self.definition).encode())
        for name in names:
            for array in initial[name]:
                digest.update(array)
        super().__init__(run, store, feed, digest.hexdigest(), model_focal(feed.focal, store))

    def extractor(self, progress: Progress) -> Callable[[Sample], Blob]:
        net = frozen_net(self.definition)
        copy_into(net, self.weights.items())
        return lambda sample: output_of(net, self.stream, sample, STRIDE)


class BlockSampler(Batches[BlockFeed]):
    def __init__(self, store: Store, feed: BlockFeed) -> None:
        super().__init__(store, feed, (*STREAMS, FUSION).index(feed.stage))
        self.caches = feed.caches(Path(), store)  # Caffe runs from inside the run's folder.
        for cache in self.caches:
            cache.fill(self.frames, feed.views)
        self.side = feed.crop_size // STRIDE + 1

    def shapes(self, count: int) -> dict[str, tuple[int, ...]]:
        feed, pixels = self.feed, self.feed.crop_size
        maps = (count, feed.widths[feed.frozen_blocks - 1], self.side, self.side)
        planes = dict.fromkeys(("affinity", "label"), (count, 1, pixels, pixels))
        return {**dict.fromkeys(feed.inputs, maps), **planes}

    def sample(self, name: str, random: np.random.Generator) -> dict[str, Blob]:
        number = int(random.integers(self.feed.views))
        views = [cache.read(name, number) for cache in self.caches]
        corner = views[0].corner(self.side, random)
        crops = [view.crop(corner, self.side, STRIDE) for view in views]
        planes = to_blobs(crops[0].sample, Normalisation(), (self.feed.crop_size,) * 2)
        maps = (crop.features(self.side, crop.steps, crop.lows) for crop in crops)
        blobs = dict(zip(self.feed.inputs, maps, strict=True))
        return blobs | {name: planes[name] for name in ("affinity", "label")}


class BlockData(BatchData):
    """Tops: the last frozen pool of each of the stage's streams, `affinity` and `label`."""

    FEED, SAMPLER = BlockFeed, BlockSampler
