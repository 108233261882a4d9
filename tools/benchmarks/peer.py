"""PyTorch's side of each race."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch._functorch.config

from benchmarks.harness import Job, time_each
from benchmarks.peer_net import LAST, PeerNet
from benchmarks.peer_vit import PeerModel
from benchmarks.workloads import REPEATS, Array, FrameWork, ModelWork, NetWork, StepWork, noise


@dataclass(frozen=True)
class Way:
    """One way to run the peer."""

    compiled: bool
    decoder: str = "tiles"
    device: str = "cpu"
    channels_last: bool = True
    tuned: bool = True
    """Whether cuDNN times its algorithms."""

    @property
    def layout(self) -> Any:
        return LAST if self.channels_last else torch.contiguous_format

    def wait(self) -> None:
        getattr(torch, self.device).synchronize()


def _tensors(blobs: dict[str, Array], way: Way) -> dict[str, Any]:
    tensors = {name: torch.from_numpy(blob).to(way.device) for name, blob in blobs.items()}
    return {
        k: v.contiguous(memory_format=way.layout) if v.ndim == 4 else v for k, v in tensors.items()
    }


def _runner(net: PeerNet, way: Way, precision: str, training: bool) -> Any:
    net.train(training).to(way.device, memory_format=way.layout)
    torch.backends.cudnn.benchmark = way.tuned
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"
    options = {"freezing": not training}  # Frozen weights are laid out once, for good.
    run = torch.compile(net, dynamic=False, options=options) if way.compiled else net
    run = torch.autocast(way.device, torch.bfloat16, enabled=precision == "bf16")(run.__call__)
    return run if training else torch.no_grad()(run)


def stream(work: NetWork, way: Way) -> Job:
    net = PeerNet(work.layers, [work.output], way.decoder)
    forward = _runner(net, way, work.precision, work.backward)
    inputs = _tensors({name: work.input(name) for name in work.inputs}, way)
    (output,) = forward(inputs)
    gradient = _tensors({"": noise("gradient", tuple(output.shape))}, way)[""].to(output.dtype)
    result = output.detach().float().numpy()
    del output

    def run() -> None:
        (output,) = forward(inputs)
        if work.backward:
            net.zero_grad()
            output.backward(gradient)

    return Job(run, lambda: result)


def layer(work: NetWork, way: Way) -> Job:
    subject = [layer for layer in work.layers if layer["name"] == work.output]
    forward = _runner(PeerNet(subject, [work.output], way.decoder), way, "fp32", work.backward)
    inputs = _tensors({"scores": work.input("input"), "affinity": work.input("affinity")}, way)
    scores = inputs["scores"].requires_grad_(work.backward)
    output = forward(inputs)[0].detach()
    gradient = _tensors({"": noise("gradient", tuple(output.shape))}, way)[""]

    def run() -> float | None:
        (output,) = forward(inputs)
        if not work.backward:
            return None
        scores.grad, started = None, time.perf_counter()
        output.backward(gradient)
        return time.perf_counter() - started

    return Job(run, lambda: (scores.grad if work.backward else output).numpy())


def step(work: StepWork, way: Way) -> Job:
    """The same batches as ours, from the same sampler, read ahead in a thread."""
    from lsdgf.training.feed import Feed
    from lsdgf.training.recipe import load_recipe
    from lsdgf.training.sampling import Sampler
    from lsdgf.training.store import Store

    feed, paper = Feed.model_validate_json(work.feed), load_recipe("paper")
    sampler, reader = Sampler(Store.open(Path(feed.data)), feed), ThreadPoolExecutor(1)
    net = PeerNet(work.layers, ["loss"], way.decoder)
    forward = _runner(net, way, work.precision, training=True)
    solver = torch.optim.SGD(
        net.parameters(), paper.fusion_lr, paper.momentum, 0, paper.weight_decay, fused=True
    )
    iterations, losses = count(1), []
    ahead = [reader.submit(sampler.batch, 0)]

    def run() -> None:
        ahead.append(reader.submit(sampler.batch, next(iterations)))
        solver.zero_grad()
        samples, labelled = ahead.pop(0).result()
        blobs = {name: np.concatenate([each[name] for each in samples]) for name in samples[0]}
        (loss,) = forward(_tensors(blobs | {"loss_scale": np.array(1 / labelled, np.float32)}, way))
        loss.backward()
        solver.step()
        losses.append(loss.item())

    return Job(run, lambda: np.array(losses))


def model(work: ModelWork, way: Way) -> Job:
    """In bf16 its weights and all its maps are bf16, which is faster than autocast."""
    kind = torch.bfloat16 if work.precision == "bf16" else torch.float32
    weights = pickle.loads(work.weights.read_bytes())
    net = PeerModel(work.layers, ["prob", "gate"], way.decoder, weights).to(kind)
    del weights
    forward = _runner(net, way, "fp32", training=False)
    inputs = {k: v if k == "affinity" else v.to(kind) for k, v in _tensors(work.blobs, way).items()}

    def run() -> None:
        forward(inputs)

    return Job(run, lambda: forward(inputs)[0].float().numpy())


def fixed_pass(work: NetWork, way: Way) -> Job:
    """One direction alone, on inputs that stay on the device."""
    net = PeerNet(work.layers, [work.output], way.decoder)
    forward = _runner(net, way, work.precision, work.backward)
    inputs = _tensors({name: work.input(name) for name in work.inputs}, way)

    def once() -> Any:
        return forward(inputs)[0]

    if work.backward:
        torch._functorch.config.donated_buffer = False  # The same graph runs again and again.
        scores, output = inputs["input"].requires_grad_(), once()
        gradient = _tensors({"": noise("gradient", tuple(output.shape))}, way)[""]

        def once() -> Any:
            return torch.autograd.grad(output, scores, gradient, retain_graph=True)[0]

    def run() -> None:
        for _ in range(REPEATS):
            once()
        way.wait()

    if way.compiled:
        once()  # here, where the contestants do not take turns
    return Job(time_each(REPEATS, run), lambda: once().float().cpu().numpy())


def fixed_step(work: NetWork, way: Way) -> Job:
    """A solver's step on inputs that stay on the device. The result is the first step's loss."""
    options = work.solver
    assert options
    net = PeerNet(work.layers, [work.output], way.decoder)
    forward = _runner(net, way, work.precision, training=True)
    inputs = _tensors({name: work.input(name) for name in work.inputs}, way)
    rate = options.rate / options.passes
    solver = torch.optim.SGD(net.parameters(), rate, options.momentum, 0, options.decay, fused=True)
    losses = []

    def run() -> None:
        solver.zero_grad()
        for _ in range(options.passes):
            (loss,) = forward(inputs)
            loss.backward()
        solver.step()
        losses.append(loss.item())
        way.wait()

    return Job(run, lambda: np.array(losses[:1]))


def frame(work: FrameWork, way: Way) -> Job:
    """Our own HHA and regions, since PyTorch has none, and then its net."""
    from lsdgf.cues.sample import make_sample
    from lsdgf.cues.settings import CueSettings
    from lsdgf.frames.frame import from_arrays
    from lsdgf.nets.blobs import Normalisation, to_blobs

    net = PeerNet(work.layers, ["prob", "gate"], way.decoder)
    forward = _runner(net, way, work.precision, training=False)
    height, width = work.depth.shape

    def predict() -> Any:
        sample = make_sample(from_arrays(work.rgb, work.depth, "nyuv2"), CueSettings())
        return forward(_tensors(to_blobs(sample, Normalisation()), way))[0][0, :, :height, :width]

    def run() -> None:
        predict().permute(1, 2, 0).argmax(2)

    return Job(run, lambda: predict().float().numpy())
