"""Reading a model's `deploy.prototxt`, which may come from a stranger.

Caffe believes a net: it runs the Python that it names, writes the files that it names, divides by
its strides and allocates whatever it asks for. So the net is checked here before Caffe sees it.
"""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from google.protobuf import text_format

from lsdgf.errors import InputError
from lsdgf.frames.text import read_text, shorten
from lsdgf.nets.weights import Shapes

INPUTS = {"rgb": 3, "hha": 3, "affinity": 1}
OUTPUTS = ("prob", "gate")

_WINDOW = {"kernel_size", "stride", "pad", "engine"}
_FILLERS = {"weight_filler", "bias_filler"}
_FILTERS = {"num_output", "bias_term", "group"} | _WINDOW | _FILLERS
LAYERS: dict[str, dict[str, set[str]]] = {
    "Input": {"input_param": {"shape"}},
    "Convolution": {"convolution_param": _FILTERS | {"dilation"}},
    "Deconvolution": {"convolution_param": _FILTERS},
    "Pooling": {"pooling_param": _WINDOW | {"pool"}},
    "LSUnpooling": {"pooling_param": {"kernel_size", "stride"}},
    "LSAvePooling": {"pooling_param": {"kernel_size", "stride"}},
    "GatedFusion": {"convolution_param": {"bias_term"} | _FILLERS},
    "Interp": {},
    "ReLU": {"relu_param": {"negative_slope", "engine"}},
    "Dropout": {"dropout_param": {"dropout_ratio"}},
    "Eltwise": {"eltwise_param": {"operation", "coeff"}},
    "Softmax": {"softmax_param": {"engine"}},
    "Log": {"log_param": {"base", "scale", "shift"}},
    "Concat": {},
    "PositionEmbedding": {},
    "SelfAttention": {"convolution_param": {"group"}},
    "FeedForward": {"convolution_param": {"num_output"}},
    "LayerNorm": {},
    "TokenGrid": {},
    "Split": {},
    "Power": {"power_param": {"scale", "shift"}},
    "RegionPooling": {"pooling_param": {"pool"}},
    "RegionToPixel": {},
}
"""The types that a model may hold, and the options that each may set."""

_OF_EVERY_LAYER = {"name", "type", "bottom", "top", "param"}
_LARGEST = {"num_output": 65536, "group": 65536, "kernel_size": 63, "stride": 32, "dilation": 64}
_MAX_BYTES = 1_000_000
_MAX_VALUES_A_PIXEL = 512  # in any one blob; VGG's widest has 64
_START_SIDE = 65
_LEARNED_SIDE = 37  # of PositionEmbedding's positions
_FINEST_TOKENS = Fraction(1, 14)


@dataclass(frozen=True)
class _Blob:
    channels: int
    scale: Fraction = Fraction(1)
    """Its side, as a share of the input's."""
    ids: bool = False
    """Whether it is the input `affinity` as it was given."""


class Unfit(Exception):
    """What is wrong with a net."""


def read_deploy(path: Path, net: Any, classes: int, outputs: tuple[str, ...] = OUTPUTS) -> Shapes:
    """Fill the empty `NetParameter` `net` from `path`. Returns the shapes of its layers' weights.

    Fillers and input sizes are dropped: weights and frames will replace them.
    """
    text = read_text(path, _MAX_BYTES)
    try:
        try:
            text_format.Parse(text, net)
        except (text_format.ParseError, ValueError, OverflowError, RecursionError) as error:
            raise Unfit(f"not a Caffe net: {shorten(error, 120)}") from None
        return check_net(net, classes, outputs)
    except Unfit as fault:
        raise InputError(f"{path}: {fault}. Give a model that `lsdgf train` wrote.") from None


def _check_fields(message: Any, allowed: set[str]) -> None:
    for field, _ in message.ListFields():
        if field.name not in allowed:
            raise Unfit(f"a model may not set `{field.name}`")


def check_net(net: Any, classes: int, outputs: tuple[str, ...] = OUTPUTS) -> Shapes:
    """Raise `Unfit` unless a model may hold `net`. Returns the shapes of its layers' weights."""
    _check_fields(net, {"name", "layer"})  # Not the legacy `layers`, whose types are numbers.
    for layer in net.layer:
        if layer.type not in LAYERS:
            raise Unfit(
                f"layer {shorten(layer.name)} has the type {shorten(layer.type)}, "
                "which a model may not hold"
            )
    blobs: dict[str, _Blob] = {}
    shapes: Shapes = {}
    for layer in net.layer:
        try:
            if layer.name in shapes:
                raise Unfit("its name is used twice")
            _check_options(layer)
            shapes[layer.name] = _follow(layer, blobs)
        except Unfit as fault:
            raise Unfit(f"layer {shorten(layer.name)}: {fault}") from None
    for name in (*INPUTS, *outputs):
        if name not in blobs:
            raise Unfit(f"the net has no blob '{name}'")
    for name in outputs:
        if blobs[name] != _Blob(classes):
            raise Unfit(
                f"'{name}' is not one full-size map for each of the {classes} classes of model.json"
            )
    return {name: shape for name, shape in shapes.items() if shape}


