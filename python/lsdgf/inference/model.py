"""A trained model, from frames to labels."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lsdgf.cli.console import ConsoleProgress
from lsdgf.cues.arrays import resize_smooth
from lsdgf.cues.sample import Sample, make_sample
from lsdgf.errors import InputError
from lsdgf.frames.frame import Frame, from_arrays
from lsdgf.frames.intrinsics import CameraLike
from lsdgf.inference.card import DEPLOY, WEIGHTS, ModelCard
from lsdgf.inference.checksum import checksum
from lsdgf.inference.levelling import Levelling
from lsdgf.inference.network import Network
from lsdgf.inference.recycling import Recycler
from lsdgf.inference.result import Maps, Result, likeliest
from lsdgf.inference.shipped import find_model
from lsdgf.inference.views import Views
from lsdgf.nets.blobs import Blob, to_blobs
from lsdgf.progress import SILENT, Progress
from lsdgf.runtime import load_caffe

_ONE_VIEW = Views()


@dataclass(frozen=True)
class Pass:
    """One view of a frame, as the net takes it. Sizes are height and width."""

    blobs: dict[str, Blob]
    scaled_size: tuple[int, ...]
    """The part of the blobs that the frame fills."""
    mirrored: bool


@dataclass(frozen=True)
class NetInput:
    passes: list[Pass]
    """The first is the largest, and is not mirrored."""
    frame_size: tuple[int, ...]
    levelling: Levelling | None = None
    """The turn that the passes share, if the camera was rolled."""


class Model:
    """Made by `lsdgf.load`. Threads may share it; their passes through the net take turns."""

    def __init__(
        self,
        folder: Path,
        gpu: bool = False,
        precision: str | None = None,
        views: Views = _ONE_VIEW,
        pretrained: Path | None = None,
        progress: Progress = SILENT,
    ) -> None:
        self.folder = folder
        self.card = read_card(folder)
        self.classes = self.card.classes
        self.gpu = gpu
        self.views = views
        wanted = os.environ.get("LSDGF_PRECISION") or precision or self.card.precision
        self._network = Network(folder, self.card, gpu, wanted, pretrained, progress)
        self.precision = wanted if gpu else _on_this_cpu(wanted)
        """The arithmetic that runs, which is fp32 where the machine lacks what was asked for."""
        self._recycler = Recycler(spares=2)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal models, wherever they lie."""
        return checksum(*model_files(self.folder))

    def predict(
        self,
        rgb: ArrayLike,
        depth: ArrayLike,
        camera: CameraLike | None = None,
        gravity: ArrayLike | None = None,
        *,
        depth_scale: str | float | None = None,
    ) -> Result:
        """Label one frame. `rgb` is uint8, in RGB order; the rest is as for `lsdgf.hha`."""
        frame = from_arrays(rgb, depth, camera, gravity, depth_scale)
        return self.predict_sample(make_sample(frame, self.card.cues), frame)

    def predict_sample(self, sample: Sample, frame: Frame | None = None) -> Result:
        """Label a frame whose cues are made. The result shares no memory with it or the net.

        With the `frame` that the sample was made of, the result can write a point cloud.
        """
        net_input = self.prepare(sample)
        probabilities, gate = self._mean_maps(net_input, "prob", "gate")
        labels = self.labels_of(probabilities, net_input)
        geometry = (frame.depth.copy(), frame.camera) if frame else None
        return Result(sample.rgb.copy(), labels, probabilities, gate, self.classes, geometry)

    def prepare(self, sample: Sample) -> NetInput:
        """Level a frame and scale it to the model's focal length. This can run beside the net."""
        card = self.card
        blobs_of = partial(to_blobs, stride=card.stride, pad_regions=not card.pooling)
        levelling = Levelling.of(sample) if card.front_end else None
        level = levelling.apply(sample, card.normalisation) if levelling else sample
        passes = [
            Pass(blobs_of(view, card.normalisation), view.regions.shape, mirrored)
            for view, mirrored in self.views.of(level, card.focal)
        ]
        return NetInput(passes, sample.regions.shape, levelling)

    def label(self, net_input: NetInput) -> NDArray[np.uint8]:
        """The labels alone, which spares copying the probabilities and the gate."""
        with self.maps(net_input, "prob") as [probabilities]:
            return self.labels_of(probabilities, net_input)

    @contextmanager
    def maps(self, net_input: NetInput, *names: str) -> Iterator[list[Maps]]:
        """The outputs `names` at the first pass's scale. They hold only until the block ends."""
        first, *others = net_input.passes
        if others or net_input.levelling:
            yield self._mean_maps(net_input, *names)
        else:
            with self._network.forward(first.blobs) as blobs:
                yield [self._maps(blobs[name], first) for name in names]

    def _mean_maps(self, net_input: NetInput, *names: str) -> list[Maps]:
        """Copies of the outputs `names`, averaged over the passes at the first one's scale."""
        first, *others = net_input.passes
        with self._network.forward(first.blobs) as blobs:
            sums = [self._recycler.copy(self._maps(blobs[name], first)) for name in names]
        for other in others:
            with self._network.forward(other.blobs) as blobs:
                for name, maps in zip(names, sums, strict=True):
                    for total, plane in zip(maps, self._maps(blobs[name], other), strict=True):
                        resized = resize_smooth(plane, *total.shape)
                        total += resized[:, ::-1] if other.mirrored else resized
        if others:
            for maps in sums:
                maps /= len(net_input.passes)
        return list(map(net_input.levelling.undo, sums)) if net_input.levelling else sums

    def _maps(self, blob: Any, one: Pass) -> Maps:
        """A view of an output, without the padding."""
        if blob.data.shape[2:] != one.blobs["rgb"].shape[2:]:
            raise InputError(
                f"{self.folder / DEPLOY}: the net's output does not have its input's size. "
                "Give a model that `lsdgf train` wrote."
            )
        height, width = one.scaled_size
        return np.asarray(blob.data[0, :, :height, :width])

    def labels_of(self, probabilities: Maps, net_input: NetInput) -> NDArray[np.uint8]:
        labels = likeliest(probabilities, net_input.frame_size)
        if not labels.min():
            raise self.not_a_number()
        return labels

    def not_a_number(self) -> InputError:
        """The refusal of weights that give NaN."""
        return InputError(
            f"{self.folder / WEIGHTS}: with these weights the net's output is not a number. "
            "Copy or train the model again."
        )

    def __repr__(self) -> str:
        return f"<Model {self.folder}: recipe {self.card.recipe}, {len(self.classes)} classes>"


