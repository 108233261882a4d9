"""lsdgf's side of each race."""

import time
from contextlib import chdir
from typing import Any

import numpy as np

import lsdgf
from benchmarks.harness import Job
from benchmarks.workloads import FrameWork, ModelWork, NetWork, StepWork, noise, parameter
from lsdgf.inference.model import NetInput, Pass
from lsdgf.runtime import as_prototxt, load_caffe


def fill(net: Any) -> None:
    for name, blobs in net.params.items():
        for index, blob in enumerate(blobs):
            blob.data[...] = parameter(name, index, blob.data.shape)


def _build(work: NetWork, training: bool) -> Any:
    caffe = load_caffe(precision=work.precision)
    with as_prototxt(work.prototxt) as file:
        net = caffe.Net(file, caffe.TRAIN if training else caffe.TEST)
    fill(net)
    for name in work.inputs:
        net.blobs[name].data[...] = work.input(name)
    return net


def stream(work: NetWork) -> Job:
    net = _build(work, work.backward)
    net.reuse_memory()
    output = net.blobs[work.output]
    output.diff[...] = noise("gradient", output.diff.shape)

    def run() -> None:
        net.forward()
        if work.backward:
            net.clear_param_diffs()
            net.backward()

    return Job(run, lambda: output.data.copy())


def layer(work: NetWork) -> Job:
    """One layer between two that only copy, so that it has the layout that it has inside a net."""
    net = _build(work, training=False)
    net.blobs["copy"].diff[...] = noise("gradient", net.blobs["copy"].diff.shape)
    net.forward()
    net.backward()
    index = list(net.layer_dict).index(work.output)

    def run() -> float:
        started = time.perf_counter()
        (net._backward if work.backward else net._forward)(index, index)
        return time.perf_counter() - started

    def result() -> Any:
        return np.array(net.blobs["input"].diff if work.backward else net.blobs[work.output].data)

    return Job(run, result)


def step(work: StepWork) -> Job:
    with chdir(work.solver.parent):
        solver = load_caffe(precision=work.precision).get_solver(work.solver.name)
    fill(solver.net)
    solver.net.reuse_memory()
    data = solver.net.layers[0]
    losses, waits = [], []

    def run() -> None:
        started, waited = time.perf_counter(), data.waited
        solver.step(1)
        losses.append(solver.smoothed_loss)
        waits.append((data.waited - waited) / (time.perf_counter() - started))

    return Job(run, lambda: np.array(losses), lambda: f"waits {np.mean(waits[1:]):.2%} for data")


def model(work: ModelWork) -> Job:
    loaded = lsdgf.load(work.model, precision=work.precision)
    size = work.blobs["rgb"].shape[2:]
    net_input = NetInput([Pass(work.blobs, size, mirrored=False)], size)

    def run() -> None:
        with loaded.maps(net_input):
            pass

    def result() -> Any:
        with loaded.maps(net_input, "prob") as [probabilities]:
            return probabilities[None].copy()

    return Job(run, result)


def frame(work: FrameWork) -> Job:
    model = lsdgf.load(work.model, precision=work.precision)

    def predict() -> lsdgf.Result:
        return model.predict(work.rgb, work.depth, "nyuv2")

    def run() -> None:
        predict()

    return Job(run, lambda: predict().probabilities)
