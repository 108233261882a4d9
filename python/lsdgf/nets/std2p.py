"""STD2P: FCN-16s on colour and on HHA, summed, and pooled over regions and views."""

from typing import Any

import caffe
import numpy as np

from lsdgf.errors import InputError
from lsdgf.nets import hub, imagenet
from lsdgf.nets.builder import Builder
from lsdgf.nets.family import Family
from lsdgf.nets.pooling import SCORES, pooling_param
from lsdgf.nets.weights import Shapes, Weights
from lsdgf.progress import Progress
from lsdgf.training.recipes.shared import STREAMS, Stage
from lsdgf.training.recipes.std2p import FCN_STRIDE, POOLING, Std2pRecipe
from lsdgf.training.store import Store
from lsdgf.training.view_sampling import ViewFeed

_SCORE_DEVIATION = 0.001


class Std2p(Family[Std2pRecipe]):
    def train_net(self, stage: Stage, data: str) -> Any:
        recipe = self.recipe
        feed = ViewFeed.of(recipe, self.classes, stage, data)
        feed = feed.model_copy(update={"views": recipe.views_in(stage)})
        net = _Net(recipe, self.classes, recipe.frozen_blocks if stage == POOLING else 0)
        tops = [*feed.tops, "loss_scale", *(["keys"] if recipe.dropout else [])]
        net.data("lsdgf.training.layers", "ViewData", feed, tops)
        scores = net.front_end(feed.streams, net.spec.label)
        net.loss(net.over_views(scores) if stage == POOLING else scores)
        return net.finish(f"STD2P {stage}")

    def deploy_net(self) -> Any:
        """For one view. Other views pass through it one by one, and their `scores` are pooled."""
        net, pooling = _Net(self.recipe, self.classes, 0), self.recipe.pooling
        net.inputs(self.recipe.crop_size)
        summed = net.front_end(STREAMS, net.spec.affinity)
        net.add("gate", "Power", summed, scale=0, shift=0.5)  # A sum weighs the streams alike.
        net.spec[SCORES], net.spec.onward = caffe.layers.Split(summed, name="split", ntop=2)
        scores = net.spec.onward
        if pooling and pooling.correspondence == "regions":
            scores = net.over_regions(scores)
        net.add("prob", "Softmax", scores)
        return net.finish("STD2P")

    def depends_on_classes(self, layer: str) -> bool:
        return layer.startswith(("score", "upscore"))

    def starting_weights(self, shapes: Shapes) -> Weights:
        """Each class is enlarged bilinearly."""
        taps = 0.5, 1, 0.5
        filters = np.multiply.outer(np.eye(self.classes), np.outer(taps, taps)).astype(np.float32)
        return {f"upscore2_{stream}": [filters] for stream in STREAMS}

    def pretrained(self, progress: Progress) -> tuple[str, Weights]:
        layers = imagenet.vgg16(hub.fetch("vgg16", progress))
        copied = {f"{name}_{stream}": layers[name] for stream in STREAMS for name in layers}
        return hub.SOURCES["vgg16"].repository, copied

    def check(self, store: Store, frames: list[str]) -> None:
        """Without sequences, a variant of many views would be the variant of one."""
        recipe = self.recipe
        if POOLING not in recipe.stages or recipe.views_in(POOLING) == 1 or not recipe.time_window:
            return
        if not any(map(store.offsets, frames)):
            raise InputError(
                f"{store.folder}: no training frame has a sequence, which the variant "
                f"{recipe.variant} learns from. Add sequences/ to the data set and prepare again, "
                "or --set variant=superpixel."
            )

    def card_fields(self) -> dict[str, Any]:
        return {"net_stride": FCN_STRIDE, "pooling": self.recipe.pooling}


class _Net(Builder):
    def __init__(self, recipe: Std2pRecipe, classes: int, frozen_blocks: int) -> None:
        super().__init__()
        self.recipe = recipe
        self.classes = classes
        self.frozen_blocks = frozen_blocks

    def front_end(self, streams: tuple[str, ...], full_size: Any) -> Any:
        """Class scores of each view. Enlarging is linear, so the streams are summed before it."""
        first, *others = map(self.stream, streams)
        coarse = self.add("sum", "Eltwise", first, *others) if others else first
        return self.add("upscore16", "Interp", coarse, full_size)

    def stream(self, stream: str) -> Any:
        """Class scores at a sixteenth of the input."""
        recipe = self.recipe
        *_, pool4, top = self.vgg(stream, recipe, (2,) * 5, (1,) * 5, self.frozen_blocks)
        for layer, size in ((6, recipe.fc_size), (7, 1)):
            top = self.convolution(f"fc{layer}_{stream}", top, recipe.fc_width, size)
            top = self.add(f"relu{layer}_{stream}", "ReLU", top, in_place=True)
            top = self.dropout(f"drop{layer}_{stream}", top, recipe.dropout)
        top = self._score(f"score_fr_{stream}", top)
        filters = {"num_output": self.classes, "kernel_size": 3, "stride": 2, "pad": 1}
        top = self.add(
            f"upscore2_{stream}",
            "Deconvolution",
            top,
            convolution_param=filters | {"bias_term": False},
            **self.learning(1, bias=False),
        )
        return self.add(
            f"fuse_{stream}", "Eltwise", top, self._score(f"score_pool4_{stream}", pool4)
        )

    def _score(self, name: str, features: Any) -> Any:
        return self.convolution(name, features, self.classes, 1, deviation=_SCORE_DEVIATION)

    def over_views(self, scores: Any) -> Any:
        spec, recipe = self.spec, self.recipe
        spec.regions, spec.counts = caffe.layers.RegionPooling(
            scores, spec.ids, ntop=2, pooling_param=pooling_param(recipe.spatial)
        )
        in_time = {"pooling_param": pooling_param(recipe.temporal)}
        pooled = self.add("views", "TemporalPooling", spec.regions, spec.counts, **in_time)
        return self.add("pooled", "RegionToPixel", pooled, spec.target_ids)

    def over_regions(self, scores: Any) -> Any:
        ids, in_space = self.spec.affinity, pooling_param(self.recipe.spatial)
        regions = self.add("regions", "RegionPooling", scores, ids, pooling_param=in_space)
        return self.add("pooled", "RegionToPixel", regions, ids)
