"""Reading and writing .caffemodel files, with the checks that Caffe leaves out.

Caffe matches layers by name and passes over the rest in silence, so the wrong file "loads".
"""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from caffe.proto import caffe_pb2
from google.protobuf.message import DecodeError
from google.protobuf.wrappers_pb2 import BytesValue
from numpy.typing import NDArray

from lsdgf.errors import InputError
from lsdgf.frames.listing import some_names

type Weights = dict[str, list[NDArray[np.float32]]]
type Shapes = dict[str, list[tuple[int, ...]]]

INITIAL = "initial.caffemodel"  # in a run: the weights that every stage starts from

_COPY_AGAIN = "Copy or train it again."


def read_message(path: Path, message: Any) -> Any:
    """Fill one of Caffe's protobuf messages from a binary file."""
    try:
        if not message.ParseFromString(path.read_bytes()):
            raise InputError(f"{path}: the file is empty. {_COPY_AGAIN}")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. {_COPY_AGAIN}") from None
    except DecodeError:
        raise InputError(f"{path}: cut off, or not a Caffe file. {_COPY_AGAIN}") from None
    return message


def to_array(blob: Any, owner: str) -> NDArray[np.float32]:
    """The values of a BlobProto. `owner` names it in errors."""
    shape = tuple(blob.shape.dim)
    if len(shape) > 4 or min(shape, default=0) < 1 or math.prod(shape) != len(blob.data):
        raise InputError(f"{owner} has {len(blob.data)} values for shape {shape}. {_COPY_AGAIN}")
    values = np.asarray(blob.data, np.float32).reshape(shape)
    if not np.isfinite(values).all():
        raise InputError(f"{owner} holds numbers that are not finite. {_COPY_AGAIN}")
    return values


def read_weights(path: Path) -> Weights:
    """The parameters of each layer that has some."""
    net = read_message(path, caffe_pb2.NetParameter())
    weights = {
        layer.name: [to_array(blob, f"{path}: layer {layer.name!r}") for blob in layer.blobs]
        for layer in net.layer
        if layer.blobs
    }
    if not weights:
        raise InputError(f"{path}: it holds no weights. {_COPY_AGAIN}")
    return weights


def matching(weights: Weights, shapes: Shapes, path: Path) -> Weights:
    """The layers of `weights` that `shapes` asks for. Each must be there, and fit."""
    found = {name: [array.shape for array in weights[name]] for name in shapes if name in weights}
    advice = "Give weights that were made for this net."
    if missing := [name for name in shapes if name not in found]:
        raise InputError(f"{path}: no weights for layers {some_names(missing)}. {advice}")
    if misfits := [name for name in shapes if found[name] != shapes[name]]:
        first = misfits[0]
        raise InputError(
            f"{path}: wrong shapes in layers {some_names(misfits)}; {first} has "
            f"{_spelled(found[first])} where the net has {_spelled(shapes[first])}. {advice}"
        )
    return {name: weights[name] for name in shapes}


def copy_into(net: Any, weights: Iterable[tuple[str, list[NDArray[np.float32]]]]) -> None:
    """Set a `caffe.Net`'s parameters from weights that `matching` has passed."""
    parameters = net.params
    for name, arrays in weights:
        for blob, array in zip(parameters[name], arrays, strict=True):
            blob.data[...] = array


def to_message(weights: Weights, definition: Any) -> Any:
    """A NetParameter of layer names, types and blobs alone, in the order of a net's definition."""
    message = caffe_pb2.NetParameter()
    for layer in definition.layer:
        if layer.name in weights:
            stored = message.layer.add(name=layer.name, type=layer.type)
            for array in weights[layer.name]:
                _fill(stored.blobs.add(), array)
    return message


def _fill(blob: Any, array: NDArray[np.float32]) -> None:
    # `data.extend` boxes each number, which takes 15 s for the paper's nets. On the wire, packed
    # floats are a length and the bytes, just like a BytesValue under another tag.
    packed = BytesValue(value=array.astype("<f4", copy=False).tobytes()).SerializeToString()
    blob.MergeFromString(bytes([blob.DATA_FIELD_NUMBER << 3 | 2]) + packed[1:])
    blob.shape.dim.extend(array.shape)


def _spelled(shapes: list[tuple[int, ...]]) -> str:
    return " and ".join("×".join(map(str, shape)) for shape in shapes)