def _on_this_cpu(precision: str) -> str:
    build = load_caffe()._caffe.build_info()
    has_bf16 = build["native_bf16"] == "yes" and build["engine"] == "fast"
    return "bf16" if precision == "bf16" and has_bf16 else "fp32"


def model_files(folder: Path) -> list[Path]:
    return [folder / name for name in (ModelCard.FILE, DEPLOY, WEIGHTS)]


def read_card(folder: Path) -> ModelCard:
    for path in model_files(folder):
        if path.exists() and not path.is_file():  # A pipe or a device could be read for ever.
            raise InputError(f"{path}: not an ordinary file. Copy the model again.")
    return ModelCard.read(folder)


def load(
    path: str | os.PathLike[str] | None = None,
    *,
    gpu: bool = False,
    precision: str | None = None,
    flip: bool = False,
    scales: str | Sequence[float] = (1,),
    pretrained: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Model:
    """Open a shipped model ("fast" or "default"), a model folder, or a finished run.

    `precision` is "fp32", "tf32" or "bf16", by default the model's own. With `flip` and several
    `scales`, the probabilities are averaged over those views of each frame. A pretrained front end
    is downloaded once, with progress on stderr, unless `pretrained` names a folder that holds it.
    """
    progress = progress or ConsoleProgress()
    views, named = Views.parse(flip, scales), None if pretrained is None else Path(pretrained)
    return Model(find_model(path, progress), gpu, precision, views, named, progress)


def helper_threads() -> int:
    """How many threads read ahead of the net, or write behind it. The net wants the cores too."""
    return min(max(1, (os.process_cpu_count() or 1) // 2), 8)
