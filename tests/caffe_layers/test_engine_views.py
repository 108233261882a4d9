"""The fast engine keeps blobs in a layout of its own. pycaffe users must not be able to tell."""

import os
import subprocess
import sys
import threading

import caffe
import numpy as np
import pytest
from caffe_nets import build, convolution, inputs, layer

SHAPE = (2, 16, 20, 23)
NET = (
    "force_backward: true "
    + inputs(data=SHAPE)
    + convolution("conv1", "data", 32)
    + layer("relu1", "ReLU", "conv1", top="conv1")
    + layer("pool", "Pooling", "conv1", "pooling_param { kernel_size: 3 stride: 2 }")
    + convolution("left", "pool", 24)
    + convolution("right", "pool", 24, size=1)
    + layer("sum", "Eltwise", "left right")
    + layer("rows", "Reshape", "sum", "reshape_param { shape { dim: [0, 12, -1, 0] } }")
    + layer("out", "Softmax", "rows")
)


@pytest.fixture
def nets(monkeypatch):
    """The same net on the fast engine and on stock layers."""
    fast = build(NET)
    with monkeypatch.context() as stock:
        stock.setenv("LSDGF_ENGINE", "caffe")
        return fast, build(NET)


def noise(seed, shape=SHAPE):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def assert_same(fast, stock):
    np.testing.assert_allclose(fast, stock, atol=1e-4 * np.abs(stock).max())


def test_every_blob_reads_as_in_stock_caffe(nets):
    for net in nets:
        net.forward(data=noise(0))
        net.backward(out=noise(1, net.blobs["out"].data.shape))
    for fast, stock in zip(*(net.blobs.values() for net in nets), strict=True):
        assert_same(fast.data, stock.data)
        assert_same(fast.diff, stock.diff)


@pytest.mark.parametrize("reuse", [False, True])
def test_a_view_held_across_passes_stays_live(nets, reuse):
    views = [net.blobs["conv1"].data for net in nets]
    if reuse:
        nets[0].reuse_memory()
    for seed in range(2):
        for net in nets:
            net.forward(data=noise(seed))
        assert views[0].any()
        assert_same(*views)


def test_writing_through_a_held_view_reaches_the_next_layer(nets):
    outputs = []
    for net in nets:
        net.forward(data=noise(0))
        view = net.blobs["pool"].data
        net.forward()
        view[:, ::2] = 0
        outputs.append(net.forward(start="pool_pool_0_split")["out"])
    assert_same(*outputs)


def test_changed_weights_are_seen_through_a_held_view_and_after_copy_from(nets, tmp_path):
    saved = str(tmp_path / "first.caffemodel")
    nets[0].save(saved)
    views = [net.params["conv1"][0].data for net in nets]
    first = nets[0].forward(data=noise(0))["out"].copy()
    for view in views:
        view[3] *= -2
    changed = [net.forward(data=noise(0))["out"].copy() for net in nets]
    assert_same(*changed)
    assert np.abs(changed[0] - first).max() > 0.01
    nets[0].copy_from(saved)
    np.testing.assert_array_equal(nets[0].forward()["out"], first)


def test_a_blob_first_read_after_its_weights_changed_holds_the_last_pass(nets):
    for net in nets:
        net.forward(data=noise(0))
        net.params["conv1"][0].data[...] = 0
        net.blobs["data"].data[...] = 0
    assert_same(*(net.blobs["conv1"].data for net in nets))


def test_relu_is_not_fused_past_the_end_of_a_pass(nets):
    nets[0].forward(data=noise(0))
    before_relu = [net.forward(data=noise(0), end="conv1")["conv1"] for net in nets]
    assert before_relu[0].min() < 0
    assert_same(*before_relu)


def test_callbacks_see_each_layers_own_output(nets):
    net, lowest = nets[0], {}
    net.after_forward(lambda index: lowest.update({index: net.blobs["conv1"].data.min()}))
    net.forward(data=noise(0))
    assert lowest[1] < 0 == lowest[2]


def test_looking_at_blobs_changes_no_bit(nets):
    unseen = nets[0].forward(data=noise(0))["out"].copy()
    for blob in nets[0].blobs.values():
        blob.data.sum()
    np.testing.assert_array_equal(nets[0].forward()["out"], unseen)


def test_a_new_input_size(nets):
    for shape in (SHAPE, (1, 16, 9, 41), (3, 16, 33, 30)):
        for net in nets:
            net.blobs["data"].reshape(*np.array(shape))
        assert_same(*(net.forward(data=noise(0, shape))["out"] for net in nets))


