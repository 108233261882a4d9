"""A frozen front end's features of each training frame, computed once and kept on disk.

A file holds one view of one frame as a single NumPy record, which is mapped and not read.
"""

import hashlib
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path
from typing import Any

import caffe
import numpy as np
from numpy.typing import NDArray

from lsdgf import ranks
from lsdgf.atomic import whole_file
from lsdgf.cues.sample import Sample
from lsdgf.inference.views import Views
from lsdgf.nets import hub
from lsdgf.nets.blobs import Blob, Normalisation, to_blobs
from lsdgf.nets.dinov2_weights import converted
from lsdgf.nets.front_end import PATCH, FrontEnd
from lsdgf.nets.transformer import front_end_net, norm_weights
from lsdgf.nets.weights import copy_into
from lsdgf.progress import SILENT, Progress
from lsdgf.ranks.team import Team
from lsdgf.runtime import as_prototxt
from lsdgf.training.feed import BatchFeed
from lsdgf.training.sampling import jittered
from lsdgf.training.store import Store

CACHING = "Caching features"
FOLDER_VARIABLE = "LSDGF_FEATURES"

_METHOD = 1  # Raise it when the files' contents change, so that old ones are not found.
_FRAMES_FOR_STATISTICS, _LEAST_VARIANCE = 64, 1e-5
_PICTURES = ("rgb", "hha", "regions", "label")


