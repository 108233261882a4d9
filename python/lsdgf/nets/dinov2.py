"""LSD-GF on a frozen DINOv2: two light streams, the paper's decoder on each, and its gate.

Both streams read one projection of the features. The depth stream also runs a small net on HHA.
"""

from pathlib import Path
from typing import Any

import numpy as np

from lsdgf.nets.builder import GATE, LsdgfBuilder, identity_deconvolutions
from lsdgf.nets.family import Family
from lsdgf.nets.transformer import FEATURES, add_front_end, norm_weights
from lsdgf.nets.weights import Shapes, Weights
from lsdgf.progress import Progress
from lsdgf.training.feature_data import FeatureFeed
from lsdgf.training.recipes.dinov2 import Dinov2Recipe
from lsdgf.training.recipes.shared import FUSION, STREAMS, Stage
from lsdgf.training.rooms import split_rooms
from lsdgf.training.store import Store

# Unpooling multiplies by (7/4)² on average. The deconvolutions start by undoing that.
_UNPOOLING_GAIN = (7 / 4) ** 2
_JOINING = ("detail4_hha", "skip_hha")
_SCORE_DEVIATION = 0.01
_PROJECTION_DEVIATION = 0.005


class Dinov2(Family[Dinov2Recipe]):
    def train_net(self, stage: Stage, data: str) -> Any:
        net, feed = _Net(self.recipe, self.classes), self._feed(stage, data)
        tops = [*feed.tops, "loss_scale", *["keys"] * bool(self.recipe.dropout)]
        net.data("lsdgf.training.feature_data", "FeatureData", feed, tops)
        scores = net.streams(net.spec[FEATURES])
        if stage == FUSION:
            net.loss(net.fusion(scores))
        else:
            sums = [
                net.summed_loss(
                    f"loss_{name}", net.add(f"fine_{name}", "Interp", coarse, net.spec.label)
                )
                for name, coarse in scores.items()
            ]
            net.mean_loss(net.add("loss_sum", "Eltwise", *sums, coeff=[0.5, 0.5]))
        return net.finish(f"LSD-GF on DINOv2 {stage}")

    def deploy_net(self) -> Any:
        net = _Net(self.recipe, self.classes)
        net.inputs(self.recipe.crop_size)
        scores = net.streams(add_front_end(net, self.recipe.front_end))
        halved = net.add("prob_half", "Softmax", net.fusion(scores, "gate_half"))
        net.add("prob", "Interp", halved, net.spec.affinity)
        net.add("gate", "Interp", net.spec.gate_half, net.spec.affinity)
        return net.finish("LSD-GF on DINOv2")

    def depends_on_classes(self, layer: str) -> bool:
        return layer.startswith(("score", "deconv", GATE))

    def starting_weights(self, shapes: Shapes) -> Weights:
        """The depth net starts silent, so that its noise does not drown the features."""
        silent = {
            name: [np.zeros(shape, np.float32) for shape in shapes[name]] for name in _JOINING
        }
        return silent | identity_deconvolutions(shapes, 1 / _UNPOOLING_GAIN)

    def focal(self, store: Store) -> float:
        """Frames are enlarged too, since that gives small things more tokens."""
        return self.recipe.focal

    def prepare(self, run: Path, store: Store, progress: Progress) -> None:
        frames, _ = split_rooms(store, self.recipe.validation_rooms)
        self._feed(FUSION, "").cache(run, store).fill(frames, self.recipe.views, progress)

    def measured_weights(self, run: Path, store: Store) -> Weights:
        frames, _ = split_rooms(store, self.recipe.validation_rooms)
        cache = self._feed(FUSION, "").cache(run, store)
        return norm_weights(self.recipe.front_end, *cache.standardisation(frames))

    def card_fields(self) -> dict[str, Any]:
        return {"front_end": self.recipe.front_end}

    def _feed(self, stage: Stage, data: str) -> FeatureFeed:
        return FeatureFeed.of(self.recipe, self.classes, stage, data)


class _Net(LsdgfBuilder[Dinov2Recipe]):
    def streams(self, features: Any) -> dict[str, Any]:
        """Each stream's class scores, at stride 8."""
        width = self.recipe.width
        shared = self.convolution("project", features, width, 1, deviation=_PROJECTION_DEVIATION)
        return {name: self.stream(name, shared) for name in STREAMS}

    def stream(self, name: str, shared: Any) -> Any:
        width, fine_width = self.recipe.width, self.recipe.detail_width
        detail = None
        if name == "hha":
            detail = self.spec[self.recipe.depth_picture]
            for level, channels in enumerate((16, 32, fine_width), 1):
                layer = f"detail{level}_{name}"
                detail = self.rectified(
                    self.convolution(layer, detail, channels, 3, stride=2), layer
                )
            coarse = self.convolution(f"detail4_{name}", detail, width, 3, stride=2)
            shared = self.add(f"joined_{name}", "Eltwise", shared, coarse)
        top = self.add(f"start_{name}", "ReLU", shared)
        top = self.rectified(self.convolution(f"context_{name}", top, width, 3), f"context_{name}")
        top = self.dropout(f"drop_{name}", top, self.recipe.dropout)
        coarse = self.scores(f"score16_{name}", top)

        top = self.convolution(f"up_{name}", top, fine_width, 3, stride=2, kind="Deconvolution")
        if detail is not None:
            skip = self.convolution(f"skip_{name}", detail, fine_width, 3)
            top = self.add(f"fine_sum_{name}", "Eltwise", top, skip)
        fine = self.scores(f"score8_{name}", self.rectified(top, f"up_{name}"))
        enlarged = self.add(f"enlarged_{name}", "Interp", coarse, fine)
        return self.add(f"score_{name}", "Eltwise", enlarged, fine)

    def fusion(self, scores: dict[str, Any], gate: str | None = None) -> Any:
        """At stride 2. A region too thin for the decoder to reach keeps its bilinear scores."""
        maps = []
        for name, coarse in scores.items():
            decoded = self.decoder(name, coarse, self.recipe.first_window)
            plain = self.add(f"bilinear_{name}", "Interp", coarse, decoded)
            mixed = self.add(f"decoded_{name}", "Eltwise", decoded, plain, coeff=[0.6, 0.4])
            maps.append(self.add(f"prob_{name}", "Softmax", mixed))
        return self.gated(maps, gate)

    def rectified(self, bottom: Any, name: str) -> Any:
        return self.add(f"relu_{name}", "ReLU", bottom, in_place=True)

    def scores(self, name: str, bottom: Any) -> Any:
        return self.convolution(name, bottom, self.classes, 1, deviation=_SCORE_DEVIATION)
