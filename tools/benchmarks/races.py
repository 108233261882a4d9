"""The races against PyTorch and stock Caffe, and their tables."""

import shutil
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Contestant, Job, milliseconds, race, table_head, table_row
from benchmarks.workloads import CLASSES, FrameWork, Layer, NetWork, StepWork, parameter

# PyTorch frees and maps large blocks on every pass. This keeps them, on huge pages, as we do.
PEER_ENVIRONMENT = {
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0"
    ":glibc.malloc.trim_threshold=68719476736"
}
SHAPES = [(321, 321), (425, 560), (481, 641), (233, 375), (353, 299)]


@dataclass(frozen=True)
class Setting:
    data: Path
    scratch: Path
    rounds: int
    compile: bool
    models: tuple[str, ...] = ()

    def subset(self, frames: int) -> Path:
        """A data set of the first training frames."""
        folder = self.scratch / f"frames-{frames}"
        if not folder.exists():
            names = (self.data / "train.txt").read_text().split()[:frames]
            for kind in ("rgb", "depth", "label"):
                (folder / kind).mkdir(parents=True)
                for name in names:
                    shutil.copy(next((self.data / kind).glob(f"{name}.*")), folder / kind)
            (folder / "train.txt").write_text("\n".join(names))
        return folder

    @cached_property
    def frame(self) -> Any:
        from lsdgf.frames.reading import DepthOptions, read_frame

        rgb, depth = (min((self.data / kind).iterdir()) for kind in ("rgb", "depth"))
        return read_frame(rgb, depth, DepthOptions())


def _job(side: str, kind: str, work: Any, *way: Any) -> Job:
    """Runs in the contestant's process, so that neither side loads the other's library."""
    module = import_module(f"benchmarks.{side}")
    job: Job = getattr(module, kind)(work, *([module.Way(*way)] if way else []))
    return job


def head_row() -> None:
    table_head(
        "Work", "lsdgf", "PyTorch", "Ratio", "Peak MB, ours / its", "Outputs differ", "Notes"
    )


def compare_row(
    title: str,
    kind: str,
    work: Any,
    setting: Setting,
    decoders: tuple[str, ...] = ("tiles",),
    stock: bool = False,
    compare: bool = True,
) -> None:
    """One row. The peer's time and its memory are each the best of all its ways."""
    ours = partial(_job, "ours", kind, work)
    peers = {
        ("compiled" if compiled else "eager") + (f" {decoder}" if len(decoders) > 1 else ""): (
            Contestant(partial(_job, "peer", kind, work, compiled, decoder), PEER_ENVIRONMENT)
        )
        for compiled in sorted({False, setting.compile})
        for decoder in decoders
    }
    others = {"stock Caffe": Contestant(ours, {"LSDGF_ENGINE": "caffe"})} if stock else {}
    outcomes = race({"ours": Contestant(ours)} | peers | others, setting.rounds)
    mine = outcomes.pop("ours")
    best = min(peers, key=lambda name: outcomes[name].seconds)
    peer = outcomes[best]

    difference = "random dropout"
    if compare:
        errors = [np.abs(o.result - mine.result).max() for o in outcomes.values()]
        share = max(errors) / np.abs(mine.result).max()
        if not share < (1e-3 if work.precision == "fp32" else 0.2):
            raise SystemExit(f"{title}: the outputs differ by {share:.2g} of the largest.")
        difference = f"{share:.0e}"
    notes = [f"{n} {o.seconds / mine.seconds:.1f}×" for n, o in outcomes.items() if n != best]
    table_row(
        title,
        milliseconds(mine.seconds),
        f"{milliseconds(peer.seconds)}, {best}",
        f"{peer.seconds / mine.seconds:.2f}×",
        f"{mine.peak_megabytes:.0f} / {min(outcomes[n].peak_megabytes for n in peers):.0f}",
        difference,
        "; ".join(filter(None, [*notes, mine.note])),
    )


def layers_of(net: Any) -> list[Layer]:
    from google.protobuf.json_format import MessageToDict

    return [MessageToDict(layer, preserving_proto_field_name=True) for layer in net.layer]


def net_work(text: str, inputs: dict[str, tuple[int, ...]], output: str, **rest: Any) -> NetWork:
    from caffe.proto import caffe_pb2
    from google.protobuf.text_format import Parse

    for name, shape in inputs.items():
        options = f"input_param {{ shape {{ dim: {list(shape)} }} }}"
        text = f"layer {{ name: '{name}' type: 'Input' top: '{name}' {options} }}\n{text}"
    return NetWork(text, layers_of(Parse(text, caffe_pb2.NetParameter())), inputs, output, **rest)


