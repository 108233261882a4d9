"""STD2P's recipe, nets and samples, and the models that it trains."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import runs
from safetensors.numpy import save_file
from scipy.special import softmax

import lsdgf
from lsdgf import InputError
from lsdgf.cli import main
from lsdgf.cues.settings import CueSettings
from lsdgf.nets import hub
from lsdgf.nets.definition import family_of, parameter_shapes, train_net
from lsdgf.nets.solver import solver
from lsdgf.nets.weights import read_weights
from lsdgf.progress import SILENT
from lsdgf.runtime import as_prototxt, load_caffe
from lsdgf.synthetic.filmed_rooms import write_filmed_rooms
from lsdgf.training.prepare import prepare
from lsdgf.training.recipe import load_recipe
from lsdgf.training.recipes.shared import VggRecipe
from lsdgf.training.recipes.std2p import Std2pRecipe
from lsdgf.training.store import Store
from lsdgf.training.view_sampling import ViewFeed, ViewSampler

# Every source of randomness is on.
MICRO = """\
base = "std2p-tiny"
widths = [4, 4, 8, 8, 8]
depths = [1, 1, 1, 1, 1]
fc_width = 8
dropout = 0.25
views = 3
crop_size = 33
zoom = 1.2
colour_jitter = 0.2
batch = 2
iterations = 4
pooling_lr = 1e-2
snapshot_every = 2
"""
FIRST, ALONE = "train_0000", "train_0002"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Three training frames, the last without a sequence, and one test frame."""
    folder = tmp_path_factory.mktemp("std2p")
    write_filmed_rooms(folder / "rooms", 3, 1, 2, (64, 48))
    shutil.rmtree(folder / "rooms/sequences" / ALONE)
    return prepare(folder / "rooms", folder / "data", cues=CueSettings(region_count=20)).folder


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
def sampler(data, micro):
    def make(*changes):
        feed = ViewFeed.of(load_recipe(str(micro), changes), 7, "pooling", "")
        return ViewSampler(Store.open(data), feed)

    return make


def test_the_papers_net_and_solver():
    recipe = load_recipe("std2p")
    shapes = parameter_shapes(recipe, 40)
    assert shapes["fc6_hha"][0] == (4096, 512, 7, 7)
    assert shapes["score_pool4_rgb"][0] == (40, 512, 1, 1)
    layers = {layer.name: layer for layer in train_net(recipe, 40, "pooling").layer}
    rates = [layers[f"{name}_rgb"].param[0].lr_mult for name in ("conv4_3", "conv5_1", "fc6")]
    assert rates == [0, 1, 1]
    last = solver(recipe, "pooling")
    assert (last.max_iter, last.iter_size, last.power) == (1000, 10, 0)
    assert list(last.weights) == ["initial.caffemodel", "fusion_iter_2000.caffemodel"]


@pytest.mark.parametrize(
    ("variant", "in_training", "at_test"),
    [("superpixel", 1, 1), ("superpixel+", 11, 1), ("full", 11, 11)],
)
def test_the_variants_differ_in_their_views(variant, in_training, at_test):
    recipe = load_recipe("std2p", [f"variant={variant}", "spatial=max"])
    layers = {layer.type: layer for layer in train_net(recipe, 40, "pooling").layer}
    assert json.loads(layers["Python"].python_param.param_str)["views"] == in_training
    assert recipe.pooling.views == at_test
    space, time = (layers[kind].pooling_param for kind in ("RegionPooling", "TemporalPooling"))
    assert (space.pool, time.pool) == (space.MAX, time.AVE)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (["crop_size=425"], "crop_size: must be 32k"),
        (["fc_width=1024"], "fc_width: ImageNet"),
        (["fc_size=4"], "fc_size: must be odd"),
        (["solver=Adam"], "2 GB"),
        (["variant=fcn", "train_front_end=false"], "nothing else to train"),
        (["weights=scratch", "train_front_end=false"], "set weights to a trained"),
        (["temporal=mean"], "temporal"),
    ],
)
def test_recipes_that_cannot_work_are_refused(changes, words):
    with pytest.raises(InputError, match=words):
        load_recipe("std2p", changes)


def test_imagenet_fills_both_streams_up_to_fc7(tmp_path, monkeypatch):
    names = [f"features.{place}" for place in range(29)] + ["pre_logits.fc1", "pre_logits.fc2"]
    tensors = {
        f"{name}.{kind}": np.full(1, index, np.float32)
        for index, name in enumerate(names)
        for kind in ("weight", "bias")
    }
    save_file(tensors, tmp_path / "vgg")
    monkeypatch.setattr(hub, "fetch", lambda *_: tmp_path / "vgg")
    recipe = load_recipe("std2p")
    _, copied = family_of(recipe, 40).pretrained(SILENT)
    new = parameter_shapes(recipe, 40).keys() - copied.keys()
    assert {name.rpartition("_")[0] for name in new} == {"score_fr", "score_pool4", "upscore2"}
    assert [copied[name][0][0] for name in ("conv5_3_rgb", "fc6_hha", "fc7_rgb")] == [28, 29, 30]


def test_a_batch_depends_on_its_iteration_alone(sampler):
    def contents(batch):
        return [{key: blob.tobytes() for key, blob in sample.items()} for sample in batch[0]]

    used = sampler()
    earlier = [contents(used.batch(iteration)) for iteration in range(4)]
    assert earlier[3] == contents(sampler().batch(3))
    assert earlier[3] != contents(sampler("seed=1").batch(3))


