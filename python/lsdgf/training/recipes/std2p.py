"""The keys of STD2P's nets: FCN-16s once a stream, and pooling over regions and views."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, model_validator

from lsdgf.limits import MAX_CLASSES
from lsdgf.nets.pooling import Correspondence, Pool, Pooling, TimeWindow, ViewCount
from lsdgf.training.recipes.shared import (
    FUSION,
    IMAGENET,
    SCRATCH,
    STREAMS,
    Rate,
    Share,
    Stage,
    Steps,
    VggRecipe,
    Width,
    fault,
)

POOLING = "pooling"
FCN_STRIDE = 32  # of pool5, which maps 32k+1 pixels to k+1

_PAPER = Pooling()
_MOST_VALUES = 2**31 // 4  # in one protobuf message, and so in a snapshot


class Std2pRecipe(VggRecipe):
    family: Literal["std2p"] = "std2p"
    fc_width: Width = 4096
    fc_size: int = Field(7, ge=1, le=15)
    dropout: Share = 0.5
    train_front_end: bool = True

    variant: Literal["fcn", "superpixel", "superpixel+", "full"] = "full"
    spatial: Pool = _PAPER.spatial
    temporal: Pool = _PAPER.temporal
    correspondence: Correspondence = _PAPER.correspondence
    views: ViewCount = _PAPER.views
    time_window: TimeWindow = _PAPER.time_window
    frozen_blocks: int = Field(4, ge=0, le=5)
    pooling_iterations: Steps = 1000
    pooling_lr: Rate = 1e-5

    @property
    def stages(self) -> tuple[Stage, ...]:
        front_end = (*STREAMS, FUSION) if self.train_front_end else ()
        return front_end if self.variant == "fcn" else (*front_end, POOLING)

    @property
    def passes(self) -> int:
        """A pass takes one sample, since samples differ in their sizes and numbers of views."""
        return self.batch

    @property
    def pooling(self) -> Pooling | None:
        """How the trained model pools."""
        if self.variant == "fcn":
            return None
        shared = self.model_dump(include=set(Pooling.model_fields))
        return Pooling.model_validate(shared | ({} if self.variant == "full" else {"views": 1}))

    def views_in(self, stage: Stage) -> int:
        return self.views if stage == POOLING and self.variant != "superpixel" else 1

    def follows(self, stage: Stage) -> tuple[Stage, ...]:
        if not self.train_front_end:
            return ()
        return {FUSION: STREAMS, POOLING: (FUSION,)}.get(stage, ())

    def length(self, stage: Stage) -> int:
        if stage == POOLING:
            return min(self.iterations, self.pooling_iterations)
        return super().length(stage)

    def rate_key(self, stage: Stage) -> str:
        return "pooling_lr" if stage == POOLING else super().rate_key(stage)

    def power_in(self, stage: Stage) -> float:
        return 0 if stage == POOLING else self.power

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.crop_size % FCN_STRIDE != 1:
            raise fault("crop_size: must be 32k+1, such as 417 or 641")
        if self.fc_size % 2 == 0:
            raise fault("fc_size: must be odd")
        if not self.stages:
            raise fault("train_front_end: the variant fcn has nothing else to train")
        if not self.train_front_end and self.weights == SCRATCH:
            raise fault("train_front_end: without it, set weights to a trained STD2P run or model")
        if self.weights == IMAGENET:
            self.check_vgg16("fc_width", "fc_size")
        if self._most_weights() * (2 if self.solver == "Adam" else 1) >= _MOST_VALUES:
            raise fault("solver: its snapshots would pass 2 GB; use SGD, or a smaller fc_width")
        return self

    def _most_weights(self) -> int:
        blocks = zip(self.widths, self.depths, strict=True)
        widths = [3, *(width for width, depth in blocks for _ in range(depth))]
        convolutions = sum((9 * taken + 1) * made for taken, made in pairwise(widths))
        wide = self.fc_width * (widths[-1] * self.fc_size**2 + self.fc_width + 2)
        scores = MAX_CLASSES * (self.fc_width + self.widths[3] + 9 * MAX_CLASSES + 2)
        return len(STREAMS) * (convolutions + wide + scores)
