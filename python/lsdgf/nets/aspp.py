"""LSD-GF as published: two DeepLab-ASPP streams, their decoders, and the gate.

The baselines of its Table 3 are here too: plain decoders, other fusions, and single streams.
"""

from functools import cached_property
from pathlib import Path
from typing import Any

import caffe
import numpy as np

from lsdgf.nets import hub, imagenet, switches
from lsdgf.nets.builder import GATE, LsdgfBuilder, identity_deconvolutions
from lsdgf.nets.deeplab import DILATIONS, POOL_STRIDES
from lsdgf.nets.family import Family
from lsdgf.nets.weights import Shapes, Weights
from lsdgf.progress import Progress
from lsdgf.training.block_data import BlockFeed
from lsdgf.training.feed import Feed
from lsdgf.training.recipes.aspp import AsppRecipe
from lsdgf.training.recipes.shared import FUSION, STREAMS, Stage
from lsdgf.training.rooms import split_rooms
from lsdgf.training.store import Store

# The decoder multiplies scores by about 9.4, so they start at a tenth of DeepLab's 0.01.
_SCORE_DEVIATION = 0.001

_WIDE = "wide_deconv"  # the deconvolutions between switches, which have the pools' widths
_UNPOOLED_BLOCKS = (3, 2)
_COLOUR_SHARES = {"rgb": 1, "hha": 0}


