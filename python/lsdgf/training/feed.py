"""What a data layer is told in its `param_str`."""

from typing import Literal, Self

from pydantic import Field

from lsdgf.training.recipes.shared import FUSION, STREAMS, Augmentation, Recipe, Stage


class BatchFeed(Augmentation):
    """With the prepared data, these settings decide every training sample.

    A family may add keys, which are filled from its recipe's.
    """

    data: str
    classes: int = Field(ge=1)
    stage: Stage
    batch: int = Field(ge=1)
    iter_size: int = Field(ge=1)
    seed: int = Field(ge=0)
    focal: float = Field(gt=0)
    validation_rooms: int | tuple[str, ...]

    @classmethod
    def of(cls, recipe: Recipe, classes: int, stage: Stage, data: str) -> Self:
        shared = recipe.model_dump(include=set(cls.model_fields)) | {"iter_size": recipe.passes}
        return cls.model_validate(shared | {"data": data, "classes": classes, "stage": stage})


class Feed(BatchFeed):
    """For `FrameData`."""

    stage: Literal["rgb", "hha", "fusion"]

    @property
    def streams(self) -> tuple[str, ...]:
        return STREAMS if self.stage == FUSION else (self.stage,)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The tops that the streams start from."""
        return self.streams
