"""The nets, weights and inputs that both sides are given. Nothing here loads Caffe or PyTorch."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

CLASSES = 40

type Array = NDArray[np.float32]
type Layer = dict[str, Any]
"""A LayerParameter as a dictionary."""


@dataclass(frozen=True)
class NetWork:
    """A net on fixed inputs. With `backward`, the gradient of `output` is noise."""

    prototxt: str
    layers: list[Layer]
    inputs: dict[str, tuple[int, ...]]
    output: str
    backward: bool = False
    precision: str = "fp32"
    regions: Array | None = None

    def input(self, name: str) -> Array:
        if name == "affinity" and self.regions is not None:
            return self.regions
        return noise(name, self.inputs[name])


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
