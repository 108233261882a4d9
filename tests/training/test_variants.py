"""Training the paper's baselines, and training from cached blocks as the cpu recipe does."""

import shutil

import numpy as np
import onnxruntime
import pytest
import runs

import lsdgf
from lsdgf.nets import switches
from lsdgf.nets.weights import read_weights
from lsdgf.training import block_data, features
from lsdgf.training.block_data import BlockFeed, BlockSampler
from lsdgf.training.recipe import load_recipe
from lsdgf.training.store import Store

CACHED = ("frozen_blocks=3", "views=2", "fusion_tunes=scores")


def changed(run, before):
    ours, theirs = (read_weights(each / "model" / "weights.caffemodel") for each in (run, before))
    return {k for k in ours.keys() & theirs.keys() if not np.array_equal(ours[k][0], theirs[k][0])}


@pytest.mark.parametrize(
    "changes",
    [
        ("decoder=one-region", "fusion=sum"),
        ("decoder=one-region", "fusion=hha"),
        ("fusion=product",),
        ("fusion=dempster-shafer",),
    ],
)
def test_a_baseline_trains_scores_and_exports(train, cli, run, data, tmp_path, changes):
    train("iterations=2", *changes).succeeded()
    cli("evaluate", run, data, "--out", tmp_path / "report").succeeded()
    cli("export", run, "--out", tmp_path / "model.onnx").succeeded()
    model = lsdgf.load(run)
    sample = Store.open(data).read("test_0000")
    sample = sample.resized(*(round(n * model.card.focal / sample.focal) for n in (48, 64)))
    result = model.predict_sample(sample)
    inputs = {"rgb": sample.rgb, "hha": sample.hha, "regions": sample.regions.astype(np.int32)}
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    probabilities, gate = session.run(["probabilities", "gate"], inputs)
    np.testing.assert_allclose(probabilities, result.probabilities, atol=1e-4)
    np.testing.assert_allclose(gate, result.gate, atol=1e-6)


def test_switches_pass_gradients_and_stay_fixed(train, cli, run, data, unbroken, tmp_path):
    outcome = train("decoder=switches", f"weights={unbroken}", "weight_decay=0").succeeded()
    assert "wide_deconv0_rgb" in outcome.err.partition("New:")[2]
    assert {"conv1_1_rgb", "fc8_r1_hha"} <= changed(run, unbroken)
    weights = read_weights(run / "model" / "weights.caffemodel")
    fixed = switches.fixed_weights({name: [arrays[0].shape] for name, arrays in weights.items()})
    assert len(fixed) == 16
    assert all(np.array_equal(weights[name], fixed[name]) for name in fixed)
    cli("evaluate", run, data, "--out", tmp_path / "report").succeeded()
    cli("export", run, "--out", tmp_path / "model.onnx").refused("no ONNX form")


def test_a_gate_can_be_added_to_trained_streams(train, run, unbroken, tmp_path):
    summed = tmp_path / "summed"
    train("fusion=sum", "iterations=1", out=summed).succeeded()
    outcome = train(f"weights={summed}", "train_streams=false", "fusion_tunes=scores").succeeded()
    assert "New: gated_fusion." in outcome.err
    assert {record["stage"] for record in runs.log(run)} == {"fusion"}
    assert {name.partition("_")[0] for name in changed(run, summed)} == {
        "fc8",
        "deconv1",
        "deconv2",
    }

    cut = shutil.copytree(unbroken / "model", tmp_path / "cut")
    shutil.copy(summed / "model" / "weights.caffemodel", cut)
    train(f"weights={cut}", out=tmp_path / "other").refused("no weights for", "gated_fusion")


def test_training_sees_the_blocks_that_the_model_computes(
    train, run, data, micro, unbroken, monkeypatch
):
    changes = (*CACHED, f"weights={unbroken}")
    train(*changes).succeeded()
    assert "conv4_1_hha" in changed(run, unbroken)
    assert not [name for name in changed(run, unbroken) if name < "conv4"]

    monkeypatch.chdir(run)
    recipe, store = load_recipe(str(micro), [*changes, "views=1", "crop_size=65"]), Store.open(data)
    sampler = BlockSampler(store, BlockFeed.of(recipe, 7, "fusion", ""))
    fed = sampler.sample("train_0000", np.random.default_rng(0))
    model = lsdgf.load(run)
    blobs = model.prepare(store.read("train_0000")).passes[0].blobs
    for name in ("pool3_rgb", "pool3_hha"):
        assert model._network._net.blobs[name].data.size  # Now the next pass keeps it.
    with model._network.forward(blobs) as net:
        for name in ("pool3_rgb", "pool3_hha"):
            computed = net[name].data
            height, width = computed.shape[2:]
            assert computed.max() > 0
            ours = fed[name][..., :height, :width]
            np.testing.assert_allclose(ours, computed, atol=computed.max() / 255)
    height, width = blobs["label"].shape[2:]
    assert np.array_equal(fed["label"][..., :height, :width], blobs["label"])


def test_a_cache_serves_only_the_weights_that_made_it(train, unbroken, tmp_path, monkeypatch):
    monkeypatch.setenv(features.FOLDER_VARIABLE, str(tmp_path / "features"))
    train("iterations=1", "seed=1", out=tmp_path / "other").succeeded()
    for source, count in ((unbroken, 24), (tmp_path / "other", 48)):
        train(*CACHED, "iterations=1", f"weights={source}", out=tmp_path / str(count)).succeeded()
        assert len(list((tmp_path / "features").iterdir())) == count
    monkeypatch.delattr(block_data, "frozen_net")
    train(*CACHED, "iterations=1", f"weights={unbroken}", "fusion=hha").succeeded()


def test_a_resumed_run_from_the_cache_ends_like_an_unbroken_one(
    train, break_off, run, unbroken, tmp_path
):
    changes = (*CACHED, f"weights={unbroken}")
    break_off(24 + 9, *changes)
    shutil.rmtree(run / "features")
    assert "Resuming the hha" in train(*changes).succeeded().err
    train(*changes, out=tmp_path / "whole").succeeded()
    assert runs.weights(run) == runs.weights(tmp_path / "whole")
