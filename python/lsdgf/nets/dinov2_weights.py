"""DINOv2's published weights, as the parameters of our layers."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors import safe_open

from lsdgf.nets.blobs import Blob
from lsdgf.nets.front_end import FROZEN, PATCH, FrontEnd


def converted(path: Path, front_end: FrontEnd) -> Iterator[tuple[str, list[Blob]]]:
    """Each layer's name and parameters, read one layer at a time."""
    with safe_open(path, framework="numpy") as file:

        def pair(name: str) -> list[Blob]:
            return [file.get_tensor(f"{name}.{kind}") for kind in ("weight", "bias")]

        def scaled(name: str, layer_scale: str) -> list[Blob]:
            (weights, bias), scale = pair(name), file.get_tensor(f"{layer_scale}.lambda1")
            weights *= scale[:, None]
            return [weights, bias * scale]

        filters, bias = pair("embeddings.patch_embeddings.projection")
        shrinking = shrinking_matrix(filters.shape[-1])
        yield f"{FROZEN}patches", [shrinking.T @ filters @ shrinking, bias]

        of_class, *of_patches = file.get_tensor("embeddings.position_embeddings")[0]
        side = math.isqrt(len(of_patches))
        class_token = file.get_tensor("embeddings.cls_token").ravel() + of_class
        yield f"{FROZEN}tokens", [np.transpose(of_patches).reshape(1, -1, side, side), class_token]

        for block in range(1, front_end.blocks[-1] + 1):
            at = f"encoder.layer.{block - 1}"
            parts = [pair(f"{at}.attention.attention.{part}") for part in ("query", "key", "value")]
            joined = map(np.concatenate, zip(*parts, strict=True))
            last = scaled(f"{at}.attention.output.dense", f"{at}.layer_scale1")
            yield f"{FROZEN}attention{block}", [*pair(f"{at}.norm1"), *joined, *last]
            last = scaled(f"{at}.mlp.fc2", f"{at}.layer_scale2")
            yield f"{FROZEN}mlp{block}", [*pair(f"{at}.norm2"), *pair(f"{at}.mlp.fc1"), *last]


def shrinking_matrix(side: int) -> Blob:
    """Area averaging from the PATCH pixels around a pixel's centre down to `side` pixels.

    Folded into the first filters, it lets the net take the same picture as the decoder, with a
    token centred on every PATCH-th pixel. The two end pixels count half.
    """
    outer = np.linspace(-PATCH / 2, PATCH / 2, side + 1)[:, None]
    inner = np.arange(PATCH + 2) - (PATCH + 1) / 2
    overlap = np.minimum(outer[1:], inner[1:]) - np.maximum(outer[:-1], inner[:-1])
    return np.asarray(overlap.clip(0) * side / PATCH, np.float32)
