"""A model folder is data: whatever it holds, loading it gives a model or a refusal."""

import json
import os
import shutil
from collections import Counter

import corruption
import numpy as np
import pytest
import toy
from caffe_nets import shapes_of
from google.protobuf import text_format

import lsdgf
from lsdgf.inference.card import DEPLOY, WEIGHTS, ModelCard, save_model
from lsdgf.inference.deploy import read_deploy
from lsdgf.nets.definition import deploy_net
from lsdgf.nets.weights import read_weights, to_message
from lsdgf.runtime import load_caffe
from lsdgf.training.recipe import load_recipe

FILES = (ModelCard.FILE, DEPLOY, WEIGHTS)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(toy.MODEL, tmp_path / "my model")


@pytest.fixture
def predict(cli, tmp_path, folder):
    toy.write_frames(tmp_path, ["1"])

    def predict(model=folder):
        options = ["--out", tmp_path / "out", "--model", model, "--camera", toy.camera()]
        return cli("predict", tmp_path / "rgb", tmp_path / "depth", *options)

    return predict


@pytest.fixture
def refused(predict, folder, tmp_path):
    """The command and the API refuse in the same words, and nothing is written."""

    def refused(*words):
        outcome = predict().refused(*words)
        with pytest.raises(lsdgf.InputError) as refusal:
            lsdgf.load(folder)
        assert str(refusal.value) in outcome.err
        assert not (tmp_path / "out").exists()

    return refused


def new_net():
    return load_caffe().proto.caffe_pb2.NetParameter()


def definition():
    return text_format.Parse((toy.MODEL / DEPLOY).read_text(), new_net())


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def test_version_1_opens_wherever_it_lies(folder, tmp_path):
    assert json.loads((folder / ModelCard.FILE).read_text())["version"] == 1
    (tmp_path / "run").mkdir()
    model = lsdgf.load(folder.rename(tmp_path / "run/model").parent)
    toy.assert_right(model.predict(*toy.frame()[:2], toy.camera()).labels)
    assert model.fingerprint == lsdgf.load(toy.MODEL).fingerprint


def test_saving_keeps_only_what_the_deployed_net_needs(tmp_path):
    snapshot = to_message(read_weights(toy.MODEL / WEIGHTS), definition())
    snapshot.name = "/home/someone/run"
    snapshot.layer[0].blobs[0].diff.append(1)
    snapshot.layer.add(name="data", type="Python").python_param.param_str = "/home/someone/data"
    save_model(tmp_path / "model", ModelCard.read(toy.MODEL), definition(), snapshot)
    assert (tmp_path / "model" / WEIGHTS).read_bytes() == (toy.MODEL / WEIGHTS).read_bytes()
    assert lsdgf.load(tmp_path / "model").card == ModelCard.read(toy.MODEL)


@pytest.mark.parametrize("recipe", ["tiny", "paper"])
def test_generated_nets_pass_with_the_shapes_that_caffe_gives_them(tmp_path, recipe):
    (path := tmp_path / DEPLOY).write_text(str(deploy_net(load_recipe(recipe), 254)))
    shapes = read_deploy(path, checked := new_net(), 254)
    path.write_text(str(checked))
    caffe = load_caffe()
    assert shapes == shapes_of(caffe.Net(str(path), caffe.TEST))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, ["version 2", "newer"]),
        ({"format": "something else"}, ["format"]),
        ({"focal": -1}, ["focal"]),
        ({"cues": {"method": 99}}, ["cues.method"]),
        ({"weights": "/some/other/file"}, ["weights", "unknown key"]),
        ({"classes": {"names": ["a"], "colours": [[1, 2, 3]]}}, ["1 classes"]),
    ],
)
def test_a_bad_card_is_refused(folder, refused, change, words):
    card = folder / ModelCard.FILE
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    refused(ModelCard.FILE, *words)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("share", [None, 0, 0.5])
def test_a_missing_empty_or_cut_off_file_is_refused(folder, refused, name, share):
    data = (folder / name).read_bytes()
    (folder / name).unlink()
    if share is not None:
        (folder / name).write_bytes(data[: int(share * len(data))])
    refused(name)


@pytest.mark.parametrize("name", FILES)
def test_a_pipe_in_place_of_a_file_is_refused(folder, refused, name):
    (folder / name).unlink()
    os.mkfifo(folder / name)
    refused(name, "ordinary file")


