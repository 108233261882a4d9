"""The keys of the nets on a frozen DINOv2."""

from typing import Literal, Self

from pydantic import Field, ValidationError, model_validator

from lsdgf.nets.front_end import DIMENSIONS, PATCH, Blocks, FrontEnd, Size
from lsdgf.training.recipes.shared import FUSION, LsdgfRecipe, Share, Stage, Width, Window, fault

BOTH_STREAMS = "streams"


class Dinov2Recipe(LsdgfRecipe):
    """Its defaults are in dinov2.toml."""

    family: Literal["dinov2"]
    size: Size
    blocks: Blocks
    views: int = Field(ge=1, le=16)
    width: Width
    detail_width: Width
    first_window: Window
    dropout: Share
    feature_dropout: Share
    balance: float = Field(ge=0, le=1)
    depth_picture: Literal["hha", "rgb"]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.crop_size % PATCH != 1:
            raise fault(f"crop_size: must be {PATCH}k+1, such as 321 or 417")
        try:
            _ = self.front_end
        except ValidationError:
            most = DIMENSIONS[self.size].blocks
            raise fault(f"blocks: must rise, and lie from 1 to {most}") from None
        return self

    @property
    def front_end(self) -> FrontEnd:
        return FrontEnd(size=self.size, blocks=self.blocks)

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (BOTH_STREAMS, FUSION)
