"""The other rows of the paper's Table 3: plain decoders, other fusions, and single streams."""

import caffe
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from lsdgf.nets import switches
from lsdgf.nets.builder import Builder
from lsdgf.nets.definition import deploy_net, family_of, parameter_shapes, train_net
from lsdgf.nets.weights import copy_into
from lsdgf.runtime import as_prototxt, load_caffe
from lsdgf.training.recipe import load_recipe

SIDE, CLASSES = 33, 5


def built(definition, phase=caffe.TEST):
    with as_prototxt(definition) as file:
        return load_caffe().Net(file, phase)


def outputs(*changes, regions=None, blobs=(), started=False):
    """Of a net with random weights. Layers of one name get the same ones."""
    recipe = load_recipe("tiny", [f"crop_size={SIDE}", *changes])
    net, random = built(deploy_net(recipe, CLASSES)), np.random.default_rng(0)
    for name, (weights, *_) in net.params.items():
        values = np.random.default_rng(list(name.encode())).normal(size=weights.data.shape)
        weights.data[...] = 1.2 * values / np.sqrt(weights.data[0].size)
    if started:
        shapes = parameter_shapes(recipe, CLASSES)
        copy_into(net, family_of(recipe, CLASSES).starting_weights(shapes).items())
    inputs = {name: random.normal(size=(1, 3, SIDE, SIDE)) for name in ("rgb", "hha")}
    stripes = np.broadcast_to(np.arange(SIDE) // 7, (1, 1, SIDE, SIDE))
    return net.forward(list(blobs), affinity=stripes if regions is None else regions, **inputs)


def dempster(p, q, ignorance):
    """The rule itself, over each pair of focal sets. Returns the masses of single classes."""
    sets = [{k} for k in range(CLASSES)] + [set(range(CLASSES))]
    first, second = ([*((1 - ignorance) * each), ignorance] for each in (p, q))
    masses = np.zeros_like(p)
    for a, mass_a in zip(sets, first, strict=True):
        for b, mass_b in zip(sets, second, strict=True):
            if len(a & b) == 1:
                masses[min(a & b)] += mass_a * mass_b
    return masses


@pytest.mark.parametrize(
    ("changes", "formula", "gate"),
    [
        (["fusion=sum"], np.add, 0.5),
        (["fusion=product"], np.multiply, 0.5),
        (["fusion=dempster-shafer"], lambda p, q: dempster(p, q, 0.1), 0.5),
        (["fusion=dempster-shafer", "ignorance=0.6"], lambda p, q: dempster(p, q, 0.6), 0.5),
        (["fusion=dempster-shafer", "ignorance=0"], np.multiply, 0.5),
        (["fusion=rgb"], lambda p, q: p, 1),
        (["fusion=hha"], lambda p, q: q, 0),
    ],
)
def test_each_fusion_follows_its_formula(changes, formula, gate):
    streams = outputs(blobs=["score_rgb", "score_hha"])
    p, q = (softmax(streams[f"score_{name}"][0], axis=0) for name in ("rgb", "hha"))
    assert np.abs(p - q).max() > 0.2
    fused, out = formula(p, q), outputs(*changes)
    np.testing.assert_allclose(out["prob"][0], fused / fused.sum(axis=0), atol=1e-5)
    assert (out["gate"] == gate).all()


def test_one_region_is_the_papers_net_without_the_affinity():
    plain = outputs("decoder=one-region")["prob"]
    np.testing.assert_array_equal(plain, outputs(regions=np.ones((1, 1, SIDE, SIDE)))["prob"])
    assert np.abs(plain - outputs()["prob"]).max() > 0.05


def unpooled(pooled_map, values):
    """Each value goes to its window's first maximum."""
    padded = np.pad(pooled_map, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=-np.inf)
    result = np.zeros_like(padded)
    for n, c, i, j in np.ndindex(values.shape):
        y, x = divmod(padded[n, c, 2 * i : 2 * i + 3, 2 * j : 2 * j + 3].argmax(), 3)
        result[n, c, 2 * i + y, 2 * j + x] += values[n, c, i, j]
    return result[..., 1:-1, 1:-1]


@given(st.integers(1, 12), st.integers(1, 12), st.sampled_from(["fp32", "bf16"]), st.integers(0))
def test_unpooling_follows_the_switches_exactly(height, width, precision, seed):
    random, builder = np.random.default_rng(seed), Builder()
    source = random.integers(3, size=(2, 3, 2 * height - 1, 2 * width - 1)).astype(float)  # ties
    values = random.integers(-9999, 9999, size=(2, 3, height, width)).astype(float)
    for name, array in (("source", source), ("values", values)):
        builder.add(name, "Input", shape={"dim": list(array.shape)})
    switches.pool(builder, "pool", builder.spec.source)
    switches.unpool(builder, "up", builder.spec.values, "pool", 3)
    net = built(builder.finish("unpooling"))
    shapes = {name: [tuple(blob.shape) for blob in blobs] for name, blobs in net.params.items()}
    copy_into(net, switches.fixed_weights(shapes).items())
    try:
        load_caffe(precision=precision)
        result = net.forward(source=source, values=values)["switch_back_up"]
    finally:
        load_caffe(precision="fp32")
    np.testing.assert_array_equal(result, unpooled(source, values))


def test_both_plain_decoders_start_as_enlargements_at_one_scale():
    def scores(decoder):
        out = outputs(f"decoder={decoder}", "crop_size=33", blobs=["score_rgb"], started=True)
        return out["score_rgb"].mean(axis=(0, 2, 3))

    smooth, switched = scores("one-region"), scores("switches")
    assert np.corrcoef(smooth, switched)[0, 1] > 0.95
    assert 0.7 < np.linalg.norm(switched) / np.linalg.norm(smooth) < 1.5


def test_every_fusion_has_the_same_second_stage():
    def learning(fusion):
        layers = train_net(load_recipe("paper", [f"fusion={fusion}"]), 40, "fusion").layer
        return {layer.name: list(layer.param) for layer in layers if layer.param}

    gated = learning("gated")
    del gated["gated_fusion"]
    assert all(learning(fusion) == gated for fusion in ("sum", "product", "dempster-shafer"))