def test_a_freed_blob_is_an_error_once_and_then_kept(nets):
    nets[0].reuse_memory()
    assert_same(*(net.forward(data=noise(0))["out"] for net in nets))
    for _ in range(2):
        with pytest.raises(RuntimeError, match="freed after its last use"):
            nets[0].blobs["conv1"].data.sum()
    nets[0].forward()
    assert_same(*(net.blobs["conv1"].data for net in nets))


def test_training_frees_only_what_frozen_layers_alone_read():
    frozen = convolution("first", "data", 4).replace("top:", "param { lr_mult: 0 } " * 2 + "top:")
    text = inputs(data=(1, 3, 9, 9)) + frozen + layer("second", "ReLU", "first")
    gradients = []
    for reuse in (False, True):
        net = build(text + convolution("out", "second", 2)[:-2] + "loss_weight: 1 }", caffe.TRAIN)
        if reuse:
            net.reuse_memory()
        net.forward(data=noise(0, (1, 3, 9, 9)))
        net.backward()
        gradients.append(net.params["out"][0].diff.copy())
    assert gradients[0].any()
    np.testing.assert_array_equal(*gradients)
    with pytest.raises(RuntimeError, match="freed after its last use"):
        net.blobs["first"].data.sum()


def test_reusing_memory_keeps_the_inputs_gradient():
    gradients = []
    for reuse in (False, True):
        net = build(NET, caffe.TRAIN)
        if reuse:
            net.reuse_memory()
        net.forward(data=noise(0))
        gradients.append(net.backward(out=noise(1, net.blobs["out"].data.shape))["data"])
    np.testing.assert_array_equal(*gradients)


@pytest.mark.parametrize("kind", ["SGD", "Adam"])
def test_solver_steps_match_stock_with_views_held(kind, tmp_path, monkeypatch):
    loss = layer("loss", "SoftmaxWithLoss", "rows label")
    text = NET.replace(layer("out", "Softmax", "rows"), inputs(label=(2, 1, 20, 11)) + loss)
    (path := tmp_path / "solver.prototxt").write_text(
        f"net_param {{ {text} }} type: '{kind}' base_lr: 0.002 lr_policy: 'fixed' momentum: 0.9 "
        "weight_decay: 0.1 iter_size: 2 random_seed: 1 delta: 1e-3"
    )
    seen = []
    for engine in ("fast", "caffe"):
        monkeypatch.setenv("LSDGF_ENGINE", engine)
        solver = caffe.get_solver(str(path))
        net = solver.net
        net.reuse_memory()
        net.blobs["data"].data[...] = noise(0)
        views = net.blobs["left"].data, net.params["conv1"][0].data, net.params["conv1"][0].diff
        solver.step(3)
        seen.append([view.copy() for view in views])
    for fast, stock in zip(*seen, strict=True):
        np.testing.assert_allclose(fast, stock, atol=2e-3 * np.abs(stock).max())


def test_bf16_rounds_only_when_asked(nets, monkeypatch):
    if caffe._caffe.build_info()["native_bf16"] == "no":
        pytest.skip("this CPU has no bf16, so it computes in fp32")
    exact = nets[0].forward(data=noise(0))["out"].copy()
    caffe.set_precision("bf16")
    assert 0 < np.abs(nets[0].forward()["out"] - exact).max() < 0.05
    monkeypatch.setenv("LSDGF_PRECISION", "fp32")
    np.testing.assert_array_equal(nets[0].forward()["out"], exact)


def test_other_threads_run_during_a_pass_that_reuses_memory():
    net = build(inputs(data=(4, 64, 99, 99)) + convolution("out", "data", 64, size=7))
    net.reuse_memory()
    started, ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: started.wait() and ran.set())
    other.start()
    usual = sys.getswitchinterval()
    sys.setswitchinterval(100)  # Now only a call that lets go of the lock lets the other in.
    try:
        started.set()
        net._forward(0, 1)
        assert ran.is_set()
    finally:
        sys.setswitchinterval(usual)
        other.join()


def test_threads_follow_the_cores_that_the_process_may_use():
    script = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
        "import caffe; print(caffe._caffe.build_info()['threads'])"
    )
    environment = {key: value for key, value in os.environ.items() if key != "OMP_NUM_THREADS"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output == "1\n"
