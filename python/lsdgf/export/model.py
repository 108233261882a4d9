"""The whole ONNX model: from a frame's cues at any size, through the net, to its labels."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper

from lsdgf.atomic import whole_file
from lsdgf.errors import InputError
from lsdgf.export.graph import OPSET, Graph, Value
from lsdgf.export.layers import NoTranslation, translate
from lsdgf.frames.listing import refuse_overwriting
from lsdgf.frames.text import shorten
from lsdgf.inference.card import DEPLOY, ModelCard
from lsdgf.inference.model import model_files, read_card
from lsdgf.inference.network import Network, read_net
from lsdgf.nets.weights import Weights
from lsdgf.progress import SILENT, Progress

_SIZE = ("height", "width")
_MOST_BYTES = 2_100_000_000  # of weights: a protobuf message must stay under 2 GiB


def export(
    folder: Path, out: Path, pretrained: Path | None = None, progress: Progress = SILENT
) -> None:
    """Write the model in `folder`, with its front end's weights, as the one file `out`."""
    refuse_overwriting([out], model_files(folder))
    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise InputError(f"{out}: --out is the file to write. Give a name that ends in .onnx.")
    card = read_card(folder)
    Network(folder, card, False, "fp32", pretrained, progress)  # What Caffe refuses, is refused.
    definition, layers = read_net(folder, card, pretrained, progress)
    weights = dict(layers)
    if sum(array.nbytes for arrays in weights.values() for array in arrays) > _MOST_BYTES:
        raise InputError(f"{folder}: its weights are over 2 GB, more than one ONNX file holds.")
    model = to_onnx(card, definition, weights, folder / DEPLOY)
    del weights
    with whole_file(out) as temporary:
        temporary.write_bytes(model.SerializeToString())


def to_onnx(card: ModelCard, definition: Any, weights: Weights, source: Path) -> ModelProto:
    """`definition` is a checked `NetParameter`, and `source` names it in errors."""
    opsets = [helper.make_opsetid("", OPSET)]
    model = ModelProto(
        ir_version=helper.find_min_ir_version_for(opsets),
        opset_import=opsets,
        producer_name="lsdgf",
        producer_version=version("lsdgf"),
    )
    facts = {
        "classes": card.classes.names,
        "colours": card.classes.colours,
        "focal": card.focal,
        "region_count": card.cues.region_count,
    }
    helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items()})
    model.graph.name = "LSD-GF"
    graph = Graph(model.graph)
    blobs = _inputs(graph, card)
    for layer in definition.layer:
        if layer.type == "Input":
            continue
        graph.scope = layer.name
        bottoms = [blobs[name] for name in layer.bottom]
        try:
            tops = translate(graph, layer, bottoms, weights.get(layer.name, []))
        except NoTranslation:
            raise InputError(
                f"{source}: layer {shorten(layer.name)} ({layer.type}) has no ONNX form. "
                "Give an LSD-GF model that `lsdgf train` wrote."
            ) from None
        blobs.update(zip(layer.top, tops, strict=False))  # A gate may be left out.
    _outputs(graph, blobs, len(card.classes))
    return model


def _inputs(graph: Graph, card: ModelCard) -> dict[str, Value]:
    """The blobs that `nets.blobs.to_blobs` makes: normalised, and padded to stride·k+1."""
    graph.scope = "inputs"
    graph.message.input.extend(
        [
            helper.make_tensor_value_info("rgb", TensorProto.UINT8, [*_SIZE, 3]),
            helper.make_tensor_value_info("hha", TensorProto.UINT8, [*_SIZE, 3]),
            helper.make_tensor_value_info("regions", TensorProto.INT32, _SIZE),
        ]
    )
    margins = graph("Mod", graph("Sub", 1, graph("Shape", "regions")), card.stride)
    pads = graph.joined([0] * 6, margins)
    mean, deviation = map(np.array, (card.normalisation.mean, card.normalisation.deviation))
    blobs = {"affinity": graph("Pad", graph("Unsqueeze", "regions", [0, 1]), pads, mode="edge")}
    for name in ("rgb", "hha"):
        levels = graph("Unsqueeze", graph("Cast", name, to=TensorProto.FLOAT), [0])
        normal = graph("Sub", graph("Mul", levels, 1 / (255 * deviation)), mean / deviation)
        blobs[name] = graph("Pad", graph.channels_first(normal), pads)
    return blobs


def _outputs(graph: Graph, blobs: dict[str, Value], classes: int) -> None:
    """The arrays of a `Result`, without the padding."""
    graph.scope = "outputs"
    for name, blob in (("probabilities", "prob"), ("gate", "gate")):
        maps = graph("Squeeze", blobs[blob], [0])
        graph("Slice", maps, [0, 0], graph("Shape", "regions"), [1, 2], output=name)
    likeliest = graph("ArgMax", "probabilities", axis=0, keepdims=0)
    graph("Cast", graph("Add", likeliest, 1), to=TensorProto.UINT8, output="labels")
    graph.message.output.extend(
        [
            helper.make_tensor_value_info("labels", TensorProto.UINT8, _SIZE),
            helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, [classes, *_SIZE]),
            helper.make_tensor_value_info("gate", TensorProto.FLOAT, [classes, *_SIZE]),
        ]
    )
