"""STD2P's pooling layers on arrays, so that views can pass through a net one at a time."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsdgf.nets.pooling import Pool, pooling_param
from lsdgf.runtime import as_prototxt, load_caffe

type Table = NDArray[np.float32]
"""Values or pixel counts whose last axis holds the regions, from id 1."""


class Pooler:
    """Runs on the CPU. Results are copies, and threads may share it."""

    def __init__(self, spatial: Pool = "average", temporal: Pool = "average") -> None:
        self._regions = _Layer("RegionPooling", tops=2, pooling_param=pooling_param(spatial))
        self._views = _Layer("TemporalPooling", pooling_param=pooling_param(temporal))

    def regions(
        self, maps: NDArray[np.float32], ids: NDArray[Any], count: int | None = None
    ) -> tuple[Table, Table]:
        """V×C×H×W and V×H×W, to V×C×R values and V×R pixel counts.

        R is `count`, which must hold every id, or else the largest id.
        """
        values, counts = self._regions(maps, ids[:, None])
        if count is not None:
            margins = ((0, 0), (0, 0), (0, count - counts.shape[2]), (0, 0))
            values, counts = np.pad(values, margins), np.pad(counts, margins)
        return values[..., 0], counts[:, 0, :, 0]

    def views(self, values: Table, counts: Table) -> Table:
        """What `regions` gives, to C×R."""
        return self._views(values[..., None], counts[:, None, :, None])[0][0, ..., 0]


class _Layer:
    """A net of one layer with two bottoms."""

    def __init__(self, kind: str, tops: int = 1, **options: Any) -> None:
        caffe = load_caffe()
        definition = caffe.proto.caffe_pb2.NetParameter()
        bottoms, self._tops = ["first", "second"], [f"top{index}" for index in range(tops)]
        shape = {"shape": [{"dim": [1, 1, 1, 1]}]}
        definition.layer.add(name="input", type="Input", top=bottoms, input_param=shape)
        definition.layer.add(name=kind, type=kind, bottom=bottoms, top=self._tops, **options)
        with as_prototxt(definition) as file:
            self._net = caffe.Net(file, caffe.TEST)
        self._blobs = self._net.blobs
        self._lock = threading.Lock()

    def __call__(self, first: NDArray[Any], second: NDArray[Any]) -> list[NDArray[np.float32]]:
        with self._lock:
            load_caffe()  # Each thread has its own device.
            for name, array in (("first", first), ("second", second)):
                self._blobs[name].reshape(*array.shape)
                self._blobs[name].data[...] = array
            self._net._forward(1, 1)
            return [self._blobs[name].data.copy() for name in self._tops]
