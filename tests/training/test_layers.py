"""The data layer, and training with the plain `caffe` command."""

import os
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
import runs

from lsdgf import InputError
from lsdgf.nets.__main__ import main as write_files
from lsdgf.nets.definition import train_net
from lsdgf.nets.weights import read_weights
from lsdgf.runtime import load_caffe
from lsdgf.training.recipe import load_recipe

COMMITTED = Path(__file__).parents[2] / "prototxt"


@pytest.fixture
def net(data, micro, tmp_path):
    def make(*changes, classes=7, data=data):
        caffe, path = load_caffe(), tmp_path / "train.prototxt"
        recipe = load_recipe(str(micro), changes)
        path.write_text(str(train_net(recipe, classes, "fusion", str(data))))
        return caffe.Net(str(path), caffe.TRAIN)

    return make


def test_outside_a_solver_passes_follow_each_other(net):
    split = net("iter_size=2")
    sampler = split.layers[0].sampler
    for iteration, rows in ((0, slice(0, 2)), (0, slice(2, 4)), (1, slice(0, 2))):
        split.forward(end="data")
        for name in ("rgb", "hha", "affinity", "label", "keys"):
            wanted = [sample[name] for sample in sampler.batch(iteration)[0][rows]]
            assert np.array_equal(split.blobs[name].data, np.concatenate(wanted))
        scale = 2 / sampler.batch(iteration).labelled
        assert split.blobs["loss_scale"].data == pytest.approx(scale)
    assert split.layers[0].waited > 0


def test_data_that_is_missing_or_has_other_classes_is_refused(net, tmp_path):
    with pytest.raises(InputError, match="LSDGF_DATA"):
        net(data=tmp_path / "gone")
    with pytest.raises(InputError, match="7 classes and the net has 40"):
        net(classes=40)


def test_a_solver_with_another_iter_size_is_refused(unbroken, run):
    shutil.copytree(unbroken, run)
    solver = run / "rgb_solver.prototxt"
    solver.write_text(solver.read_text().replace("iter_size: 1", "iter_size: 2"))
    with chdir(run), pytest.raises(InputError, match="Make them equal"):
        load_caffe().get_solver(solver.name).step(1)


def assert_same_weights(one, other):
    ours, theirs = read_weights(one), read_weights(other)
    assert ours.keys() == theirs.keys()
    for name in ours:
        assert all(map(np.array_equal, ours[name], theirs[name], strict=True)), name


def test_plain_caffe_repeats_and_resumes_a_moved_run(unbroken, run):
    shutil.copytree(unbroken, run)
    last = "fusion_iter_6.caffemodel"
    for more in ((), ("-snapshot", "fusion_iter_2.solverstate")):
        (run / last).unlink()
        done = runs.caffe_tool("train", "-solver", "fusion_solver.prototxt", *more, cwd=run)
        assert done.returncode == 0, done.stderr
        assert_same_weights(run / last, unbroken / last)


def test_plain_caffe_trains_from_the_committed_files(cli, data, tmp_path):
    """As docs/training.md describes it."""
    rooms, prepared, folder = data.with_name("rooms"), tmp_path / "data", tmp_path / "tiny"
    cli("prepare", rooms, "--classes", "nyu40", "--out", prepared).succeeded()
    shutil.copytree(COMMITTED / "tiny", folder)
    write_files(["weights", "tiny", str(folder)])
    solver = folder / "hha_solver.prototxt"
    length = load_recipe("tiny").iterations
    solver.write_text(solver.read_text().replace(f"max_iter: {length}\n", "max_iter: 2\n"))
    environment = os.environ | {"LSDGF_DATA": str(prepared)}
    done = runs.caffe_tool("train", "-solver", solver.name, cwd=folder, env=environment)
    assert done.returncode == 0, done.stderr
    assert read_weights(folder / "hha_iter_2.caffemodel")["deconv1_hha"][0].shape == (40, 40, 3, 3)


def test_caffe_times_the_deploy_net_without_data(tmp_path):
    model = COMMITTED / "tiny" / "deploy.prototxt"
    environment = os.environ | {"GLOG_minloglevel": "0"}
    done = runs.caffe_tool("time", "-model", model, "-iterations", "1", env=environment)
    assert done.returncode == 0, done.stderr
    assert "Average Forward pass" in done.stderr
