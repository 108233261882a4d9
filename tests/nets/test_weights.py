import corruption
import numpy as np
import pytest
from caffe_nets import shapes_of

from lsdgf import InputError
from lsdgf.nets.definition import deploy_net
from lsdgf.nets.weights import copy_into, matching, read_weights, to_message
from lsdgf.runtime import load_caffe
from lsdgf.training.recipes.aspp import AsppRecipe

RECIPE = AsppRecipe(weights="scratch", widths=(2,) * 5, depths=(1,) * 5, branch_width=2, rates=(1,))


@pytest.fixture
def net(tmp_path):
    caffe, path = load_caffe(), tmp_path / "deploy.prototxt"
    path.write_text(str(deploy_net(RECIPE, 3)))
    return caffe.Net(str(path), caffe.TEST)


@pytest.fixture
def weights(net):
    random = np.random.default_rng(0)
    return {
        name: [random.standard_normal(shape, np.float32) for shape in shapes]
        for name, shapes in shapes_of(net).items()
    }


@pytest.fixture
def path(tmp_path):
    return tmp_path / "weights.caffemodel"


def write(path, weights):
    path.write_bytes(to_message(weights, deploy_net(RECIPE, 3)).SerializeToString())


def checked(path, net):
    return matching(read_weights(path), shapes_of(net), path)


def test_caffe_reads_what_we_write(net, weights, path):
    write(path, weights)
    net.copy_from(str(path))
    for name, arrays in weights.items():
        assert all(
            map(np.array_equal, [blob.data for blob in net.params[name]], arrays, strict=True)
        )


def test_we_read_what_caffe_writes(net, weights, path):
    copy_into(net, weights.items())
    net.save(str(path))
    read = checked(path, net)
    for name, arrays in weights.items():
        assert all(map(np.array_equal, read[name], arrays, strict=True))


def test_a_missing_layer_is_named(net, weights, path):
    del weights["conv3_1_hha"]
    write(path, weights)
    with pytest.raises(InputError, match=r"no weights .*conv3_1_hha"):
        checked(path, net)


@pytest.mark.parametrize("change", [lambda w, b: [w[:, :1], b], lambda w, b: [w]])
def test_a_wrong_shape_is_named(net, weights, path, change):
    weights["conv1_1_rgb"] = change(*weights["conv1_1_rgb"])
    write(path, weights)
    with pytest.raises(InputError, match=r"conv1_1_rgb has 2×.* the net has 2×3×3×3 and 2"):
        checked(path, net)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_dead_weights_are_named(net, weights, path, value):
    weights["gated_fusion"][1][0] = value
    write(path, weights)
    with pytest.raises(InputError, match=r"gated_fusion.*not finite"):
        checked(path, net)


def test_a_file_cut_off_anywhere_is_refused(net, weights, path):
    write(path, weights)
    whole = path.read_bytes()
    between_layers = len(
        to_message(dict(list(weights.items())[:3]), deploy_net(RECIPE, 3)).SerializeToString()
    )
    for size in (between_layers, *range(0, len(whole), 97)):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=path.name):
            checked(path, net)


@pytest.mark.parametrize("content", [b"<html>Not found</html>", b"\n\x03net"])
def test_other_files_are_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(InputError, match=path.name):
        read_weights(path)


def test_corrupt_weights_fit_or_are_refused(net, weights, path):
    write(path, weights)
    whole, refused = path.read_bytes(), 0
    for seed in range(corruption.count(100)):
        path.write_bytes(corruption.corrupt(whole, seed))
        try:
            copy_into(net, checked(path, net).items())
        except InputError:
            refused += 1
    assert refused > corruption.count(100) / 2
