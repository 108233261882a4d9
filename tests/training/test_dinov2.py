"""The dinov2 recipe, on one block of the real small DINOv2."""

import json
import shutil

import numpy as np
import pytest
import runs

import lsdgf
from lsdgf import InputError
from lsdgf.cli import main
from lsdgf.nets.blobs import IGNORED
from lsdgf.nets.transformer import FEATURES
from lsdgf.nets.weights import read_weights
from lsdgf.training import features
from lsdgf.training.feature_data import FeatureFeed, FeatureSampler
from lsdgf.training.recipe import load_recipe
from lsdgf.training.store import Store

MICRO = """\
base = "dinov2"
size = "small"
blocks = [1, 2]
width = 8
detail_width = 4
focal = 80
crop_size = 49
views = 2
batch = 2
iterations = 4
fusion_iterations = 2
snapshot_every = 2
precision = "fp32"
"""


@pytest.fixture(scope="module")
def micro(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "micro.toml"
    path.write_text(MICRO)
    return path


@pytest.fixture(scope="module")
def unbroken(data, micro, tmp_path_factory):
    run = tmp_path_factory.mktemp("unbroken") / "run"
    assert main(runs.arguments(data, micro, run)) == 0
    return run


@pytest.fixture
def sampler(data, micro, unbroken, monkeypatch):
    monkeypatch.chdir(unbroken)

    def make(*changes, stage="fusion"):
        feed = FeatureFeed.of(load_recipe(str(micro), changes), 7, stage, "")
        return FeatureSampler(Store.open(data), feed)

    return make


def test_the_model_holds_only_trained_layers_and_labels_a_frame(unbroken, data):
    layers = read_weights(unbroken / "model" / "weights.caffemodel")
    assert {"norm1", "project", "gated_fusion"} <= set(layers)
    assert not any(name.startswith("vit_") for name in layers)
    result = lsdgf.load(unbroken).predict_sample(Store.open(data).read("test_0000"))
    assert result.labels.shape == (48, 64)
    np.testing.assert_allclose(result.probabilities.sum(axis=0), 1, atol=1e-5)


def test_training_sees_the_features_that_the_model_computes(sampler, unbroken, data):
    one = sampler("views=1", "feature_dropout=0", "crop_size=257")
    fed = one.sample("train_0000", np.random.default_rng(0))[FEATURES]
    model = lsdgf.load(unbroken)
    blobs = model.prepare(Store.open(data).read("train_0000")).passes[0].blobs
    with model._network.forward(blobs) as net:
        computed = net[FEATURES].data.copy()
    height, width = computed.shape[2:]
    assert 0.5 < computed.std() < 1.5
    np.testing.assert_allclose(fed[..., :height, :width], computed, atol=0.03)
    assert not fed[..., height:, :].any()


def test_a_crop_of_the_features_lies_over_the_crop_of_the_frame(sampler):
    one = sampler("views=1", "feature_dropout=0", "balance=0", "crop_size=33")
    view = one.cache.read("train_0001", 0)
    whole = (view.levels * view.steps + view.lows) * one.gains + one.offsets
    corners = set()
    for seed in range(12):
        crop = one.sample("train_0001", np.random.default_rng(seed))
        distance = np.abs(whole - crop[FEATURES][0, :, :1, :1]).sum(axis=0)
        top, left = np.unravel_index(distance.argmin(), distance.shape)
        wanted = view.sample.label[16 * top :, 16 * left :][:33:2, :33:2] - np.uint8(1)
        assert np.array_equal(crop["label"][0, 0, : len(wanted), : wanted.shape[1]], wanted)
        corners.add((top, left))
    assert len(corners) > 3


def test_odd_views_are_mirrored(sampler, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cache = sampler("zoom=1").cache
    plain, other = (cache.read("train_0000", view).sample for view in (0, 1))
    assert np.array_equal(plain.label, other.label[:, ::-1])
    assert np.array_equal(plain.hha, other.hha[:, ::-1])
    assert not np.array_equal(plain.rgb, other.rgb[:, ::-1])


def test_balance_evens_out_the_classes(sampler):
    def commonest_share(balance):
        one = sampler(f"balance={balance}", "batch=64", "iter_size=1")
        labels = np.concatenate([each["label"].ravel() for each in one.batch(0)[0]])
        counts = np.bincount(labels[labels != IGNORED].astype(int))
        return counts.max() / counts.sum()

    assert commonest_share(1) < 0.75 * commonest_share(0)


def test_a_resumed_run_mends_its_cache_and_ends_like_an_unbroken_one(
    break_off, train, run, unbroken
):
    break_off(12 + 3)
    first, second, *_ = (run / "features").iterdir()
    first.write_bytes(first.read_bytes()[:-100])
    second.unlink()
    train().succeeded()
    assert runs.weights(run) == runs.weights(unbroken)


def test_runs_can_share_their_features(train, run, unbroken, monkeypatch):
    monkeypatch.setenv(features.FOLDER_VARIABLE, str(unbroken / "features"))
    monkeypatch.delattr(features, "frozen_net")
    train("seed=1", "validation_rooms=1").succeeded()
    assert not (run / "features").exists()
    assert json.loads((run / "validation.json").read_text())["frames"] == 2


def test_plain_caffe_trains_the_same_weights(unbroken, tmp_path):
    shutil.copytree(unbroken, tmp_path / "copy", ignore=shutil.ignore_patterns("*_iter_*", "*.npy"))
    done = runs.caffe_tool("train", "-solver", "streams_solver.prototxt", cwd=tmp_path / "copy")
    assert done.returncode == 0, done.stderr
    name = "streams_iter_4.caffemodel"
    ours, theirs = read_weights(unbroken / name), read_weights(tmp_path / "copy" / name)
    assert np.array_equal(ours["project"][0], theirs["project"][0])


def test_fine_tuning_starts_from_a_models_layers(train, run, unbroken):
    outcome = train(f"weights={unbroken}", "base_lr=0", "fusion_lr=0").succeeded()
    assert "project" in outcome.err
    assert runs.weights(run) == runs.weights(unbroken)


@pytest.mark.parametrize("change", ["blocks=[2,1]", "blocks=[13]", "crop_size=41", "rates=[1]"])
def test_bad_settings_are_refused(train, change):
    train(change).refused("--set", change.partition("=")[0])


def test_a_run_of_another_family_is_refused(cli, data, unbroken):
    cli(*runs.arguments(data, "tiny", unbroken)).refused("family dinov2, not aspp")


@pytest.mark.parametrize(
    "front_end", [None, {"size": "small", "blocks": [1]}, {"size": "small", "blocks": [1, 3]}]
)
def test_a_card_that_names_another_front_end_is_refused(unbroken, tmp_path, front_end):
    folder = shutil.copytree(unbroken / "model", tmp_path / "model")
    card = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(card | {"front_end": front_end}))
    with pytest.raises(InputError, match=r"front end|no weights for"):
        lsdgf.load(folder)
