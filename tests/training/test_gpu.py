"""Training and predicting with --gpu. All but the first test need one."""

import numpy as np
import pytest
import runs

import lsdgf
from lsdgf.runtime import load_caffe
from lsdgf.training.layers import FrameData
from lsdgf.training.store import Store

OBSTACLE = load_caffe()._caffe.gpu_obstacle()
needs_gpu = pytest.mark.skipif(bool(OBSTACLE), reason=OBSTACLE)
# Large enough for Winograd, and for cuDNN's algorithms to be timed.
WIDE = ("widths=[64, 64, 64, 64, 64]", "depths=[2, 1, 1, 1, 1]", "crop_size=41")


@pytest.fixture(autouse=True)
def back_to_the_cpu(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield
    load_caffe(precision="fp32")


@pytest.mark.parametrize(("passes", "advice"), [(2, "iter_size from 2"), (4, "crop_size from 25")])
def test_running_out_of_memory_names_the_setting(train, monkeypatch, passes, advice):
    def forward(*_):
        raise RuntimeError("Check failed: error == cudaSuccess (2 vs. 0) out of memory")

    monkeypatch.setattr(FrameData, "forward", forward)
    outcome = train(f"iter_size={passes}")
    assert outcome.status == 1
    assert advice in outcome.err


@needs_gpu
def test_training_follows_the_cpu(cli, data, micro, run, unbroken):
    cli(*runs.arguments(data, micro, run), "--gpu").succeeded()
    ours, theirs = ([record["loss"] for record in runs.log(each)] for each in (run, unbroken))
    np.testing.assert_allclose(ours, theirs, rtol=2e-3)


@needs_gpu
@pytest.mark.parametrize("precision", ["fp32", "tf32", "bf16"])
def test_a_killed_run_resumes_to_the_same_weights(data, micro, tmp_path, precision):
    def start(name):
        changes = (*WIDE, "iterations=30", "snapshot_every=10", f"precision={precision}")
        return runs.start(*runs.arguments(data, micro, tmp_path / name, *changes), "--gpu")

    whole, broken = start("whole"), start("broken")
    runs.wait_for(lambda: any((tmp_path / "broken").glob("rgb_*.solverstate")), broken)
    broken.kill()
    broken.communicate()
    assert not (tmp_path / "broken" / "model").exists()
    for process in (whole, start("broken")):
        _, errors = process.communicate()
        assert process.returncode == 0, errors
    assert runs.weights(tmp_path / "broken") == runs.weights(tmp_path / "whole")


@needs_gpu
@pytest.mark.parametrize(("precision", "limit"), [("fp32", 1e-5), ("tf32", 3e-3), ("bf16", 3e-2)])
def test_predictions_agree_with_the_cpu_at_changing_sizes(unbroken, data, precision, limit):
    sample = Store.open(data).read("test_0000")
    ours, theirs = lsdgf.load(unbroken, gpu=True, precision=precision), lsdgf.load(unbroken)
    for each in (sample, sample.resized(90, 70), sample):
        np.testing.assert_allclose(
            ours.predict_sample(each).probabilities,
            theirs.predict_sample(each).probabilities,
            atol=limit,
        )
