"""STD2P's three layers at the paper's size."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import table_head, table_row
from benchmarks.races import Setting
from benchmarks.workloads import CLASSES, noise
from lsdgf.cues.sample import make_sample
from lsdgf.cues.settings import CueSettings
from lsdgf.frames.crops import CROPS
from lsdgf.frames.listing import list_folder
from lsdgf.frames.reading import DepthOptions, read_frame
from lsdgf.runtime import as_prototxt, load_caffe

VIEWS = 11


def _net(pool: str, shape: tuple[int, ...], inside: bool) -> Any:
    """`inside` puts a layer before and after the three, which gives them the engine's layout."""
    caffe = load_caffe()
    layers, spec = caffe.layers, caffe.NetSpec()
    spec.input = layers.Input(shape={"dim": [VIEWS, CLASSES, *shape]})
    spec.ids = layers.Input(shape={"dim": [VIEWS, 1, *shape]})
    spec.target = layers.Input(shape={"dim": [1, 1, *shape]})
    scores, options = spec.input, {"pool": getattr(caffe.params.Pooling, pool)}
    if inside:
        spec.scores = scores = layers.ReLU(scores, negative_slope=1)
    spec.first, spec.counts = layers.RegionPooling(scores, spec.ids, ntop=2, pooling_param=options)
    spec.pooled = layers.TemporalPooling(spec.first, spec.counts, pooling_param=options)
    spec.last = layers.RegionToPixel(spec.pooled, spec.target)
    if inside:
        spec.output = layers.ReLU(spec.last, negative_slope=1)
    definition = spec.to_proto()
    definition.force_backward = True
    with as_prototxt(definition) as file:
        return caffe.Net(file, caffe.TEST)


def _milliseconds(run: Callable[[], object], rounds: int) -> str:
    times = []
    for _ in range(1 + max(rounds, 5)):
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return f"{1000 * statistics.median(times[1:]):.0f} ms"


def layers(setting: Setting) -> None:
    """The ids are the regions of eleven real frames."""
    rgb, depth = (list_folder(setting.data / kind) for kind in ("rgb", "depth"))
    frames = (read_frame(rgb[name], depth[name], DepthOptions()) for name in [*rgb][:VIEWS])
    ids = np.stack([make_sample(frame, CueSettings(), CROPS["nyuv2"]).regions for frame in frames])
    table_head("Pooling", "Scores", "Forward", "Backward")
    for pool in ("AVE", "MAX"):
        for inside in (True, False):
            net = _net(pool, ids.shape[1:], inside)
            net.blobs["input"].data[...] = noise("scores", (1, CLASSES, *ids.shape[1:]))
            net.blobs["ids"].data[:, 0], net.blobs["target"].data[:, 0] = ids, ids[0]
            net.forward()
            net.backward()
            first, last = map(list(net.layer_dict).index, ("first", "last"))
            table_row(
                pool,
                "from another layer" if inside else "from Python",
                _milliseconds(partial(net._forward, first, last), setting.rounds),
                _milliseconds(partial(net._backward, last, first), setting.rounds),
            )
            del net
