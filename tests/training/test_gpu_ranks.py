"""NCCL on a net's own gradients. One GPU is enough, and MPI is not needed.

A sum over one rank changes nothing, so these tests have NCCL scale what it sums.
"""

import ctypes
from contextlib import closing, contextmanager

import numpy as np
import pytest
import runs

from lsdgf.nets.definition import train_net
from lsdgf.ranks import nccl
from lsdgf.ranks.team import Team
from lsdgf.runtime import as_prototxt, load_caffe
from lsdgf.training import train
from lsdgf.training.recipe import load_recipe

OBSTACLE = load_caffe()._caffe.gpu_obstacle()
pytestmark = pytest.mark.skipif(bool(OBSTACLE), reason=OBSTACLE)

HOST_IMMEDIATE = 1  # ncclScalarHostImmediate


@pytest.fixture(autouse=True)
def back_to_the_cpu(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield
    load_caffe(precision="fp32")


@contextmanager
def summing_times(factor):
    with closing(nccl.Communicator(Team())) as communicator:
        if factor != 1:
            operation, scalar = ctypes.c_int(), ctypes.c_float(factor)
            result = communicator.nccl.ncclRedOpCreatePreMulSum(
                ctypes.byref(operation),
                ctypes.byref(scalar),
                nccl.CONSTANTS["ncclFloat32"],
                HOST_IMMEDIATE,
                communicator.handle,
            )
            assert result == nccl.CONSTANTS["ncclSuccess"]
            communicator.operation = operation.value
        yield communicator.add_up


@pytest.mark.parametrize("factor", [1, 2])
def test_every_gradient_is_reduced_where_it_lies(data, micro, factor):
    caffe = load_caffe(gpu=True)
    with as_prototxt(train_net(load_recipe(str(micro), ()), 7, "rgb", str(data))) as file:
        net = caffe.Net(file, caffe.TRAIN)
    blobs = [blob for layer in net.params.values() for blob in layer]
    random = np.random.default_rng(0)
    before = [random.random(blob.diff.shape, np.float32) for blob in blobs]
    for blob, values in zip(blobs, before, strict=True):
        blob.diff[...] = values
    with summing_times(factor) as add_up:
        add_up(blobs)
        for blob, values in zip(blobs, before, strict=True):
            np.testing.assert_array_equal(blob.diff, factor * values)


def test_the_sums_come_between_the_backward_pass_and_the_update(
    cli, data, micro, tmp_path, monkeypatch
):
    """Doubled gradients are, to the bit, a doubled rate."""

    def losses(name, rate):
        changes = ("solver=SGD", "weight_decay=0", f"base_lr={rate}", f"fusion_lr={rate / 8}")
        cli(*runs.arguments(data, micro, tmp_path / name, *changes), "--gpu").succeeded()
        return [record["loss"] for record in runs.log(tmp_path / name)]

    slow, fast = losses("slow", 2**-8), losses("fast", 2**-7)
    monkeypatch.setattr(train, "summing", lambda team, gpu: summing_times(2))
    assert losses("doubled", 2**-8) == fast != slow
