"""Our DINOv2 against the published one."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from nets.reference.make_dinov2 import picture, some
from safetensors import safe_open

from lsdgf.nets import hub
from lsdgf.nets.builder import Builder
from lsdgf.nets.dinov2_weights import converted, shrinking_matrix
from lsdgf.nets.front_end import DIMENSIONS, PATCH, FrontEnd
from lsdgf.nets.transformer import FEATURES, add_blocks, norm_weights
from lsdgf.nets.weights import copy_into
from lsdgf.runtime import as_prototxt, load_caffe

slow = pytest.mark.skipif("LSDGF_SLOW" not in os.environ, reason="set LSDGF_SLOW=1")


def published_features(size, precision):
    """With the 14×14 filters and the last normalisation as they are published."""
    front_end = FrontEnd(size=size, blocks=(6, DIMENSIONS[size].blocks))
    path, rgb, builder = hub.fetch(front_end.source), picture(size), Builder()
    builder.add("rgb", "Input", shape={"dim": list(rgb.shape)})
    filters = {"num_output": front_end.dimensions.channels, "kernel_size": 14, "stride": 14}
    add_blocks(
        builder, front_end, builder.add("patches", "Convolution", builder.spec.rgb, **filters)
    )
    caffe = load_caffe(precision=precision)
    with as_prototxt(builder.finish("")) as file:
        net = caffe.Net(file, caffe.TEST)
    copy_into(net, (layer for layer in converted(path, front_end) if layer[0] in net.params))
    with safe_open(path, framework="numpy") as file:
        first, last = (
            [file.get_tensor(f"{name}.{kind}") for kind in ("weight", "bias")]
            for name in ("embeddings.patch_embeddings.projection", "layernorm")
        )
    norms = norm_weights(front_end, *(np.tile(values, 2) for values in last))
    copy_into(net, (norms | {"patches": first}).items())
    try:
        return net.forward(rgb=rgb)[FEATURES].copy()
    finally:
        load_caffe(precision="fp32")


@pytest.mark.parametrize(
    ("size", "engine", "precision", "tolerance"),
    [
        ("small", "fast", "fp32", 1e-4),
        ("small", "caffe", "fp32", 1e-4),
        ("small", "fast", "bf16", 5e-2),
        pytest.param("base", "fast", "fp32", 1e-4, marks=slow),
        pytest.param("large", "fast", "fp32", 1e-4, marks=slow),
    ],
)
def test_features_agree_with_transformers(size, engine, precision, tolerance, monkeypatch):
    """reference/make_dinov2.py wrote the numbers."""
    monkeypatch.setenv("LSDGF_ENGINE", engine)
    theirs = np.load(Path(__file__).with_name("reference") / "dinov2.npz")[size]
    ours = some(published_features(size, precision))
    error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    print(f"relative error {error:.1e}")
    assert error < tolerance


def test_the_first_filters_see_a_patch_shrunk_around_their_centre():
    window = np.random.default_rng(0).random((PATCH + 1, PATCH + 1), np.float32)
    halves = window.repeat(2, 0).repeat(2, 1)[1:-1, 1:-1]
    shrinking = shrinking_matrix(14)
    wanted = cv2.resize(halves, (14, 14), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(shrinking @ window @ shrinking.T, wanted, atol=1e-5)
