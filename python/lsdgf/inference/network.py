"""A model folder's Caffe net: checked, built and run."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from lsdgf.errors import InputError, RunError
from lsdgf.inference.card import DEPLOY, WEIGHTS, ModelCard
from lsdgf.inference.deploy import INPUTS, OUTPUTS, read_deploy
from lsdgf.nets.blobs import Blob
from lsdgf.nets.front_end import FrontEnd, is_frozen
from lsdgf.nets.pooling import SCORES
from lsdgf.nets.weights import Shapes, copy_into, matching, read_weights
from lsdgf.progress import SILENT, Progress
from lsdgf.runtime import as_prototxt, load_caffe

type Layers = Iterator[tuple[str, list[Blob]]]

_ONE_PASS_AT_A_TIME = threading.Lock()  # A net has one set of blobs, and a process one precision.


def read_net(
    folder: Path, card: ModelCard, pretrained: Path | None = None, progress: Progress = SILENT
) -> tuple[Any, Layers]:
    """A model's checked NetParameter, and the weights of all its layers, the front end's too."""
    from caffe.proto import caffe_pb2

    definition = caffe_pb2.NetParameter()
    outputs = (*OUTPUTS, SCORES) if card.pooling else OUTPUTS
    shapes = read_deploy(folder / DEPLOY, definition, len(card.classes), outputs)
    frozen = {name: shapes.pop(name) for name in list(shapes) if card.front_end and is_frozen(name)}
    layers: Layers = iter(
        matching(read_weights(folder / WEIGHTS), shapes, folder / WEIGHTS).items()
    )
    if card.front_end:
        from lsdgf.nets import hub

        file = hub.fetch(card.front_end.source, progress, pretrained)
        layers = chain(layers, _front_end(file, card.front_end, frozen, folder))
    return definition, layers


def _front_end(file: Path, front_end: FrontEnd, wanted: Shapes, folder: Path) -> Layers:
    from lsdgf.nets.dinov2_weights import converted

    for name, arrays in converted(file, front_end):
        if wanted.pop(name, None) != [array.shape for array in arrays]:
            break
        yield name, arrays
    else:
        if not wanted:
            return
    raise InputError(
        f"{folder / DEPLOY}: its layers do not fit the front end that {ModelCard.FILE} names. "
        "Give a model that `lsdgf train` wrote."
    )


class Network:
    def __init__(
        self,
        folder: Path,
        card: ModelCard,
        gpu: bool,
        precision: str,
        pretrained: Path | None = None,
        progress: Progress = SILENT,
    ) -> None:
        self._folder = folder
        self._mode = gpu, precision
        load_caffe(*self._mode)
        definition, weights = read_net(folder, card, pretrained, progress)
        with _ONE_PASS_AT_A_TIME:
            self._net = self._build(definition)
        self._net.reuse_memory()
        copy_into(self._net, weights)

    def _build(self, definition: Any) -> Any:
        """Caffe gets a copy of exactly what was checked."""
        caffe = load_caffe(*self._mode)
        with as_prototxt(definition) as file:
            try:
                return caffe.Net(file, caffe.TEST)
            except RuntimeError as error:
                raise InputError(
                    f"{self._folder / DEPLOY}: Caffe cannot build this net ({_one_line(error)}). "
                    "Give a model that `lsdgf train` wrote."
                ) from None

    @contextmanager
    def forward(self, inputs: Mapping[str, Blob]) -> Iterator[Mapping[str, Any]]:
        """Yield the net's blobs after a pass. After the block, the next pass overwrites them."""
        with _ONE_PASS_AT_A_TIME:
            load_caffe(*self._mode)  # Each thread has its own device.
            blobs = self._net.blobs
            try:
                for name in INPUTS:
                    blobs[name].reshape(*inputs[name].shape)
                    blobs[name].data[...] = inputs[name]
                # `forward` would also fetch every output, whether or not it is wanted.
                self._net._forward(0, len(self._net.layers) - 1)
            except RuntimeError as error:
                raise RunError(f"{self._folder}: the net failed ({_one_line(error)}).") from None
            yield blobs


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