@pytest.mark.parametrize("correspondence", ["regions", "pixels"])
def test_views_share_their_crop_and_mirror(sampler, correspondence):
    drawing = sampler(f"correspondence={correspondence}")
    target = drawing.store.view(FIRST, 0)
    drawing.store.view = lambda name, offset: target
    samples = [drawing.sample(FIRST, np.random.default_rng(seed)) for seed in range(6)]
    for sample in samples:
        assert sample["rgb"].shape == (3, 3, 33, 33)
        assert len(np.unique(sample["keys"], axis=0)) == 3
        assert (sample["ids"] == sample["target_ids"]).all()
        assert all((sample[name] == sample[name][0]).all() for name in ("rgb", "hha"))
    assert len({sample["ids"].tobytes() for sample in samples}) == 6


def test_views_are_distinct_and_within_the_time_window(sampler):
    def drawn(name, seed, *changes):
        plain = sampler("zoom=1", "mirror=false", "colour_jitter=0", "crop_size=65", *changes)
        sample = plain.sample(name, np.random.default_rng(seed))
        assert not sample["ids"][..., 48:, :].any()  # The padding is in no region.
        stored = {at: plain.store.view(name, at) for at in [0, *plain.store.offsets(name)]}
        ids = {view.target_regions.astype(np.float32).tobytes(): at for at, view in stored.items()}
        return tuple(ids[each[0, :48, :64].tobytes()] for each in sample["ids"])

    assert drawn(FIRST, 0, "views=11") == (0, -2, -1, 1, 2)
    assert drawn(FIRST, 0, "views=11", "time_window=1") == (0, -1, 1)
    assert {drawn(FIRST, seed, "views=2", "time_window=1") for seed in range(6)} == {
        (0, -1),
        (0, 1),
    }
    assert drawn(ALONE, 0) == (0,)


def test_the_loss_reaches_every_view(data, micro):
    recipe, caffe = load_recipe(str(micro), ["batch=1", "views=5"]), load_caffe()
    with as_prototxt(train_net(recipe, 7, "pooling", str(data))) as file:
        net = caffe.Net(file, caffe.TRAIN)
    counts = set()
    for _ in range(3):
        net.forward()
        net.backward()
        counts.add(net.blobs["rgb"].num)
        assert net.blobs["upscore16"].diff.any(axis=(1, 2, 3)).all()
    assert counts == {1, 5}


def test_the_pooling_stage_leaves_the_first_blocks_alone(unbroken):
    before = read_weights(unbroken / "fusion_iter_4.caffemodel")
    after = read_weights(unbroken / "model/weights.caffemodel")
    kept = {name[:5] for name in after if np.array_equal(before[name][0], after[name][0])}
    assert kept == {"conv1", "conv2", "conv3", "conv4"}


def test_a_resumed_run_equals_an_unbroken_one(break_off, train, run, unbroken):
    break_off(15)
    assert "Resuming the pooling stage at iteration 2" in train().succeeded().err
    assert runs.weights(run) == runs.weights(unbroken)


def test_a_front_end_can_be_trained_once_and_shared(train, run, unbroken, tmp_path):
    train("variant=fcn").succeeded()
    assert lsdgf.load(run).card.pooling is None
    train("train_front_end=false", f"weights={run}", "iterations=1", out=tmp_path / "b").succeeded()
    assert [stage for stage, *_ in runs.history(tmp_path / "b")] == ["pooling"]
    assert runs.history(tmp_path / "b")[0][2] == runs.history(unbroken)[12][2]


def test_many_views_need_a_sequence(train, run, tmp_path):
    stills = runs.make_data(tmp_path, 1, 0)
    train(data=stills).refused("no training frame has a sequence", "variant=superpixel")
    assert not run.exists()
    train("variant=superpixel", "iterations=1", data=stills).succeeded()


def test_the_model_predicts_the_softmax_of_each_regions_mean(unbroken, data):
    model, sample = lsdgf.load(unbroken), Store.open(data).read("test_0000")
    result = model.predict_sample(sample)
    with model.maps(model.prepare(sample), "scores") as [scores]:
        assert np.ptp(scores, axis=(1, 2)).min() > 1e-3
        for region in np.unique(sample.regions):
            inside = sample.regions == region
            expected = softmax(scores[:, inside].mean(1))
            assert np.allclose(result.probabilities[:, inside].T, expected, atol=1e-6)
    assert (result.gate == 0.5).all()


def test_evaluate_predict_and_video_open_the_model(cli, unbroken, data, tmp_path):
    cli("evaluate", unbroken, data, "--out", tmp_path).succeeded()
    pooling = json.loads((tmp_path / "metrics.json").read_text())["pooling"]
    assert (pooling["reported"], pooling["views"], [*pooling["figures"]]) == (
        "sequence",
        3,
        ["sequence"],
    )
    said = cli("evaluate", unbroken, data, "--out", tmp_path, "--split", "train").succeeded().err
    assert "1 of the 3 frames have no other view" in said
    rooms = data.with_name("rooms")
    frames = [rooms / "sequences/test_0000" / kind for kind in ("rgb", "depth")]
    for command in ("predict", "video"):
        options = ["--camera", rooms / "camera.txt", "--out", tmp_path / command]
        cli(command, *frames, "--model", unbroken, *options).succeeded()
        assert len(list(tmp_path.glob(f"{command}/labels/*.png"))) == 5


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('top: "scores"', 'top: "other"', "no blob 'scores'"),
        ('"onward"\n  bottom: "affinity"', '"onward"\n  bottom: "rgb"', "not the input 'affinity'"),
    ],
)
def test_a_net_that_does_not_pool_as_its_card_says_is_refused(unbroken, run, old, new, words):
    path = shutil.copytree(unbroken / "model", run) / "deploy.prototxt"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=words):
        lsdgf.load(run)


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[2] / "docs/std2p.md").read_text()
    own = Std2pRecipe.model_fields.keys() - VggRecipe.model_fields.keys() - {"family"}
    assert [key for key in own if f"`{key}`" not in manual] == []