def _race_stream(
    setting: Setting, size: tuple[int, int], batch: int, backward: bool, precision: str, stock: bool
) -> None:
    from lsdgf.nets.definition import train_net
    from lsdgf.training.recipe import load_recipe

    net = train_net(load_recipe("paper"), CLASSES, "rgb")
    del net.layer[[layer.name for layer in net.layer].index("fc8_rgb") + 1 :]
    del net.layer[0]
    for layer in net.layer:
        if layer.type == "Convolution":
            layer.convolution_param.ClearField("weight_filler")
    text = str(net)
    if backward:  # Caffe sends gradients only from a blob that has a loss weight.
        text = text.replace('top: "fc8_rgb"', 'top: "fc8_rgb" loss_weight: 1')
    inputs: dict[str, tuple[int, ...]] = {"rgb": (batch, 3, *size), "keys": (batch, 2)}
    work = net_work(text, inputs, "fc8_rgb", backward=backward, precision=precision)
    passes = "forward and backward" if backward else "forward"
    title = f"{batch}×{size[0]}×{size[1]}, {precision}, {passes}"
    compare_row(title, "stream", work, setting, stock=stock, compare=not backward)


def stream(setting: Setting) -> None:
    """One ASPP stream at the paper's size."""
    head_row()
    for precision in ("fp32", "bf16"):
        for backward in (False, True):
            stock = precision == "fp32" and not backward
            _race_stream(setting, (417, 417), 1, backward, precision, stock)


def shapes(setting: Setting) -> None:
    """The same stream on other inputs. To save time, only the first runs backward at batch 4."""
    head_row()
    for batch in (1, 4):
        for size in SHAPES:
            for backward in (False, True):
                if batch == 1 or not backward or size == SHAPES[0]:
                    _race_stream(setting, size, batch, backward, "fp32", stock=False)


def layers(setting: Setting) -> None:
    """Each locality-sensitive layer with a 15×15 window and an output of 40×209×209."""
    import lsdgf

    frame = setting.frame
    regions = lsdgf.regions(frame.rgb, frame.depth, frame.camera)[None, None, 45:462, 100:517]
    head_row()
    for kind, side, stride in (("LSUnpooling", 105, 2), ("LSAvePooling", 209, 1)):
        text = f"""
            force_backward: true
            layer {{ name: 'scores' type: 'ReLU' bottom: 'input' top: 'scores'
                     relu_param {{ negative_slope: 1 }} }}
            layer {{ name: 'subject' type: '{kind}' bottom: 'scores' bottom: 'affinity'
                     top: 'subject' pooling_param {{ kernel_size: 15 stride: {stride} }} }}
            layer {{ name: 'copy' type: 'ReLU' bottom: 'subject' top: 'copy'
                     relu_param {{ negative_slope: 1 }} }}"""
        inputs: dict[str, tuple[int, ...]]
        inputs = {"input": (1, CLASSES, side, side), "affinity": regions.shape}
        work = net_work(text, inputs, "subject", given={"affinity": regions.astype(np.float32)})
        for backward in (False, True):
            title = f"`{kind}`, {'backward' if backward else 'forward'}"
            compare_row(
                title, "layer", replace(work, backward=backward), setting, ("tiles", "shifts")
            )


def write_model(folder: Path, recipe_name: str) -> None:
    """A model folder with the benchmark's weights; speed does not depend on training."""
    from lsdgf.cues.settings import CueSettings
    from lsdgf.frames.classes import load_classes
    from lsdgf.inference.card import ModelCard, save_model
    from lsdgf.nets.blobs import Normalisation
    from lsdgf.nets.definition import deploy_net, parameter_shapes
    from lsdgf.nets.weights import to_message
    from lsdgf.training.recipe import load_recipe

    if folder.exists():
        return
    recipe = load_recipe(recipe_name)
    net = deploy_net(recipe, CLASSES)
    weights = {
        name: [parameter(name, index, shape) for index, shape in enumerate(shapes)]
        for name, shapes in parameter_shapes(recipe, CLASSES).items()
    }
    card = ModelCard(
        recipe=recipe_name,
        classes=load_classes("nyu40"),
        normalisation=Normalisation(),
        cues=CueSettings(),
        focal=min(recipe.focal, 519.2),
    )
    save_model(folder, card, net, to_message(weights, net))


def whole(setting: Setting) -> None:
    """The paper's whole net: a training step of the fusion stage, and a prediction."""
    from lsdgf.nets.definition import deploy_net, train_net
    from lsdgf.nets.solver import net_name, solver
    from lsdgf.training.prepare import prepare
    from lsdgf.training.recipe import load_recipe

    model, store = setting.scratch / "paper", setting.scratch / "store"
    write_model(model, "paper")
    prepare(setting.subset(16), store)
    recipe = load_recipe("paper", ["batch=1"])
    net, definition = train_net(recipe, CLASSES, "fusion", str(store)), solver(recipe, "fusion")
    definition.ClearField("weights")
    (setting.scratch / net_name("fusion")).write_text(str(net))
    (solver_file := setting.scratch / "solver.prototxt").write_text(str(definition))
    feed, deploy = net.layer[0].python_param.param_str, layers_of(deploy_net(recipe, CLASSES))

    head_row()
    for precision in ("fp32", "bf16"):
        frame = FrameWork(model, deploy, setting.frame.rgb, setting.frame.depth, precision)
        compare_row(f"Predicting 640×480, {precision}", "frame", frame, setting)
        step = StepWork(solver_file, layers_of(net), feed, precision)
        compare_row(f"Training step, 1×417×417, {precision}", "step", step, setting, compare=False)