def test_names_that_are_not_valid_unicode_do_no_harm(folder, predict):
    edit(folder / ModelCard.FILE, '"toy"', r'"\ud800"')
    edit(folder / ModelCard.FILE, '"red"', r'"\ud800\u0000"')
    predict().succeeded()


def test_an_unfinished_run_is_refused(predict, tmp_path):
    (tmp_path / "run.json").write_text("{}")
    predict(tmp_path).refused("not finished", "lsdgf train")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda weights: weights.pop("conv_hha"), "no weights"),
        (lambda weights: weights["conv_hha"].pop(), "wrong shapes"),
        (lambda weights: weights["conv_hha"][0].fill(np.nan), "not finite"),
        (lambda weights: weights.update(conv_hha=weights["gated_fusion"]), "wrong shapes"),
    ],
)
def test_bad_weights_are_refused_by_layer(folder, refused, change, cause):
    weights = read_weights(folder / WEIGHTS)
    change(weights)
    (folder / WEIGHTS).write_bytes(to_message(weights, definition()).SerializeToString())
    refused(WEIGHTS, "conv_hha", cause)


def test_weights_that_overflow_give_no_picture(folder, predict, tmp_path):
    weights = read_weights(folder / WEIGHTS)
    weights["conv_rgb"][0].fill(3e38)
    (folder / WEIGHTS).write_bytes(to_message(weights, definition()).SerializeToString())
    predict().refused(WEIGHTS, "not a number")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        ('layer {type: "Python" python_param {module: "planted" layer: "L"}}', "Python"),
        ('layer {type: "HDF5Output" hdf5_output_param {file_name: "touched"}}', "HDF5Output"),
        ('layer {type: "HDF5Data" hdf5_data_param {source: "touched"}}', "HDF5Data"),
        ('layers {type: HDF5_OUTPUT hdf5_output_param {file_name: "touched"}}', "layers"),
        ('layer {type: "ReLU" bottom: "prob" python_param {module: "planted"}}', "python_param"),
    ],
)
def test_a_net_runs_no_code_and_touches_no_file(folder, refused, monkeypatch, layer, cause):
    (folder / "planted.py").write_text("open('touched', 'w').close()")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    with (folder / DEPLOY).open("a") as file:
        file.write(layer)
    refused(DEPLOY, cause)
    assert not (folder / "touched").exists()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("num_output: 5", "num_output: 2000000000", [DEPLOY, "num_output"]),
        ("num_output: 5", "num_output: 500", [WEIGHTS, "conv_rgb"]),
        ("kernel_size: 3", "kernel_size: 61", [WEIGHTS, "conv_rgb"]),
        ("pad: 2", "pad: 20000", [DEPLOY, "pad"]),
        ("pad: 2", "pad_h: 20000", [DEPLOY, "pad_h"]),
        ("pad: 2", "pad: 2 group: 0", [DEPLOY, "group"]),
        ("stride: 2", "stride: 0", [DEPLOY, "stride"]),
        ("stride: 2", "stride: 1", [DEPLOY, "larger"]),
        ('type: "ReLU"', 'type: "ReLU" blobs {shape {dim: 2000000000}}', [DEPLOY, "blobs"]),
        ('bottom: "rgb"', 'bottom: "colour"', [DEPLOY, "conv_rgb"]),
        ('top: "prob"', 'top: "output"', [DEPLOY, "'prob'"]),
        ('bottom: "prob_hha"', 'bottom: "hha"', [DEPLOY, "cannot build"]),
    ],
)
def test_a_net_that_does_not_add_up_is_refused(folder, refused, old, new, words):
    edit(folder / DEPLOY, old, new)
    refused(*words)


def test_the_size_of_the_inputs_is_not_believed(folder, predict):
    edit(folder / DEPLOY, "dim: 65", "dim: 30000000")
    predict().succeeded()


def test_corrupted_files_give_a_result_or_a_short_refusal(folder, predict, tmp_path):
    statuses = Counter()
    for seed in range(corruption.count(90)):
        name = FILES[seed % 3]
        whole = (toy.MODEL / name).read_bytes()
        (folder / name).write_bytes(corruption.corrupt(whole, seed))
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        outcome = predict()
        if outcome.status:
            outcome.refused(folder)
        assert (tmp_path / "out/labels/1.png").exists() == (outcome.status == 0)
        statuses[name, outcome.status] += 1
        (folder / name).write_bytes(whole)
    print(sorted(statuses.items()))
    assert all(statuses[name, 2] for name in FILES)
