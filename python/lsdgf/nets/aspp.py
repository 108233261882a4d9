"""LSD-GF as published: two DeepLab-ASPP streams, their decoders, and the gate."""

from typing import Any

from lsdgf.nets import hub, imagenet
from lsdgf.nets.builder import GATE, LsdgfBuilder, identity_deconvolutions
from lsdgf.nets.family import Family
from lsdgf.nets.weights import Shapes, Weights
from lsdgf.progress import Progress
from lsdgf.training.feed import Feed
from lsdgf.training.recipes.aspp import AsppRecipe
from lsdgf.training.recipes.shared import FUSION, STREAMS, Stage

POOL_STRIDES = (2, 2, 2, 1, 1)
DILATIONS = (1, 1, 1, 1, 2)

# The decoder multiplies scores by about 9.4, so they start at a tenth of DeepLab's 0.01.
_SCORE_DEVIATION = 0.001


class Aspp(Family[AsppRecipe]):
    def train_net(self, stage: Stage, data: str) -> Any:
        net, feed = _Net(self.recipe, self.classes), Feed.of(self.recipe, self.classes, stage, data)
        tops = [*feed.streams, "affinity", "label", "loss_scale"]
        if self.recipe.dropout:
            tops.append("keys")
        net.data("lsdgf.training.layers", "FrameData", feed, tops)
        net.loss(net.fusion() if stage == FUSION else net.stream(stage))
        return net.finish(f"LSD-GF {stage}")

    def deploy_net(self) -> Any:
        net = _Net(self.recipe, self.classes)
        net.inputs(self.recipe.crop_size)
        net.add("prob", "Softmax", net.fusion("gate"))
        return net.finish("LSD-GF")

    def depends_on_classes(self, layer: str) -> bool:
        return layer.startswith(("fc8", "deconv", GATE))

    def starting_weights(self, shapes: Shapes) -> Weights:
        return identity_deconvolutions(shapes)

    def pretrained(self, progress: Progress) -> tuple[str, Weights]:
        layers = imagenet.front_end(hub.fetch("vgg16", progress), self.recipe.rates)
        copied = {f"{name}_{stream}": layers[name] for stream in STREAMS for name in layers}
        return hub.SOURCES["vgg16"].repository, copied


class _Net(LsdgfBuilder[AsppRecipe]):
    def fusion(self, gate: str | None = None) -> Any:
        maps = [self.add(f"prob_{name}", "Softmax", self.stream(name)) for name in STREAMS]
        return self.gated(maps, gate)

    def stream(self, stream: str) -> Any:
        """Class scores at the input's size."""
        features = self.vgg(stream, self.recipe, POOL_STRIDES, DILATIONS)[-1]
        scores = self.decoder(stream, self.branches(stream, features), self.recipe.window)
        return self.add(f"score_{stream}", "Interp", scores, self.spec.affinity)

    def branches(self, stream: str, features: Any) -> Any:
        """Atrous spatial pyramid pooling: the sum of one score map for each rate."""
        recipe, scores = self.recipe, []
        for rate in recipe.rates:
            top, branch = features, f"r{rate}_{stream}"
            for layer, size, dilation in ((6, 3, rate), (7, 1, 1)):
                name = f"{layer}_{branch}"
                top = self.convolution(f"fc{name}", top, recipe.branch_width, size, dilation)
                top = self.add(f"relu{name}", "ReLU", top, in_place=True)
                top = self.dropout(f"drop{name}", top, recipe.dropout)
            start = {"deviation": _SCORE_DEVIATION, "lr_mult": recipe.score_lr_mult}
            scores.append(self.convolution(f"fc8_{branch}", top, self.classes, 1, **start))
        return self.add(f"fc8_{stream}", "Eltwise", *scores) if len(scores) > 1 else scores[0]
