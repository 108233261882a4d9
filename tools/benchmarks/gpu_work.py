"""Writes the bundle's work: the races, and the paper's nets on a rendered room for `caffe time`."""

import pickle
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from benchmarks.races import net_work
from benchmarks.workloads import CLASSES, Array, GpuRace, NetWork, SolverWork
from lsdgf.cues.sample import make_sample
from lsdgf.cues.settings import CueSettings
from lsdgf.frames.frame import from_arrays
from lsdgf.nets.blobs import Normalisation, to_blobs
from lsdgf.nets.definition import deploy_net, train_net
from lsdgf.nets.solver import solver
from lsdgf.synthetic.dataset import camera_for
from lsdgf.synthetic.render import render, sense
from lsdgf.synthetic.rooms import random_pose, random_room
from lsdgf.training.recipe import load_recipe

PAPER = load_recipe("paper")
EAGER = {"eager": {"compiled": False}}
PLANAR = {"eager NCHW": {"compiled": False, "channels_last": False}}
COMPILED = {"compiled": {"compiled": True}}


def room(height: int, width: int) -> dict[str, Array]:
    random, camera = np.random.default_rng(0), camera_for(width, height)
    scene = random_room(random)
    view = render(scene, random_pose(scene, random), camera, width, height)
    frame = from_arrays(*sense(view, random), camera)
    return to_blobs(replace(make_sample(frame, CueSettings()), label=view.label), Normalisation())


def _fed(net: Any, blobs: dict[str, Array], batch: int, output: str, **rest: Any) -> NetWork:
    """The net with Input layers in place of its own, and with a batch of copies of `blobs`."""
    sources = [layer for layer in net.layer if not layer.bottom]
    given = {name: blobs[name] for layer in sources for name in layer.top}
    for layer in sources:
        net.layer.remove(layer)
    shapes = {k: (batch, *blob.shape[1:]) if blob.ndim else () for k, blob in given.items()}
    return net_work(str(net), shapes, output, given=given, **rest)


def _steps(blobs: dict[str, Array]) -> Iterator[GpuRace]:
    for passes in (1, PAPER.batch):
        batch = PAPER.batch // passes
        options = solver(PAPER, "fusion")
        for field in ("net", "weights", "display", "snapshot"):
            options.ClearField(field)
        options.iter_size = passes
        work = SolverWork(str(options), passes, PAPER.fusion_lr, PAPER.momentum, PAPER.weight_decay)
        scale = {"loss_scale": np.array(1 / (batch * blobs["label"].size), np.float32)}
        for precision in ("fp32", "tf32", "bf16"):
            net = train_net(PAPER, CLASSES, "fusion")
            for layer in net.layer:
                if layer.type == "Convolution":
                    layer.convolution_param.ClearField("weight_filler")
            yield GpuRace(
                f"Training step, {passes} × {batch} crops, {precision}",
                precision if passes == 1 else "passes",
                _fed(net, blobs | scale, batch, "loss", precision=precision, solver=work),
                EAGER | (COMPILED if passes == 1 else {}) | (PLANAR if precision == "fp32" else {}),
            )


def _predictions() -> Iterator[GpuRace]:
    blobs = room(480, 640)
    for precision in ("fp32", "tf32", "bf16"):
        net = deploy_net(PAPER, CLASSES)
        work = _fed(net, blobs, 1, "prob", precision=precision)
        ways = EAGER | (PLANAR if precision == "fp32" else {})
        yield GpuRace(f"Forward pass, 640×480, {precision}", "forward", work, ways)


def _layers(regions: Array) -> Iterator[GpuRace]:
    ways = {
        f"{name} {decoder}": way | {"decoder": decoder}
        for name, way in (EAGER | COMPILED).items()
        for decoder in ("tiles", "shifts")
    }
    for kind, side, stride in (("LSUnpooling", 105, 2), ("LSAvePooling", 209, 1)):
        text = f"""
            force_backward: true
            layer {{ name: 'subject' type: '{kind}' bottom: 'input' bottom: 'affinity'
                     top: 'subject' pooling_param {{ kernel_size: 15 stride: {stride} }} }}"""
        shapes: dict[str, tuple[int, ...]] = {
            "input": (PAPER.batch, CLASSES, side, side),
            "affinity": (PAPER.batch, *regions.shape[1:]),
        }
        for backward in (False, True):
            work = net_work(text, shapes, "subject", given={"affinity": regions}, backward=backward)
            title = f"`{kind}`, {'backward' if backward else 'forward'}"
            yield GpuRace(title, "layers", work, ways)


def _write_timed_nets(folder: Path, blobs: dict[str, Array]) -> None:
    """Stock layers feed these, so that the native `caffe` command can run them."""
    with h5py.File(folder / "room.h5", "w") as file:
        file.update(blobs)
    (folder / "room.txt").write_text("room.h5\n")
    for stage in ("rgb", "fusion"):
        net = train_net(PAPER, CLASSES, stage)
        data = net.layer[0]
        data.ClearField("python_param")
        data.top.remove("loss_scale")
        data.type, data.hdf5_data_param.source = "HDF5Data", "room.txt"
        data.hdf5_data_param.batch_size = PAPER.batch
        del net.layer[-1]  # It only scales the loss.
        net.layer[-1].ClearField("loss_weight")
        for layer in net.layer:
            if layer.type == "Deconvolution":
                layer.convolution_param.weight_filler.type = "xavier"
        (folder / f"{stage}.prototxt").write_text(str(net))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    blobs = room(PAPER.crop_size, PAPER.crop_size) | {"keys": np.array([[1, 2]], np.float32)}
    _write_timed_nets(folder, blobs)
    races = [*_steps(blobs), *_predictions(), *_layers(blobs["affinity"])]
    (folder / "races.pickle").write_bytes(pickle.dumps(races, protocol=5))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
