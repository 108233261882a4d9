"""The conventional unpooling of DeconvNet (Noh, Hong and Han, ICCV 2015), from stock layers.

Caffe has no such layer, but its `Pooling` can give each winner's index. So every window lists the
indices of its nine places, keeps its value at the place that won, and a deconvolution puts those
back. Where windows overlap, they add. That is exactly the pool's own backward pass.
"""

from typing import Any

import caffe
import numpy as np

from lsdgf.nets.builder import Builder
from lsdgf.nets.weights import Shapes, Weights

FIXED = "switch_"
"""Starts the names of the layers whose weights only move values about, and never learn."""

_PLACES = 9
_WINDOW = {"kernel_size": 3, "stride": 2, "pad": 1}


def pool(net: Builder, name: str, bottom: Any) -> Any:
    """The usual pool of stride 2, which also records what `unpool` needs."""
    spec, winner = net.spec, caffe.params.Pooling.MAX
    # In a window of one pixel that pixel wins, so the second top numbers the pixels.
    spec[f"{name}_input"], spec[f"{name}_indices"] = caffe.layers.Pooling(
        bottom, ntop=2, pool=winner, kernel_size=1
    )
    spec[name], spec[f"{name}_winners"] = caffe.layers.Pooling(
        spec[f"{name}_input"], ntop=2, pool=winner, **_WINDOW
    )
    return spec[name]


def unpool(net: Builder, name: str, bottom: Any, pooled: str, channels: int) -> Any:
    """Send each value of `bottom` to where the pool called `pooled` found its maximum."""

    def fixed(part: str, kind: str, source: Any, each: int, window: dict[str, int]) -> Any:
        # The stock engine is always in float. In bf16, indices would not stay exact.
        options = {"num_output": each * channels, "group": channels, "bias_term": False, **window}
        options["engine"] = caffe.params.Convolution.CAFFE
        learning = net.learning(0, bias=False)
        return net.add(f"{FIXED}{part}_{name}", kind, source, convolution_param=options, **learning)

    spec, repeated = net.spec, {"kernel_size": 1}
    places = fixed("places", "Convolution", spec[f"{pooled}_indices"], _PLACES, _WINDOW)
    winners = fixed("winners", "Convolution", spec[f"{pooled}_winners"], _PLACES, repeated)
    top = net.add(f"{name}_offset", "Eltwise", places, winners, coeff=[1, -1])
    top = net.add(f"{name}_distance", "ReLU", top, negative_slope=-1)
    top = net.add(f"{name}_nearness", "Power", top, scale=-1, shift=1)
    won = net.add(f"{name}_won", "ReLU", top)

    values = fixed("values", "Convolution", bottom, _PLACES, repeated)
    gradients = {"propagate_down": [True, False]} if net.training else {}
    product = caffe.params.Eltwise.PROD
    top = net.add(f"{name}_kept", "Eltwise", values, won, operation=product, **gradients)
    return fixed("back", "Deconvolution", top, 1, _WINDOW)


def fixed_weights(shapes: Shapes) -> Weights:
    """Of a channel's nine filters, each 3×3 one picks its own place, and each 1×1 one copies."""
    weights = {}
    for name, (shape, *_) in shapes.items():
        if name.startswith(FIXED):
            filters = np.eye(_PLACES) if shape[-1] > 1 else np.ones((_PLACES, 1))
            weights[name] = [np.resize(filters, shape).astype(np.float32)]
    return weights
