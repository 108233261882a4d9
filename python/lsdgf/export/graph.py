"""Writing an ONNX graph as expressions."""

from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, helper, numpy_helper

type Value = str
"""The name of a tensor in the graph."""

OPSET = 18
END = np.iinfo(np.int64).max  # of an axis, in a Slice


class Graph:
    """`graph("Add", x, 1.0)` adds a node and returns its output.

    An input that is not a name becomes a constant: whole numbers int64, and others float32.
    """

    def __init__(self, message: GraphProto) -> None:
        self.message = message
        self.scope = ""
        """Starts the names of new nodes, so that a viewer shows which layer each belongs to."""
        self._numbers = count()

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> Value:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = self._name(operator)
        self.message.node.append(
            helper.make_node(operator, names, [output or name], name, **attributes)
        )
        return output or name

    def _name(self, kind: str) -> str:
        return f"{self.scope}/{kind}_{next(self._numbers)}"

    def _constant(self, value: Any) -> Value:
        array = np.asarray(value)
        if array.dtype.kind == "f":
            array = array.astype(np.float32, copy=False)
        name = self._name("constant")
        self.message.initializer.append(numpy_helper.from_array(array, name))
        return name

    def size(self, maps: Value) -> Value:
        """The height and width of N×C×H×W."""
        return self("Shape", maps, start=2)

    def channels_last(self, maps: Value) -> Value:
        return self("Transpose", maps, perm=[0, 2, 3, 1])

    def channels_first(self, maps: Value) -> Value:
        return self("Transpose", maps, perm=[0, 3, 1, 2])

    def joined(self, *parts: Any) -> Value:
        """A shape from lists and from shapes in the graph."""
        return self("Concat", *parts, axis=0)

    def resized(self, maps: Any, size: Value, **how: Any) -> Value:
        sizes = self.joined(self("Shape", maps, end=2), size)
        return self("Resize", maps, "", "", sizes, **how)
