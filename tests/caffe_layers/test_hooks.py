"""Where stock Caffe aborts, loses work or lies, and ours does not: in pycaffe and in `caffe`."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import caffe
import numpy as np
import pytest
from caffe_nets import build, convolution, inputs, layer

CAFFE = Path(sys.executable).with_name("caffe")
DATA = (
    "layer { name: 'data' type: 'DummyData' top: 'data' top: 'label' dummy_data_param { "
    "shape { dim: [4, 8, 6, 6] } shape { dim: [4, 1, 6, 6] } "
    "data_filler { type: 'gaussian' } data_filler { type: 'uniform' min: 0 max: 4.99 } } }\n"
)
BODY = convolution("first", "data", 32) + layer("drop", "Dropout", "first", top="first")
LOSS = layer("loss", "SoftmaxWithLoss", "last label")
NET = DATA + BODY + convolution("last", "first", 5) + LOSS

no_gpu = pytest.mark.skipif(not caffe._caffe.gpu_obstacle(), reason="this machine has a GPU")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLOG_logtostderr", "1")
    monkeypatch.setenv("GLOG_minloglevel", "0")
    Path("net.prototxt").write_text(NET)
    return tmp_path


def write_solver(net="net.prototxt", **changes):
    fields = {"net": repr(net), "base_lr": 0.01, "lr_policy": "'fixed'", "momentum": 0.9}
    fields |= {"max_iter": 6, "random_seed": 3, "snapshot_prefix": "'s'"} | changes
    Path("solver.prototxt").write_text("\n".join(f"{k}: {v}" for k, v in fields.items()))
    return "solver.prototxt"


def command(*arguments):
    return subprocess.run([CAFFE, *arguments], capture_output=True, text=True, timeout=120)


def snapshots():
    return sorted(path.name for path in Path().iterdir() if path.suffix != ".prototxt")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("layer { nmae: 'a' }", "Failed to parse"),
        (layer("a", "Convolutoin", ""), "Unknown layer type: Convolutoin"),
        (layer("a", "ReLU", "absent"), "Unknown bottom blob 'absent'"),
        (inputs(a=(1, 2), b=(2, 1)) + layer("c", "Eltwise", "a b"), "shape"),
        (inputs(a=(1, -2)), "Check failed"),
        (inputs(a=(65536, 65536)), "exceeds INT_MAX"),
    ],
)
def test_a_bad_prototxt_raises(text, cause):
    with pytest.raises(RuntimeError, match=cause):
        build(text)


def test_a_net_lives_on_after_a_bad_shape():
    net = build(inputs(data=(1, 3, 5, 5)) + convolution("out", "data", 4))
    expected = net.forward()["out"].copy()
    net.blobs["data"].reshape(1, 2, 5, 5)
    with pytest.raises(RuntimeError, match="incompatible"):
        net.forward()
    net.blobs["data"].reshape(1, 3, 5, 5)
    np.testing.assert_array_equal(net.forward()["out"], expected)


def test_the_command_refuses_a_bad_prototxt_in_a_line():
    Path("net.prototxt").write_text(layer("a", "Convolutoin", ""))
    done = command("time", "-model", "net.prototxt")
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("caffe: Check failed")
    assert "Traceback" not in done.stderr


def test_time_runs_and_says_nothing_of_cuda():
    done = command("time", "-model", "net.prototxt", "-iterations", "2")
    assert done.returncode == 0
    assert "Average Forward-Backward" in done.stderr
    assert not [
        line for line in done.stderr.splitlines() if "cu" in line.lower() and line[0] == "E"
    ]


@no_gpu
def test_gpu_mode_is_refused_at_once():
    with pytest.raises(RuntimeError, match="No usable GPU"):
        caffe.set_mode_gpu()
    assert np.isfinite(build(NET).forward()["loss"])
    done = command("train", "-solver", write_solver(), "-gpu", "0")
    assert done.returncode == 2
    assert "GPU" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("damage", ["empty", "cut", "other net", "wrong shape"])
def test_useless_weights_are_refused(damage):
    source = {
        "other net": DATA + convolution("another", "data", 5),
        "wrong shape": DATA + convolution("first", "data", 31),
    }
    build(source.get(damage, NET)).save("w.caffemodel")
    if damage in ("empty", "cut"):
        os.truncate("w.caffemodel", 0 if damage == "empty" else 5000)
    with pytest.raises(RuntimeError, match=r"none of this net's layers|parse|shape mismatch"):
        caffe.Net("net.prototxt", caffe.TEST, weights="w.caffemodel")


@pytest.mark.parametrize("save", ["save", "save_hdf5"])
def test_fine_tuning_reports_and_testing_needs_every_layer(save):
    getattr(build(DATA + BODY), save)("part")
    tuned = command("train", "-solver", write_solver(), "-weights", "part")
    assert tuned.returncode == 0
    assert (
        "Copied the weights of: first. Not in the file, so left as they were: last." in tuned.stderr
    )
    tested = command("test", "-model", "net.prototxt", "-weights", "part")
    assert tested.returncode == 2
    assert "lack these layers: last" in tested.stderr


@pytest.mark.parametrize("engine", ["fast", "caffe"])
def test_a_huge_learning_rate_stops_the_run_and_saves_nothing_dead(engine, monkeypatch):
    monkeypatch.setenv("LSDGF_ENGINE", engine)
    done = command("train", "-solver", write_solver(base_lr=1e6, max_iter=500))
    assert done.returncode == 1
    assert "diverged" in done.stderr.splitlines()[-1]
    assert snapshots() == []


def one_layer_solver(loss_options="", data=DATA, **changes):
    loss = layer("loss", "SoftmaxWithLoss", "last label", loss_options)
    Path("net.prototxt").write_text(data + convolution("last", "data", 5) + loss)
    return caffe.get_solver(write_solver(**changes))


@pytest.mark.parametrize("engine", ["fast", "caffe"])
@pytest.mark.parametrize("options", ["", "loss_param { normalize: false }"])
def test_a_saturated_loss_stops_the_run_although_it_is_finite(engine, options, monkeypatch):
    monkeypatch.setenv("LSDGF_ENGINE", engine)
    solver = one_layer_solver(options, base_lr=1e6)
    with pytest.raises(RuntimeError, match=r"diverged .* saturated"):
        solver.step(5)


def test_a_run_that_starts_saturated_may_recover_but_not_stall():
    large = DATA.replace("type: 'gaussian'", "type: 'gaussian' std: 100")
    recovering = one_layer_solver(data=large, base_lr=2e-5)
    recovering.step(1)
    assert recovering.smoothed_loss > 40
    recovering.step(600)
    assert recovering.smoothed_loss < 5
    with pytest.raises(RuntimeError, match="diverged"):
        one_layer_solver(data=large, base_lr=0).step(600)


@pytest.mark.parametrize("seed", range(20))
def test_a_few_labels_that_miss_the_cap_by_chance_do_not_make_a_run_sound(seed):
    few = DATA.replace("6, 6", "1, 1").replace("type: 'gaussian'", "type: 'gaussian' std: 50")
    solver = one_layer_solver(data=few, base_lr=0, random_seed=seed)
    solver.step(100)
    assert solver.iter == 100


def test_one_nan_in_the_data_stops_the_run():
    relu = layer("relu", "ReLU", "first", top="first")
    body = convolution("first", "data", 4, size=1) + relu + convolution("last", "first", 5)
    Path("net.prototxt").write_text(inputs(data=(1, 3, 6, 6), label=(1, 1, 6, 6)) + body + LOSS)
    solver = caffe.get_solver(write_solver())
    solver.net.blobs["data"].data[0, 0, 3, 3] = np.nan
    with pytest.raises(RuntimeError, match="diverged at iteration 0"):
        solver.step(1)


def test_weights_may_be_for_the_train_net_alone():
    teacher = convolution("teacher", "data", 2)
    source = build(DATA + teacher)
    source.save("teacher.caffemodel")
    only_training = teacher.replace("top:", "include { phase: TRAIN } top:")
    Path("net.prototxt").write_text(NET + only_training)
    path = write_solver(weights="'teacher.caffemodel'", test_iter=1, test_interval=5)
    copied = caffe.get_solver(path).net.params["teacher"][0].data
    np.testing.assert_array_equal(copied, source.params["teacher"][0].data)


def test_weights_that_are_not_finite_are_not_saved():
    solver = caffe.get_solver(write_solver())
    solver.net.params["first"][0].data.flat[7] = np.nan
    with pytest.raises(RuntimeError, match="not finite"):
        solver.snapshot()
    assert snapshots() == []


@contextmanager
def files_limited_to(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_a_failed_write_keeps_the_old_file_and_leaves_no_other():
    net = build(NET)
    net.save("w.caffemodel")
    before = Path("w.caffemodel").read_bytes()
    with files_limited_to(4096), pytest.raises(RuntimeError, match=r"Cannot write .*w\.caffemodel"):
        net.save("w.caffemodel")
    assert snapshots() == ["w.caffemodel"]
    assert Path("w.caffemodel").read_bytes() == before


def test_saving_through_a_link_keeps_the_link():
    Path("real").touch()
    Path("link").symlink_to("real")
    build(NET).save("link")
    assert Path("link").is_symlink()
    assert Path("real").stat().st_size > 4096


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_a_snapshot(stop):
    solver = write_solver(max_iter=10**9, display=100, base_lr=1e-4)
    with subprocess.Popen([CAFFE, "train", "-solver", solver], stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if b"Iteration 100 " in line)
        process.send_signal(stop)
        process.communicate(timeout=60)
    assert process.returncode == (143 if stop == signal.SIGTERM else 0)
    weights, state = snapshots()
    assert weights.endswith(".caffemodel")
    resumed = caffe.get_solver(solver)
    resumed.restore(state)
    assert resumed.iter > 100


@pytest.mark.parametrize(("form", "suffix"), [("BINARYPROTO", ""), ("HDF5", ".h5")])
def test_a_resumed_run_equals_an_unbroken_one_even_after_a_move(form, suffix):
    Path("first").mkdir()
    path = write_solver(snapshot=3, snapshot_format=form, snapshot_prefix="'first/s'")
    unbroken, resumed = caffe.get_solver(path), caffe.get_solver(path)
    unbroken.step(5)
    Path("first").rename("moved")
    resumed.restore(f"moved/s_iter_3.solverstate{suffix}")
    resumed.step(2)
    for name, blobs in unbroken.net.params.items():
        np.testing.assert_array_equal(resumed.net.params[name][0].data, blobs[0].data)


@pytest.mark.parametrize("size", [0, 3000])
@pytest.mark.parametrize("suffix", ["solverstate", "caffemodel"])
def test_a_broken_snapshot_is_refused(suffix, size):
    solver = caffe.get_solver(write_solver(snapshot=1))
    solver.step(1)
    os.truncate(f"s_iter_1.{suffix}", size)
    with pytest.raises(RuntimeError, match=r"not a whole solver state|none of this|parse"):
        solver.restore("s_iter_1.solverstate")


def test_python_layers_learn_their_place_in_the_run(monkeypatch):
    Path("probe.py").write_text(
        "import caffe, h5py\n"
        "class Probe(caffe.Layer):\n"
        "    def setup(self, bottom, top): pass\n"
        "    def reshape(self, bottom, top): top[0].reshape(1)\n"
        "    def forward(self, bottom, top): print(caffe.solver_position())\n"
    )
    probe = layer("probe", "Python", "", "python_param { module: 'probe' layer: 'Probe' }")
    Path("net.prototxt").write_text(NET + probe)
    monkeypatch.setenv("PYTHONPATH", ".")
    solver = write_solver(max_iter=2, iter_size=2, snapshot=1)
    assert command("train", "-solver", solver).returncode == 0
    resumed = command("train", "-solver", solver, "-snapshot", "s_iter_1.solverstate")
    assert resumed.stdout.splitlines() == ["(1, 0, 2)", "(1, 1, 2)"]
    assert caffe.solver_position() is None
