"""Which frozen DINOv2 a model stands on, and which of its blocks the model reads."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from lsdgf.stored import Strict

PATCH = 16
"""The tokens' stride in the net's input. DINOv2's own 14 would not halve down to the decoder's."""

FROZEN = "vit_"
"""Starts the name of each layer whose weights come from the front end, and not from the model."""

type Size = Literal["small", "base", "large"]
type Blocks = Annotated[tuple[int, ...], Field(min_length=1, max_length=8)]


class Dimensions(NamedTuple):
    channels: int
    heads: int
    blocks: int


DIMENSIONS: dict[Size, Dimensions] = {
    "small": Dimensions(384, 6, 12),
    "base": Dimensions(768, 12, 12),
    "large": Dimensions(1024, 16, 24),
}


def is_frozen(layer: str) -> bool:
    return layer.startswith(FROZEN)


class FrontEnd(Strict):
    size: Size
    blocks: Blocks
    """Counted from 1. Their outputs, side by side, are the features."""

    @model_validator(mode="after")
    def _has_these_blocks(self) -> Self:
        most = self.dimensions.blocks
        if list(self.blocks) != [block for block in range(1, most + 1) if block in self.blocks]:
            raise ValueError(f"blocks must rise, and lie from 1 to {most}")
        return self

    @property
    def dimensions(self) -> Dimensions:
        return DIMENSIONS[self.size]

    @property
    def channels(self) -> int:
        """Of the features."""
        return len(self.blocks) * self.dimensions.channels

    @property
    def source(self) -> str:
        """Its name in `nets.hub`."""
        return f"dinov2-{self.size}"
