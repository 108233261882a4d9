"""VGG-16's ImageNet weights, whole or cut down to DeepLab's front end."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors import safe_open

from lsdgf.nets.weights import Weights

# Where each block's convolutions stand in torchvision's `features`.
_FEATURES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))


def vgg16(path: Path) -> Weights:
    """The layers up to fc7, with fc6 and fc7 as convolutions."""
    with safe_open(path, framework="numpy") as file:
        tensors = file.get_tensors()
    weights = {
        f"conv{block}_{index}": [tensors[f"features.{place}.{kind}"] for kind in ("weight", "bias")]
        for block, places in enumerate(_FEATURES, 1)
        for index, place in enumerate(places, 1)
    }
    for name, layer in (("fc6", "fc1"), ("fc7", "fc2")):
        weights[name] = [tensors[f"pre_logits.{layer}.{kind}"] for kind in ("weight", "bias")]
    return weights


def front_end(path: Path, rates: Sequence[int], width: int) -> Weights:
    """One stream's layers up to fc7, without the stream's suffix. All branches start alike."""
    weights = vgg16(path)
    (filters6, bias6), (filters7, bias7) = weights.pop("fc6"), weights.pop("fc7")
    # Evenly spaced filters, so for 1,024 every fourth, and taps 0, 3 and 6 of fc6's 7×7.
    step = len(bias6) // width
    some = slice(0, width * step, step)
    fc6, fc7 = [filters6[some, :, ::3, ::3], bias6[some]], [filters7[some, some], bias7[some]]
    for name, arrays in (("fc6", fc6), ("fc7", fc7)):
        kept = [np.ascontiguousarray(array) for array in arrays]
        weights |= {f"{name}_r{rate}": kept for rate in rates}
    return weights