class Aspp(Family[AsppRecipe]):
    def train_net(self, stage: Stage, data: str) -> Any:
        recipe = self.recipe
        net = _Net(recipe, self.classes, stage == FUSION and recipe.fusion_tunes == "scores")
        feed = (BlockFeed if recipe.cached else Feed).of(recipe, self.classes, stage, data)
        tops = [*feed.inputs, "affinity", "label", "loss_scale", *["keys"] * bool(recipe.dropout)]
        if recipe.cached:
            net.data("lsdgf.training.block_data", "BlockData", feed, tops)
        else:
            net.data("lsdgf.training.layers", "FrameData", feed, tops)
        net.loss(net.fusion() if stage == FUSION else net.stream(stage))
        return net.finish(f"LSD-GF {stage}")

    def deploy_net(self) -> Any:
        net, fusion = _Net(self.recipe, self.classes), self.recipe.fusion
        net.inputs(self.recipe.crop_size)
        scores = net.fusion("gate")
        if fusion != "gated":
            net.add("gate", "Power", scores, scale=0, shift=_COLOUR_SHARES.get(fusion, 0.5))
        net.add("prob", "Softmax", scores)
        return net.finish("LSD-GF")

    def depends_on_classes(self, layer: str) -> bool:
        return layer.startswith(("fc8", "deconv", _WIDE, GATE))

    def is_optional(self, layer: str) -> bool:
        return layer.startswith(("deconv", _WIDE, switches.FIXED, GATE))

    def starting_weights(self, shapes: Shapes) -> Weights:
        # Eq. 1 gives an anchor this weight in all. With it, both decoders start at one scale.
        gain = ((3 * (self.recipe.window // 2) + 1) / 2) ** 2
        wide = {
            name: [_class_identity(shape, self.classes, gain if shape[-1] > 1 else 1)]
            for name, (shape, *_) in shapes.items()
            if name.startswith(_WIDE)
        }
        return identity_deconvolutions(shapes) | wide | switches.fixed_weights(shapes)

    def pretrained(self, progress: Progress) -> tuple[str, Weights]:
        recipe = self.recipe
        layers = imagenet.front_end(hub.fetch("vgg16", progress), recipe.rates, recipe.branch_width)
        copied = {f"{name}_{stream}": layers[name] for stream in recipe.streams for name in layers}
        return hub.SOURCES["vgg16"].repository, copied

    def prepare(self, run: Path, store: Store, progress: Progress) -> None:
        if self.recipe.cached:
            frames, _ = split_rooms(store, self.recipe.validation_rooms)
            for cache in self._block_feed.caches(run, store):
                cache.fill(frames, self.recipe.views, progress)

    def measured_weights(self, run: Path, store: Store) -> Weights:
        """The training nets start after the cached blocks, so no snapshot has those."""
        caches = self._block_feed.caches(run, store) if self.recipe.cached else []
        return {name: arrays for cache in caches for name, arrays in cache.weights.items()}

    @cached_property
    def _block_feed(self) -> BlockFeed:
        return BlockFeed.of(self.recipe, self.classes, self.recipe.stages[-1], "")


def _class_identity(shape: tuple[int, ...], classes: int, gain: float) -> Any:
    """The identity between unequal widths: channel k carries class k modulo their number."""
    taken, made, side, _ = shape
    same = np.equal.outer(np.arange(taken) % classes, np.arange(made) % classes)
    filters = np.zeros(shape, np.float32)
    filters[:, :, side // 2, side // 2] = gain * same / same.sum(axis=0).clip(1)
    return filters


class _Net(LsdgfBuilder[AsppRecipe]):
    def __init__(self, recipe: AsppRecipe, classes: int, frozen_front_end: bool = False) -> None:
        super().__init__(recipe, classes)
        self.frozen_front_end = frozen_front_end

    def fusion(self, gate: str | None = None) -> Any:
        """Scores whose softmax is the fused map, renormalised over the classes."""
        recipe = self.recipe
        if len(recipe.streams) == 1:
            return self.stream(recipe.fusion)
        if recipe.fusion == "product":
            return self.add("log_fused", "Eltwise", *map(self.stream, STREAMS))
        maps = [self.add(f"prob_{name}", "Softmax", self.stream(name)) for name in STREAMS]
        if recipe.fusion == "gated":
            return self.gated(maps, gate)
        shares = [0.5, 0.5]
        if recipe.fusion == "dempster-shafer":
            # Each stream puts the mass u on "any class", and (1−u)·p on single ones. Dempster's
            # rule gives a class (1−u)²·p·q + u·(1−u)·(p+q), up to a common factor.
            maps.append(self.add("agreed", "Eltwise", *maps, operation=caffe.params.Eltwise.PROD))
            shares = [recipe.ignorance, recipe.ignorance, 1 - recipe.ignorance]
        return self.logarithm(self.add("fused", "Eltwise", *maps, coeff=shares))

    def stream(self, stream: str) -> Any:
        """Class scores at the input's size."""
        recipe, count = self.recipe, len(POOL_STRIDES)
        frozen = count if self.frozen_front_end else recipe.frozen_blocks
        first = recipe.frozen_blocks + 1 if self.training and recipe.cached else 1
        self.vgg(stream, recipe, POOL_STRIDES, DILATIONS, frozen, range(first, count + 1))
        scores = self.branches(stream, self.spec[f"pool{count}_{stream}"])
        if recipe.decoder == "switches":
            scores = self.switch_decoder(stream, scores)
        else:
            scores = self.decoder(stream, scores, recipe.window)
        return self.add(f"score_{stream}", "Interp", scores, self.spec.affinity)

    def branches(self, stream: str, features: Any) -> Any:
        """Atrous spatial pyramid pooling: the sum of one score map for each rate."""
        recipe, scores, learns = self.recipe, [], int(not self.frozen_front_end)
        for rate in recipe.rates:
            top, branch = features, f"r{rate}_{stream}"
            for layer, size, dilation in ((6, 3, rate), (7, 1, 1)):
                name, width = f"{layer}_{branch}", recipe.branch_width
                top = self.convolution(f"fc{name}", top, width, size, dilation, lr_mult=learns)
                top = self.add(f"relu{name}", "ReLU", top, in_place=True)
                top = self.dropout(f"drop{name}", top, recipe.dropout)
            start: dict[str, Any] = {"deviation": _SCORE_DEVIATION, "lr_mult": recipe.score_lr_mult}
            scores.append(self.convolution(f"fc8_{branch}", top, self.classes, 1, **start))
        return self.add(f"fc8_{stream}", "Eltwise", *scores) if len(scores) > 1 else scores[0]

    @cached_property
    def regions(self) -> Any:
        if self.recipe.decoder == "locality-sensitive":
            return self.spec.affinity
        return self.add("one_region", "Power", self.spec.affinity, scale=0, shift=1)

    def pool(self, block: int, stream: str, bottom: Any, stride: int) -> Any:
        if self.recipe.decoder == "switches" and block in _UNPOOLED_BLOCKS:
            return switches.pool(self, f"pool{block}_{stream}", bottom)
        return super().pool(block, stream, bottom, stride)

    def switch_decoder(self, stream: str, scores: Any) -> Any:
        """As `decoder`, but through the pools' switches, and so at the pools' widths."""
        widths = [*(self.recipe.widths[block - 1] for block in _UNPOOLED_BLOCKS), self.classes]
        top = self.deconvolution(f"{_WIDE}0_{stream}", scores, widths[0], 1)
        windows = self.recipe.window, self.last_window
        for stage, (block, window) in enumerate(zip(_UNPOOLED_BLOCKS, windows, strict=True), 1):
            name, pooled = f"{stage}_{stream}", f"pool{block}_{stream}"
            top = switches.unpool(self, f"unpool{name}", top, pooled, widths[stage - 1])
            top = self.deconvolution(f"{_WIDE}{name}", top, widths[stage])
            top = self.average(f"avepool{name}", top, window)
        return top
