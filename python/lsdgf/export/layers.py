"""Each layer type that a model may hold, as ONNX nodes."""

import math
from typing import Any

from onnx import TensorProto

from lsdgf.export import decoder, transformer
from lsdgf.export.graph import Graph, Value
from lsdgf.export.transformer import Parameters


class NoTranslation(Exception):
    """A layer that cannot be exported."""


def translate(graph: Graph, layer: Any, bottoms: list[Value], weights: Parameters) -> list[Value]:
    """The tops of a `LayerParameter` that `read_deploy` has checked."""
    x, other = bottoms[0], bottoms[-1]
    window = layer.pooling_param
    match layer.type:
        case "Convolution" | "Deconvolution":
            return [_convolution(graph, layer, each, weights) for each in bottoms]
        case "GatedFusion":
            gate = graph("Sigmoid", graph("Conv", graph("Concat", *bottoms, axis=1), *weights))
            return [graph("Add", other, graph("Mul", gate, graph("Sub", x, other))), gate]
        case "Pooling" if len(layer.top) == 1 and window.pool != window.STOCHASTIC:
            top = _pooling(graph, window, x)
        case "LSUnpooling":
            top = decoder.unpool(graph, x, other, window.kernel_size, window.stride)
        case "LSAvePooling":
            top = decoder.average(graph, x, other, window.kernel_size)
        case "Interp":
            how = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
            top = graph.resized(x, graph.size(other), **how)
        case "ReLU":
            slope = layer.relu_param.negative_slope
            top = graph("LeakyRelu", x, alpha=slope) if slope else graph("Relu", x)
        case "Dropout":
            top = x
        case "Eltwise":
            top = _eltwise(graph, layer.eltwise_param, bottoms)
        case "Concat":
            top = graph("Concat", *bottoms, axis=1)
        case "Softmax":
            top = graph("Softmax", x, axis=1)
        case "Log":
            top = _log(graph, layer.log_param, x)
        case "Power":
            options, x = layer.power_param, graph("Cast", x, to=TensorProto.FLOAT)  # ids are whole
            top = graph("Add", graph("Mul", x, options.scale), options.shift)
        case "PositionEmbedding":
            top = transformer.position_embedding(graph, x, weights)
        case "SelfAttention":
            top = transformer.self_attention(graph, x, weights, layer.convolution_param.group)
        case "FeedForward":
            top = transformer.feed_forward(graph, x, weights)
        case "LayerNorm":
            top = transformer.layer_norm(graph, x, weights)
        case "TokenGrid":
            top = transformer.token_grid(graph, x, other)
        case _:
            raise NoTranslation
    return [top]


def _convolution(graph: Graph, layer: Any, x: Value, weights: Parameters) -> Value:
    options = layer.convolution_param
    return graph(
        "Conv" if layer.type == "Convolution" else "ConvTranspose",
        x,
        *weights,
        strides=list(options.stride or [1]) * 2,
        pads=list(options.pad or [0]) * 4,
        dilations=list(options.dilation or [1]) * 2,
        group=options.group,
    )


def _pooling(graph: Graph, options: Any, x: Value) -> Value:
    window: dict[str, Any] = {
        "kernel_shape": [options.kernel_size] * 2,
        "strides": [options.stride] * 2,
        "pads": [options.pad] * 4,
        "ceil_mode": 1,
    }
    if options.pool == options.MAX:
        return graph("MaxPool", x, **window)
    return graph("AveragePool", x, count_include_pad=1, **window)


def _eltwise(graph: Graph, options: Any, bottoms: list[Value]) -> Value:
    if options.operation == options.SUM and options.coeff:
        bottoms = [graph("Mul", x, k) for x, k in zip(bottoms, options.coeff, strict=True)]
    operator = {options.SUM: "Add", options.PROD: "Mul", options.MAX: "Max"}[options.operation]
    top, *rest = bottoms
    for x in rest:
        top = graph(operator, top, x)
    return top


def _log(graph: Graph, options: Any, x: Value) -> Value:
    if options.scale != 1:
        x = graph("Mul", x, options.scale)
    natural = graph("Log", graph("Add", x, options.shift))
    return natural if options.base == -1 else graph("Div", natural, math.log(options.base))
