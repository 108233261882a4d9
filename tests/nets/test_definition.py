from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from lsdgf.nets.__main__ import main as write_files
from lsdgf.nets.definition import deploy_net, train_net
from lsdgf.nets.solver import solver
from lsdgf.runtime import load_caffe
from lsdgf.training.recipe import BUILT_IN, load_recipe
from lsdgf.training.recipes.aspp import AsppRecipe

COMMITTED = Path(__file__).parents[2] / "prototxt"


def texts(folder):
    return {path.name: path.read_text() for path in folder.glob("*.prototxt")}


def build(recipe, classes, tmp_path):
    caffe, path = load_caffe(), tmp_path / "deploy.prototxt"
    path.write_text(str(deploy_net(recipe, classes)))
    return caffe.Net(str(path), caffe.TEST)


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_committed_prototxts_are_the_generators(name, tmp_path):
    write_files(["prototxts", name, str(tmp_path)])
    assert len(texts(tmp_path)) == 2 * len(load_recipe(name).stages) + 1
    advice = f"Run: python -m lsdgf.nets prototxts {name} prototxt/{name}"
    assert texts(COMMITTED / name) == texts(tmp_path), advice


def test_the_papers_sizes(tmp_path):
    net = build(AsppRecipe(), 40, tmp_path)
    sizes = {
        "pool1": (64, 209),
        "pool5": (512, 53),
        "fc6_r24": (1024, 53),
        "fc8": (40, 53),
        "avepool1": (40, 105),
        "deconv2": (40, 209),
        "score": (40, 417),
    }
    for name, (channels, side) in sizes.items():
        assert tuple(net.blobs[f"{name}_hha"].shape) == (1, channels, side, side)
    assert (net.inputs, sorted(net.outputs)) == (["rgb", "hha", "affinity"], ["gate", "prob"])
    assert tuple(net.params["gated_fusion"][0].shape) == (40, 80, 1, 1)


def test_the_papers_settings():
    train = {layer.name: layer for layer in train_net(AsppRecipe(), 40, "fusion").layer}
    deploy = {layer.name: layer for layer in deploy_net(AsppRecipe(), 40).layer}
    decoder = [f"{name}_rgb" for name in ("unpool1", "avepool1", "unpool2", "avepool2")]
    assert [train[name].pooling_param.kernel_size for name in decoder] == [5, 5, 5, 11]
    assert [deploy[name].pooling_param.kernel_size for name in decoder] == [5, 5, 5, 15]
    dilated = ("conv4_3", "conv5_1", "fc6_r6", "fc6_r12", "fc6_r18", "fc6_r24")
    dilations = [train[f"{name}_rgb"].convolution_param.dilation for name in dilated]
    assert dilations == [[], [2], [6], [12], [18], [24]]
    assert train["gated_fusion"].param[0].lr_mult == 1000  # a listed departure
    assert train["deconv1_rgb"].param[0].lr_mult == pytest.approx(0.01)
    assert (
        sum(
            layer.dropout_param.dropout_ratio for layer in train.values() if layer.type == "Dropout"
        )
        == 8
    )
    for stage, rate in zip(AsppRecipe().stages, (1e-3, 1e-3, 1e-6), strict=True):
        one = solver(AsppRecipe(), stage)
        assert (one.type, one.lr_policy, one.max_iter) == ("SGD", "poly", 20_000)
        numbers = (one.base_lr, one.power, one.momentum, one.weight_decay)
        assert numbers == pytest.approx((rate, 0.9, 0.9, 5e-4))


def test_the_output_is_the_gated_mix_renormalised(tmp_path):
    net, random = (
        build(load_recipe("tiny", ["crop_size=17"]), 5, tmp_path),
        np.random.default_rng(0),
    )
    for weights, *_ in net.params.values():
        weights.data[...] = random.normal(size=weights.data.shape) / np.sqrt(weights.data[0].size)
    pictures = {name: random.normal(size=(1, 3, 17, 17)) for name in ("rgb", "hha")}
    out = net.forward(
        blobs=["score_rgb", "score_hha"], affinity=np.ones((1, 1, 17, 17)), **pictures
    )
    rgb, hha = (softmax(out[f"score_{name}"], axis=1) for name in pictures)
    mix = out["gate"] * rgb + (1 - out["gate"]) * hha
    assert np.ptp(out["gate"]) > 0.05
    np.testing.assert_allclose(out["prob"], mix / mix.sum(axis=1, keepdims=True), atol=1e-5)
