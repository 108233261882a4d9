"""The keys of the paper's nets: VGG-16 with atrous spatial pyramid pooling, once a stream."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lsdgf.training.recipes.shared import (
    FUSION,
    IMAGENET,
    SCRATCH,
    STREAMS,
    LsdgfRecipe,
    Rate,
    Share,
    Stage,
    VggRecipe,
    Width,
    fault,
)

type Decoder = Literal["locality-sensitive", "one-region", "switches"]
type Fusion = Literal["gated", "sum", "product", "dempster-shafer", "rgb", "hha"]
type _Dilation = Annotated[int, Field(ge=1, le=64)]

FIRST_CACHED_BLOCK = 3  # The maps of earlier ones are larger than they are worth.


class AsppRecipe(VggRecipe, LsdgfRecipe):
    family: Literal["aspp"] = "aspp"
    branch_width: Width = 1024
    rates: tuple[_Dilation, ...] = Field((6, 12, 18, 24), min_length=1, max_length=8)
    dropout: Share = 0.5
    score_lr_mult: Rate = 1.0

    decoder: Decoder = "locality-sensitive"
    fusion: Fusion = "gated"
    ignorance: Share = 0.1

    train_streams: bool = True
    fusion_tunes: Literal["all", "scores"] = "all"
    frozen_blocks: int = Field(0, ge=0, le=5)
    views: int = Field(0, ge=0, le=16)

    @property
    def streams(self) -> tuple[str, ...]:
        """Those that the model has."""
        return (self.fusion,) if self.fusion in STREAMS else STREAMS

    @property
    def stages(self) -> tuple[Stage, ...]:
        if len(self.streams) == 1:
            return self.streams
        return super().stages if self.train_streams else (FUSION,)

    @property
    def cached(self) -> bool:
        """Whether training starts from the frozen blocks' stored output, which has no switches."""
        return bool(self.views) and self.decoder != "switches"

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.crop_size % 8 != 1:
            raise fault("crop_size: must be 8k+1, such as 321 or 417")
        if len(set(self.rates)) < len(self.rates):
            raise fault("rates: each must differ from the others")
        if self.weights == IMAGENET:
            self.check_vgg16()
        if not self.train_streams and len(self.streams) == 1:
            raise fault("train_streams: a single stream has nothing else to train")
        if not self.train_streams and self.weights_path is None:
            raise fault("train_streams: without it, set weights to a trained run or model")
        if self.frozen_blocks and self.weights == SCRATCH:
            raise fault('frozen_blocks: with weights = "scratch" they would stay random; set 0')
        if self.views and self.frozen_blocks < FIRST_CACHED_BLOCK:
            raise fault(f"views: caching needs {FIRST_CACHED_BLOCK} frozen_blocks or more; set 0")
        return self
