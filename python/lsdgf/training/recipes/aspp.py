"""The keys of the paper's nets: VGG-16 with atrous spatial pyramid pooling, once a stream."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lsdgf.training.recipes.shared import (
    IMAGENET,
    LsdgfRecipe,
    Rate,
    Share,
    VggRecipe,
    Width,
    fault,
)

type _Dilation = Annotated[int, Field(ge=1, le=64)]


class AsppRecipe(VggRecipe, LsdgfRecipe):
    family: Literal["aspp"] = "aspp"
    branch_width: Width = 1024
    rates: tuple[_Dilation, ...] = Field((6, 12, 18, 24), min_length=1, max_length=8)
    dropout: Share = 0.5
    score_lr_mult: Rate = 1.0

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.crop_size % 8 != 1:
            raise fault("crop_size: must be 8k+1, such as 321 or 417")
        if len(set(self.rates)) < len(self.rates):
            raise fault("rates: each must differ from the others")
        if self.weights == IMAGENET:
            self.check_vgg16("branch_width")
        return self