@dataclass(frozen=True)
class View:
    """A frame as the front end saw it. The features are `levels · steps + lows`."""

    sample: Sample
    levels: NDArray[np.uint8]
    steps: Blob
    lows: Blob

    def corner(self, side: int, random: np.random.Generator) -> tuple[int, int]:
        """Crops are pushed back in from beyond the ends, or the border would rarely be seen."""
        rooms = (max(0, length - side) for length in self.levels.shape[1:])
        top, left = (np.clip(random.integers(-n // 2, n + n // 2 + 1), 0, n) for n in rooms)
        return int(top), int(left)

    def crop(self, corner: tuple[int, int], side: int, stride: int) -> View:
        """Up to `side` features each way, and the pixels that they lie on."""
        (top, left), pixels = corner, (side - 1) * stride + 1
        pictures: dict[str, Any] = {
            key: getattr(self.sample, key)[top * stride :, left * stride :][:pixels, :pixels]
            for key in _PICTURES
        }
        levels = self.levels[:, top : top + side, left : left + side]
        return replace(self, sample=replace(self.sample, **pictures), levels=levels)

    def features(self, side: int, gains: Blob, offsets: Blob) -> Blob:
        """`levels · gains + offsets`, padded with zeros to 1×C×side×side."""
        features = np.ascontiguousarray(self.levels).astype(np.float32)
        features *= gains
        features += offsets
        if min(features.shape[1:]) < side:
            features = np.pad(features, [(0, 0), *((0, side - n) for n in features.shape[1:])])
        return features[None]


class ViewCache(ABC):
    """View 0 of a frame is plain. The others are zoomed and recoloured, and odd ones mirrored."""

    def __init__(
        self, run: Path, store: Store, feed: BatchFeed, source: object, focal: float
    ) -> None:
        """The `repr` of `source` tells this front end from any other."""
        self.folder = Path(os.environ.get(FOLDER_VARIABLE) or run / "features").absolute()
        self.store = store
        self.focal = focal
        self._source = source
        self._variation = feed.mirror, feed.zoom, feed.colour_jitter

    @abstractmethod
    def extractor(self, progress: Progress) -> Callable[[Sample], Blob]:
        """Load the front end. The function gives C×h×w, which holds until its next call."""

    def fill(self, frames: Sequence[str], views: int, progress: Progress = SILENT) -> None:
        """Compute the views that are missing or cut off."""
        wanted = [(name, view) for name in frames for view in range(views)]
        missing = [one for one in wanted if not self._has(*one)]
        team = ranks.current()
        self._compute(team.lead(lambda: missing), len(wanted), team, progress)
        # Where the machines do not share the folder, a rank still lacks the others' part.
        unseen = [one for one in missing if not self._has(*one)]
        self._compute(unseen, len(wanted), Team(), progress)

    def read(self, name: str, view: int) -> View:
        record = np.asarray(np.load(self._path(name, view), mmap_mode="r"))
        rgb, hha, regions, label = (record[key] for key in _PICTURES)
        sample = Sample(rgb, hha, regions, label, self.focal)
        return View(sample, record["levels"], record["steps"], record["lows"])

    def _compute(
        self, missing: list[tuple[str, int]], total: int, team: Team, progress: Progress
    ) -> None:
        if not missing:
            return
        extract = team.leader_first(lambda: self.extractor(progress))  # It may download.

        def compute(name: str, view: int) -> None:
            sample = self._vary(name, view)
            _write(self._path(name, view), sample, extract(sample))

        with progress.task(CACHING, total, total - len(missing)) as advance:
            for _ in team.merged(starmap(compute, team.mine(missing)), len(missing)):
                advance()

    def _has(self, name: str, view: int) -> bool:
        try:
            self.read(name, view)
        except OSError, ValueError, EOFError:
            return False
        return True

    def _path(self, name: str, view: int) -> Path:
        """Named by all that decides its contents, so that runs can share a folder."""
        contents = self.store.manifest.frames[name].digest
        key = (_METHOD, contents, self._source, self.focal, view, view and self._variation)
        return self.folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npy"

    def _vary(self, name: str, view: int) -> Sample:
        sample, (mirror, zoom, jitter) = self.store.read(name), self._variation
        random = np.random.default_rng((int(self.store.manifest.frames[name].digest, 16), view))
        scale = zoom ** random.uniform(-1, 1) if view else 1
        *_, (sample, _) = Views(mirror and view % 2 == 1, (scale,)).of(sample, self.focal)
        return jittered(sample, jitter, random) if view else sample


class FeatureCache(ViewCache):
    """Of a DINOv2."""

    def __init__(self, run: Path, store: Store, front_end: FrontEnd, feed: BatchFeed) -> None:
        super().__init__(run, store, feed, front_end, feed.focal)
        self.front_end = front_end

    def extractor(self, progress: Progress) -> Callable[[Sample], Blob]:
        front_end = self.front_end
        weights = converted(hub.fetch(front_end.source, progress), front_end)
        net = frozen_net(front_end_net(front_end))
        copy_into(net, weights)
        ones = np.ones(front_end.channels, np.float32)
        copy_into(net, norm_weights(front_end, ones, 0 * ones).items())
        return lambda sample: output_of(net, "rgb", sample, PATCH)

    def standardisation(self, frames: Sequence[str]) -> tuple[Blob, Blob]:
        """The gains and offsets, C×1×1, that give each feature mean 0 and variance 1.

        Without them a few channels are twenty times as large as the rest, and drown them.
        """
        chosen = frames[:: math.ceil(len(frames) / _FRAMES_FOR_STATISTICS)]
        mean, square = np.zeros((2, self.front_end.channels, 1, 1))
        for name in chosen:
            view = self.read(name, 0)
            features = view.levels * view.steps + view.lows
            mean += features.mean(axis=(1, 2), keepdims=True) / len(chosen)
            square += np.square(features).mean(axis=(1, 2), keepdims=True) / len(chosen)
        gains = 1 / np.sqrt(np.maximum(square - mean**2, _LEAST_VARIANCE))
        return gains.astype(np.float32), (-mean * gains).astype(np.float32)


def frozen_net(definition: Any) -> Any:
    with as_prototxt(definition) as file:
        net = caffe.Net(file, caffe.TEST)
    net.reuse_memory()
    return net


def output_of(net: Any, picture: str, sample: Sample, stride: int) -> Blob:
    """Run a net that has one input, the sample's `picture`, and one output."""
    blob = to_blobs(sample, Normalisation(), stride=stride)[picture]
    net.blobs[picture].reshape(*blob.shape)
    [output] = net.forward(**{picture: blob}).values()
    return np.asarray(output[0])


def _write(path: Path, sample: Sample, features: Blob) -> None:
    """Each channel is kept in 256 levels, from its least to its greatest value in this view."""
    lows = features.min(axis=(1, 2), keepdims=True)
    steps = np.maximum((features.max(axis=(1, 2), keepdims=True) - lows) / 255, 1e-12)
    features -= lows - steps / 2
    features /= steps
    fields: dict[str, Any] = {"steps": steps, "lows": lows, "levels": features.astype(np.uint8)}
    fields |= {key: getattr(sample, key) for key in _PICTURES}
    layout = np.dtype([(key, v.dtype, v.shape) for key, v in fields.items()], align=True)
    with whole_file(path) as temporary:
        np.save(temporary, np.array(tuple(fields.values()), layout))
