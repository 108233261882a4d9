"""The locality-sensitive layers in ONNX.

Each small tile of the output is one matrix product with the inputs around it, where the matrix
keeps only pairs of pixels from the same region. So the graph does not grow with the window.
"""

from typing import Any

import numpy as np
from onnx import TensorProto

from lsdgf.export.graph import END, Graph, Value

_TILE = 8


def unpool(graph: Graph, scores: Value, affinity: Value, window: int, stride: int) -> Value:
    return _sums(graph, scores, affinity, window, stride, falling=True)


def average(graph: Graph, scores: Value, affinity: Value, window: int) -> Value:
    """A channel of ones, summed with the rest, counts each pixel's similar neighbours."""
    ones = graph("Expand", 1.0, graph.joined([1, 1], graph.size(scores)))
    sums = _sums(graph, graph("Concat", scores, ones, axis=1), affinity, window, 1, falling=False)
    return graph(
        "Div", graph("Slice", sums, [0], [-1], [1]), graph("Slice", sums, [-1], [END], [1])
    )


def _sums(
    graph: Graph, scores: Value, affinity: Value, window: int, stride: int, falling: bool
) -> Value:
    radius, hop = window // 2, -(-_TILE // stride)
    tile, before = hop * stride, radius // stride
    span = before + (tile - 1 + radius) // stride + 1
    distances = abs(np.arange(tile)[:, None] - (np.arange(span) - before) * stride)
    line = (distances <= radius) * (1 - distances / (2 * radius) if falling else 1.0)

    gaps = graph("Mul", graph("Sub", graph.size(scores), 1), stride)
    affinity_gaps = graph("Sub", graph.size(affinity), 1)
    step = graph("Max", graph("Div", affinity_gaps, graph("Max", gaps, 1)), 1)
    ids = _every(graph, affinity, step)
    own = _windows(graph, ids, 0, tile, tile)
    anchors = _windows(graph, _every(graph, ids, [stride] * 2), before, hop, span)
    same = graph("Equal", own, graph("Transpose", anchors, perm=[0, 1, 3, 2]))
    matrices = graph("Mul", graph("Cast", same, to=TensorProto.FLOAT), np.kron(line, line))
    # Beyond the border the scores are zeros, so the ids there do not matter.
    tiles = graph("MatMul", matrices, _windows(graph, scores, before, hop, span))

    padded = graph("Mul", graph("Shape", tiles, end=2), tile)
    tiles = graph("Reshape", tiles, [0, 0, tile, tile, -1])
    maps = graph("Transpose", tiles, perm=[4, 0, 2, 1, 3])
    maps = graph("Reshape", maps, graph.joined([1, -1], padded))
    return graph("Slice", maps, [0, 0], graph("Add", gaps, 1), [2, 3])


def _every(graph: Graph, maps: Value, steps: Any) -> Value:
    return graph("Slice", maps, [0, 0], [END, END], [2, 3], steps)


def _windows(graph: Graph, maps: Value, before: int, hop: int, span: int) -> Value:
    """From 1×C×h×w to rows×columns×span²×C: a window for each `hop`, from `before` ahead of it."""
    size = graph.size(maps)
    pixels = graph("Pad", graph.channels_last(maps), [0, before, before, 0, 0, span, span, 0])
    height, width = graph("Gather", size, 0), graph("Gather", size, 1)
    pitch = graph("Add", width, before + span)

    def indices(row_numbers: Any, column_numbers: Any) -> Value:
        rows = graph("Unsqueeze", graph("Mul", row_numbers, pitch), [1])
        return graph("Add", rows, column_numbers)

    corners = indices(graph("Range", 0, height, hop), graph("Range", 0, width, hop))
    within = graph("Reshape", indices(np.arange(span), np.arange(span)), [-1])
    everywhere = graph("Add", graph("Unsqueeze", corners, [2]), within)
    return graph("Gather", graph("Flatten", pixels, axis=3), everywhere)
