"""The nets, weights and inputs that both sides are given. Nothing here loads Caffe or PyTorch."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

CLASSES = 40
REPEATS = 10  # of a single pass on a GPU, between two readings of the clock

type Array = NDArray[np.float32]
type Layer = dict[str, Any]
"""A LayerParameter as a dictionary."""


@dataclass(frozen=True)
class SolverWork:
    """An SGD solver, for Caffe and in plain numbers."""

    prototxt: str
    passes: int
    rate: float
    momentum: float
    decay: float


@dataclass(frozen=True)
class NetWork:
    """A net on fixed inputs. With `backward`, the gradient of `output` is noise.

    An input that is `given` is repeated over the batch. The others are noise.
    """

    prototxt: str
    layers: list[Layer]
    inputs: dict[str, tuple[int, ...]]
    output: str
    backward: bool = False
    precision: str = "fp32"
    given: dict[str, Array] = field(default_factory=dict)
    solver: SolverWork | None = None

    def input(self, name: str) -> Array:
        shape = self.inputs[name]
        return np.resize(self.given[name], shape) if name in self.given else noise(name, shape)


@dataclass
class GpuRace:
    """A row of the GPU's table. The rows of one `heat` fit on the device together."""

    title: str
    heat: str
    work: NetWork
    ways: dict[str, dict[str, Any]]
    """The peer's ways by name, as arguments of `peer.Way`."""


@dataclass(frozen=True)
class StepWork:
    """Steps of the fusion stage, on prepared data."""

    solver: Path
    layers: list[Layer]
    feed: str
    precision: str


@dataclass(frozen=True)
class FrameWork:
    """Labels for one frame, from its pixels."""

    model: Path
    layers: list[Layer]
    rgb: NDArray[np.uint8]
    depth: Array
    precision: str


@dataclass(frozen=True)
class ModelWork:
    """One pass of a trained model's net over a frame's blobs."""

    model: Path
    layers: list[Layer]
    weights: Path
    """All of its weights, the front end's too, as a pickle that needs no Caffe."""
    blobs: dict[str, Array]
    precision: str


def noise(name: str, shape: tuple[int, ...]) -> Array:
    """Seeded by `name`. A short run of draws is repeated, since 75 million take seconds."""
    draws = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(100_003, np.float32)
    return np.resize(draws, shape)


def parameter(layer: str, index: int, shape: tuple[int, ...]) -> Array:
    """Weights that keep activations in the range of a trained net's."""
    gain = 0.1 if index else (2 / np.prod(shape[1:])) ** 0.5
    values = noise(f"{layer}/{index}", shape)
    values *= gain / 30 if layer.startswith("fc8") else gain
    return values
