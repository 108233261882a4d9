"""The parts that nets of several families are built from, in NetSpec."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import caffe
import numpy as np

from lsdgf.nets.blobs import IGNORED
from lsdgf.nets.weights import Shapes, Weights
from lsdgf.stored import Strict
from lsdgf.training.recipes.shared import LsdgfRecipe, VggShape

GATE = "gated_fusion"

# Keeps the logarithm of a vanishing probability finite, and its gradient within float32.
_LOG_SHIFT = 1e-20


class Builder:
    def __init__(self) -> None:
        self.spec = caffe.NetSpec()
        self.training = False

    def add(self, name: str, kind: str, /, *bottoms: Any, **options: Any) -> Any:
        self.spec[name] = getattr(caffe.layers, kind)(*bottoms, **options)
        return self.spec[name]

    def finish(self, name: str) -> Any:
        message = self.spec.to_proto()
        message.name = name
        for layer in message.layer:
            if layer.type == "Dropout":
                del layer.top[1:]  # NetSpec's `in_place` makes a top of the keys as well
        return message

    def inputs(self, side: int) -> None:
        for name, channels in (("rgb", 3), ("hha", 3), ("affinity", 1)):
            self.add(name, "Input", shape={"dim": [1, channels, side, side]})

    def data(self, module: str, layer: str, feed: Strict, names: Sequence[str]) -> None:
        """Start a training net with a Python data layer."""
        self.training = True
        settings = json.dumps(feed.model_dump())
        tops = caffe.layers.Python(
            name="data", ntop=len(names), module=module, layer=layer, param_str=settings
        )
        for name, top in zip(names, tops, strict=True):
            self.spec[name] = top

    def convolution(
        self,
        name: str,
        bottom: Any,
        width: int,
        size: int,
        dilation: int = 1,
        *,
        stride: int = 1,
        deviation: float | None = None,
        lr_mult: float = 1,
        kind: str = "Convolution",
    ) -> Any:
        """Padded, so that the corners stay aligned. Without a `deviation` it starts as He's."""
        options: dict[str, Any] = {"num_output": width, "kernel_size": size}
        if size > 1:
            options["pad"] = dilation * (size // 2)
        if dilation > 1:
            options["dilation"] = dilation
        if stride > 1:
            options["stride"] = stride
        if self.training:
            gaussian = {"type": "gaussian", "std": deviation}
            options["weight_filler"] = gaussian if deviation else {"type": "msra"}
        return self.add(name, kind, bottom, convolution_param=options, **self.learning(lr_mult))

    def vgg(
        self,
        stream: str,
        shape: VggShape,
        strides: Sequence[int],
        dilations: Sequence[int],
        frozen_blocks: int = 0,
        blocks: range = range(1, 6),
    ) -> list[Any]:
        """VGG's `blocks`, on a stream's input or the pool before them. Returns their pools."""
        top = self.spec[f"pool{blocks.start - 1}_{stream}" if blocks.start > 1 else stream]
        settings = list(zip(shape.widths, shape.depths, dilations, strides, strict=True))
        pools = []
        for block in blocks:
            width, depth, dilation, stride = settings[block - 1]
            rate = int(block > frozen_blocks)
            for index in range(1, depth + 1):
                name = f"{block}_{index}_{stream}"
                top = self.convolution(f"conv{name}", top, width, 3, dilation, lr_mult=rate)
                top = self.add(f"relu{name}", "ReLU", top, in_place=True)
            top = self.pool(block, stream, top, stride)
            pools.append(top)
        return pools

    def pool(self, block: int, stream: str, bottom: Any, stride: int) -> Any:
        """Corner-aligned."""
        pooling = {"pool": caffe.params.Pooling.MAX, "kernel_size": 3, "pad": 1}
        return self.add(f"pool{block}_{stream}", "Pooling", bottom, stride=stride, **pooling)

    def dropout(self, name: str, bottom: Any, ratio: float) -> Any:
        if not (self.training and ratio):
            return bottom
        keys = self.spec["keys"]
        return self.add(name, "Dropout", bottom, keys, dropout_ratio=ratio, in_place=True)

    def loss(self, scores: Any, name: str = "loss") -> Any:
        """The mean over the labelled pixels of the whole batch, however many passes it takes."""
        return self.mean_loss(self.summed_loss(f"{name}_sum", scores), name)

    def summed_loss(self, name: str, scores: Any) -> Any:
        summed = {"ignore_label": IGNORED, "normalization": caffe.params.Loss.NONE}
        label = self.spec.label
        return self.add(name, "SoftmaxWithLoss", scores, label, loss_param=summed, loss_weight=0)

    def mean_loss(self, total: Any, name: str = "loss") -> Any:
        product, scale = caffe.params.Eltwise.PROD, self.spec.loss_scale
        return self.add(name, "Eltwise", total, scale, operation=product, loss_weight=1)

    def learning(self, lr_mult: float, bias: bool = True) -> dict[str, Any]:
        """A layer's `param` entries. As in DeepLab, biases do not decay."""
        if not self.training:
            return {}
        entries = [{"lr_mult": lr_mult}, {"lr_mult": lr_mult, "decay_mult": 0}]
        return {"param": entries if bias else entries[:1]}


class LsdgfBuilder[R: LsdgfRecipe](Builder):
    """With the locality-sensitive decoder and the gate."""

    def __init__(self, recipe: R, classes: int) -> None:
        super().__init__()
        self.recipe = recipe
        self.classes = classes

    @cached_property
    def regions(self) -> Any:
        """The ids that the decoder is sensitive to."""
        return self.spec.affinity

    @property
    def last_window(self) -> int:
        return self.recipe.last_window if self.training else self.recipe.last_window_at_test

    def decoder(self, stream: str, scores: Any, first_window: int) -> Any:
        """From k+1 scores a side to 4k+1."""
        scores = self._decoder_stage(f"1_{stream}", scores, first_window)
        return self._decoder_stage(f"2_{stream}", scores, self.last_window)

    def _decoder_stage(self, name: str, scores: Any, pool_window: int) -> Any:
        window = {"kernel_size": self.recipe.window, "stride": 2}
        top = self.add(f"unpool{name}", "LSUnpooling", scores, self.regions, pooling_param=window)
        top = self.deconvolution(f"deconv{name}", top, self.classes)
        return self.average(f"avepool{name}", top, pool_window)

    def deconvolution(self, name: str, bottom: Any, width: int, size: int = 3) -> Any:
        filters = {"num_output": width, "kernel_size": size, "pad": size // 2, "bias_term": False}
        learning = self.learning(self.recipe.deconv_lr_mult, bias=False)
        return self.add(name, "Deconvolution", bottom, convolution_param=filters, **learning)

    def average(self, name: str, bottom: Any, window: int) -> Any:
        pooling = {"kernel_size": window}
        return self.add(name, "LSAvePooling", bottom, self.regions, pooling_param=pooling)

    def gated(self, maps: Sequence[Any], gate: str | None = None) -> Any:
        """The logarithm of the gated probabilities, which a softmax then renormalises.

        `gate` names a top for the gate itself.
        """
        learning = self.learning(self.recipe.gate_lr_mult)
        tops = caffe.layers.GatedFusion(*maps, name=GATE, ntop=2 if gate else 1, **learning)
        if gate:
            self.spec.fused, self.spec[gate] = tops
        else:
            self.spec.fused = tops
        return self.logarithm(self.spec.fused)

    def logarithm(self, fused: Any) -> Any:
        return self.add("log_fused", "Log", fused, shift=_LOG_SHIFT)


def identity_deconvolutions(shapes: Shapes, gain: float = 1) -> Weights:
    """The decoder's first weights."""
    weights = {}
    for name, (shape, *_) in shapes.items():
        if name.startswith("deconv"):
            identity = np.zeros(shape, np.float32)
            identity[:, :, 1, 1] = gain * np.eye(shape[0])
            weights[name] = [identity]
    return weights
