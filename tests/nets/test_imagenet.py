from pathlib import Path

import numpy as np
import pytest
from caffe_nets import shapes_of
from safetensors import safe_open

from lsdgf import InputError
from lsdgf.cues.sample import Sample
from lsdgf.frames.classes import load_classes
from lsdgf.nets import hub
from lsdgf.nets.blobs import Normalisation, to_blobs
from lsdgf.nets.definition import deploy_net
from lsdgf.nets.initial import initial_weights
from lsdgf.nets.weights import copy_into, matching
from lsdgf.runtime import load_caffe
from lsdgf.training.recipes.aspp import AsppRecipe


@pytest.fixture(scope="module")
def vgg():
    try:
        return hub.fetch("vgg16")
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def weights(vgg):
    return initial_weights(AsppRecipe(), load_classes("nyu40"))


@pytest.mark.parametrize("stream", ["rgb", "hha"])
def test_conv1_and_conv2_agree_with_pytorch(weights, stream, tmp_path):
    """reference/make_vgg.py wrote the numbers. They cover the normalisation too."""
    reference = np.load(Path(__file__).with_name("reference") / "vgg.npz")
    caffe, path = load_caffe(), tmp_path / "deploy.prototxt"
    path.write_text(str(deploy_net(AsppRecipe(), 40)))
    net = caffe.Net(str(path), caffe.TEST)
    shapes = {k: v for k, v in shapes_of(net).items() if not k.startswith(("fc8", "gated"))}
    fitting = matching(weights, shapes, path)
    copy_into(net, ((k, fitting[k]) for k in fitting if k.startswith(("conv1", "conv2"))))
    picture = reference["picture"]
    sample = Sample(picture, picture, np.ones(picture.shape[:2], np.uint16), None, 500.0)
    for name, blob in to_blobs(sample, Normalisation()).items():
        net.blobs[name].reshape(*blob.shape)
        net.blobs[name].data[...] = blob
    net.forward(end=f"relu2_2_{stream}")
    for name in ("conv1_2", "conv2_2"):
        ours = net.blobs[f"{name}_{stream}"].data[0, :, ::4, ::4]
        np.testing.assert_allclose(ours, reference[name], atol=1e-4 * reference[name].max())


def test_fc6_and_fc7_keep_every_fourth_filter(vgg, weights):
    with safe_open(vgg, framework="numpy") as file:
        fc1, fc2 = (file.get_slice(f"pre_logits.fc{n}.weight")[8:9][0] for n in (1, 2))
    assert weights["fc6_r18_hha"][0][2, 5, 1, 2] == fc1[5, 3, 6]
    assert weights["fc7_r6_rgb"][0][2, 3, 0, 0] == fc2[12, 0, 0]
