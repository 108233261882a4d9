"""The vision transformer's layers in ONNX. Tokens are 1×C×1×T, with the class token last.

A runtime cancels the transposes between one layer and the next.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lsdgf.export.graph import Graph, Value

type Parameters = Sequence[NDArray[np.float32]]

_EPSILON = 1e-6


def position_embedding(graph: Graph, patches: Value, parameters: Parameters) -> Value:
    grid, class_token = parameters
    positions = graph.resized(graph("Identity", grid), graph.size(patches), mode="cubic")
    tokens = graph("Reshape", graph("Add", patches, positions), [0, 0, 1, -1])
    return graph("Concat", tokens, class_token.reshape(1, -1, 1, 1), axis=3)


def token_grid(graph: Graph, tokens: Value, like: Value) -> Value:
    patches = graph("Slice", tokens, [0], [-1], [3])
    return graph("Reshape", patches, graph.joined([0, 0], graph.size(like)))


def layer_norm(graph: Graph, maps: Value, parameters: Parameters) -> Value:
    return graph.channels_first(_normalised(graph, graph.channels_last(maps), parameters))


def self_attention(graph: Graph, maps: Value, parameters: Parameters, heads: int) -> Value:
    tokens = graph.channels_last(maps)
    normal = _normalised(graph, tokens, parameters)
    width = len(parameters[0]) // heads
    queries, keys, values = (
        graph(
            "Transpose",
            graph("Reshape", _linear(graph, normal, weights, bias), [-1, heads, width]),
            perm=order,
        )
        for weights, bias, order in zip(
            np.split(parameters[2], 3),
            np.split(parameters[3], 3),
            ([1, 0, 2], [1, 2, 0], [1, 0, 2]),
            strict=True,
        )
    )
    scores = graph("MatMul", graph("Mul", queries, width**-0.5), keys)
    mixed = graph("MatMul", graph("Softmax", scores, axis=-1), values)
    mixed = graph("Reshape", graph("Transpose", mixed, perm=[1, 0, 2]), graph("Shape", tokens))
    return graph.channels_first(graph("Add", tokens, _linear(graph, mixed, *parameters[4:])))


def feed_forward(graph: Graph, maps: Value, parameters: Parameters) -> Value:
    tokens = graph.channels_last(maps)
    hidden = _linear(graph, _normalised(graph, tokens, parameters), *parameters[2:4])
    twice_share = graph("Add", graph("Erf", graph("Div", hidden, math.sqrt(2))), 1.0)
    gelu = graph("Mul", graph("Mul", hidden, twice_share), 0.5)
    return graph.channels_first(graph("Add", tokens, _linear(graph, gelu, *parameters[4:])))


def _normalised(graph: Graph, tokens: Value, parameters: Parameters) -> Value:
    return graph("LayerNormalization", tokens, *parameters[:2], epsilon=_EPSILON)


def _linear(
    graph: Graph, tokens: Value, weights: NDArray[np.float32], bias: NDArray[np.float32]
) -> Value:
    return graph("Add", graph("MatMul", tokens, weights.T), bias)
