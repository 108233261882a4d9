"""ONNX Runtime against Caffe."""

import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import toy
from caffe.proto import caffe_pb2
from google.protobuf import text_format
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import lsdgf
from lsdgf.cues.sample import Sample
from lsdgf.export import decoder
from lsdgf.export.graph import OPSET, Graph
from lsdgf.inference.card import ModelCard, save_model
from lsdgf.inference.deploy import check_net
from lsdgf.nets import hub
from lsdgf.nets.definition import deploy_net
from lsdgf.nets.weights import to_message
from lsdgf.runtime import as_prototxt, load_caffe
from lsdgf.training.recipe import load_recipe

EVERY_LAYER = Path(__file__).with_name("every_layer.prototxt").read_text()


def session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


def random_model(folder, net, **card):
    """The toy model's classes on another net, with weights that keep the maps lively."""
    random = np.random.default_rng(0)
    net = text_format.Parse(str(net), caffe_pb2.NetParameter())
    weights = {
        name: [random.normal(0, np.prod(s[1:]) ** -0.5, s).astype(np.float32) for s in shapes]
        for name, shapes in check_net(net, 5).items()
        if not name.startswith("vit_")
    }
    card = ModelCard.read(toy.MODEL).model_copy(update=card)
    save_model(folder, card, net, to_message(weights, net))
    return folder


def assert_agrees(cli, folder, sizes):
    file = folder.with_suffix(".onnx")
    cli("export", folder, "--out", file).succeeded()
    onnx.checker.check_model(file, full_check=True)
    runtime, model = session(file), lsdgf.load(folder, precision="fp32")
    random = np.random.default_rng(1)
    for size in sizes:
        rgb, hha = random.integers(0, 256, (2, *size, 3), np.uint8)
        rows, columns = np.indices(size)
        regions = (rows + columns // 2) // 11 * 50 + columns // 13
        sample = Sample(rgb, hha, regions.astype(np.uint16), None, model.card.focal)
        expected = model.predict_sample(sample)
        inputs = {"rgb": rgb, "hha": hha, "regions": regions.astype(np.int32)}
        labels, probabilities, gate = runtime.run(None, inputs)
        assert np.mean(labels == expected.labels) >= 0.999
        np.testing.assert_allclose(probabilities, expected.probabilities, atol=2e-4)
        np.testing.assert_allclose(gate, expected.gate, atol=2e-4)
    assert probabilities.std((1, 2)).max() > 0.002


def test_every_layer_type(cli, tmp_path):
    assert_agrees(cli, random_model(tmp_path / "m", EVERY_LAYER), [(1, 1), (16, 650), (97, 70)])


@pytest.mark.parametrize("changes", [[], ["last_window_at_test=15"]])
def test_the_vgg_family(cli, tmp_path, changes):
    net = deploy_net(load_recipe("tiny", changes), 5)
    assert_agrees(cli, random_model(tmp_path / "m", net), [(16, 17), (96, 128)])


def test_the_dinov2_family(cli, tmp_path):
    recipe = load_recipe("dinov2", ["size=small", "blocks=[1, 2]", "width=32"])
    try:
        hub.fetch(recipe.front_end.source)
    except lsdgf.InputError as error:
        pytest.skip(str(error))
    folder = random_model(tmp_path / "m", deploy_net(recipe, 5), front_end=recipe.front_end)
    assert_agrees(cli, folder, [(17, 40), (100, 130)])


@given(
    size=st.tuples(st.integers(1, 20), st.integers(1, 20)),
    radius=st.integers(1, 12),
    stride=st.integers(0, 5),
    step=st.integers(1, 3),
)
def test_the_decoder_at_any_window_stride_and_size(size, radius, stride, step):
    """A stride of 0 stands for LSAvePooling."""
    random, window = np.random.default_rng(0), 2 * radius + 1
    sides = [(side - 1) * max(stride, 1) * step + 1 for side in size]
    inputs = {
        "x": random.normal(size=(1, 2, *size)).astype(np.float32),
        "ids": random.integers(-1, 2, (1, 1, *sides), np.int32),
    }
    model = onnx.ModelProto(ir_version=8, opset_import=[onnx.helper.make_opsetid("", OPSET)])
    graph = Graph(model.graph)
    if stride:
        kind, top = "LSUnpooling", decoder.unpool(graph, "x", "ids", window, stride)
    else:
        kind, top = "LSAvePooling", decoder.average(graph, "x", "ids", window)
    model.graph.output.add(name=top)
    text = ""
    for name, array in inputs.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, element, [None] * 4))
        text += f"input: '{name}' input_shape {{ dim: {list(array.shape)} }}\n"
    text += f"""layer {{ name: 'y' type: '{kind}' bottom: 'x' bottom: 'ids' top: 'y'
                pooling_param {{ kernel_size: {window} stride: {max(stride, 1)} }} }}"""
    caffe = load_caffe(precision="fp32")
    with as_prototxt(text) as file:
        expected = caffe.Net(file, caffe.TEST).forward(**inputs)["y"].copy()
    [found] = session(model.SerializeToString()).run(None, inputs)
    np.testing.assert_allclose(found, expected, atol=1e-4, strict=True)


@pytest.mark.parametrize("size", [(640, 480), (48, 36)])
def test_the_example_in_the_docs_labels_as_predict_does(cli, tmp_path, monkeypatch, capfd, size):
    monkeypatch.chdir(tmp_path)
    rgb, metres, _ = toy.frame(*size)
    Image.fromarray(rgb).save("rgb.png")
    Image.fromarray(toy.millimetres(metres)).save("depth.png")
    cli("export", toy.MODEL, "--out", "model.onnx").succeeded()
    page = (Path(__file__).parents[2] / "docs" / "export.md").read_text()
    [example] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    names = {}
    exec(example.replace("525, 525, 319.5, 239.5", toy.camera(*size)), names)
    expected = lsdgf.load(toy.MODEL).predict(rgb, metres, toy.camera(*size))
    assert np.mean(names["labels"] == expected.labels) >= 0.999
    assert capfd.readouterr().out.removeprefix("In the middle: ").strip() in toy.NAMES


def test_refusals_leave_no_file(cli, tmp_path):
    model, out = shutil.copytree(toy.MODEL, tmp_path / "model"), tmp_path / "out" / "a.onnx"
    cli("export", model, "--out", tmp_path).refused(".onnx")
    cli("export", model, "--out", model / "weights.caffemodel").refused("overwrite")
    (model / "weights.caffemodel").write_bytes(b"")
    cli("export", model, "--out", out).refused("empty")
    odd = random_model(tmp_path / "odd", EVERY_LAYER.replace("pool: MAX", "pool: STOCHASTIC"))
    cli("export", odd, "--out", out).refused("max")
    assert not out.parent.exists()


def test_a_region_count_out_of_range_is_refused():
    with pytest.raises(lsdgf.InputError, match="count=0"):
        lsdgf.regions(*toy.frame()[:2], toy.camera(), count=0)