def _check_options(layer: Any) -> None:
    _check_fields(layer, _OF_EVERY_LAYER | LAYERS[layer.type].keys())
    for name, allowed in LAYERS[layer.type].items():
        _check_fields(getattr(layer, name), allowed)
    layer.ClearField("param")  # It is for training, and could make two layers share weights.
    if layer.HasField("convolution_param"):
        for filler in _FILLERS:
            layer.convolution_param.ClearField(filler)


def _size(options: Any, name: str, default: int = 1) -> int:
    """One number for both axes, within its bounds."""
    value = getattr(options, name, default)
    values = [value] if isinstance(value, int) else list(value) or [default]
    if len(values) > 1 or (name in _LARGEST and not 1 <= values[0] <= _LARGEST[name]):
        raise Unfit(f"its {name} of {shorten(values[-1])} is out of range, or given twice")
    return int(values[0])


def _follow(layer: Any, blobs: dict[str, _Blob]) -> list[tuple[int, ...]]:
    """Add the layer's tops to `blobs`. Returns the shapes of its weights."""
    if layer.type == "Input":
        layer.ClearField("input_param")
        for top in layer.top:
            if top not in INPUTS:
                raise Unfit(f"{shorten(top)} is not one of the inputs ({', '.join(INPUTS)})")
            layer.input_param.shape.add(dim=[1, INPUTS[top], _START_SIDE, _START_SIDE])
            blobs[top] = _Blob(INPUTS[top], ids=top == "affinity")
        return []
    if not layer.bottom or not all(name in blobs for name in layer.bottom):
        raise Unfit("it lacks a bottom, or names one that no earlier layer makes")
    channels, scale = blobs[layer.bottom[0]].channels, blobs[layer.bottom[0]].scale
    weights: list[tuple[int, ...]] = []
    filters = layer.convolution_param
    match layer.type:
        case "Convolution" | "Deconvolution":
            kernel, stride = _window(filters)
            made, group = _size(filters, "num_output"), _size(filters, "group")
            if layer.type == "Convolution":
                weights, scale = [(made, channels // group, kernel, kernel)], scale / stride
            else:
                weights, scale = [(channels, made // group, kernel, kernel)], scale * stride
            channels = made
        case "Pooling":
            scale /= _window(layer.pooling_param)[1]
        case "LSUnpooling" | "LSAvePooling":
            scale *= _window(layer.pooling_param)[1]
        case "GatedFusion":
            weights = [(channels, 2 * channels, 1, 1)]
        case "Interp" | "TokenGrid":
            scale = blobs[layer.bottom[-1]].scale
        case "RegionPooling" | "RegionToPixel":
            if not blobs[layer.bottom[-1]].ids:  # The largest id sets the size of the output.
                raise Unfit("its ids are not the input 'affinity'")
            scale = Fraction(1)
        case "Concat":
            channels = sum(blobs[name].channels for name in layer.bottom)
        case "PositionEmbedding":
            weights = [(1, channels, _LEARNED_SIDE, _LEARNED_SIDE)]
        case "LayerNorm":
            weights = [(channels,)]
        case "SelfAttention" | "FeedForward":
            wide, narrow = 3 * channels, channels
            if layer.type == "FeedForward":
                wide = narrow = _size(filters, "num_output")
            elif scale > _FINEST_TOKENS:
                raise Unfit("it would compare far too many tokens")
            weights = [(channels,), (channels,), (wide, channels), (wide,), (channels, narrow)]
    if scale > 1 or channels * scale**2 > _MAX_VALUES_A_PIXEL:
        raise Unfit("its output would be far larger than the frame")
    blobs |= dict.fromkeys(layer.top, _Blob(channels, scale))
    return [*weights, (channels,)] if weights and filters.bias_term else weights


def _window(options: Any) -> tuple[int, int]:
    """Kernel size and stride, once the padding is known not to enlarge the map."""
    kernel = _size(options, "kernel_size")
    if 2 * _size(options, "pad", 0) > _size(options, "dilation") * (kernel - 1):
        raise Unfit("its pad is more than half of its window")
    return kernel, _size(options, "stride")
