"""lsdgf's side of the GPU races. It calls tools/native/net.cpp, and so runs on any Python."""

import os
from ctypes import CDLL, POINTER, c_float, c_void_p

import numpy as np

from benchmarks.harness import Job, time_each
from benchmarks.workloads import REPEATS, Array, NetWork, noise, parameter


class _Net:
    def __init__(self, work: NetWork, device: str) -> None:
        os.environ["LSDGF_PRECISION"] = work.precision
        self.library = library = CDLL("libnative_net.so")
        library.find_blob.restype = library.find_parameter.restype = c_void_p
        library.values.restype = POINTER(c_float)
        solver = work.solver.prototxt.encode() if work.solver else None
        library.open_net(work.prototxt.encode(), solver, device == "cuda")
        for name in (layer["name"] for layer in work.layers):
            index = 0
            while blob := library.find_parameter(name.encode(), index):
                values = self._view(blob, diff=False)
                values[...] = parameter(name, index, values.shape)
                index += 1
        for name in work.inputs:
            self.blob(name)[...] = work.input(name)

    def blob(self, name: str, diff: bool = False) -> Array:
        return self._view(self.library.find_blob(name.encode()), diff)

    def _view(self, address: int, diff: bool) -> Array:
        blob = c_void_p(address)
        shape = [self.library.side(blob, axis) for axis in range(self.library.axes(blob))]
        return np.ctypeslib.as_array(self.library.values(blob, diff), shape)


def fixed_pass(work: NetWork, device: str) -> Job:
    """One direction alone, on inputs that stay on the device."""
    net = _Net(work, device)
    if work.backward:
        gradient = net.blob(work.output, diff=True)
        gradient[...] = noise("gradient", gradient.shape)
        net.library.run(False, 1)
    return Job(
        time_each(REPEATS, lambda: net.library.run(work.backward, REPEATS)),
        lambda: net.blob("input" if work.backward else work.output, work.backward).copy(),
    )


def fixed_step(work: NetWork, device: str) -> Job:
    """A solver's step on inputs that stay on the device. The result is the first step's loss."""
    net, losses = _Net(work, device), list[float]()

    def run() -> None:
        net.library.step(1)
        if not losses:
            losses.append(float(net.blob(work.output)))

    return Job(run, lambda: np.array(losses))
