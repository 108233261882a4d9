"""The keys that every recipe has. The defaults are the paper's."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic_core import PydanticCustomError

from lsdgf.stored import Strict

type Stage = str
FUSION = "fusion"
STREAMS = ("rgb", "hha")
IMAGENET, SCRATCH = "imagenet", "scratch"
_WINDOWS = ("window", "first_window", "last_window", "last_window_at_test")

type Steps = Annotated[int, Field(ge=1, le=100_000_000)]
type Rate = Annotated[float, Field(ge=0, le=1e12)]
type Share = Annotated[float, Field(ge=0, lt=1)]
type Width = Annotated[int, Field(ge=1, le=4096)]
type _Depth = Annotated[int, Field(ge=1, le=8)]
type Window = Annotated[int, Field(ge=3, le=63)]


def fault(message: str) -> PydanticCustomError:
    """What a validator raises. The message starts with the key."""
    return PydanticCustomError("recipe", "{message}", {"message": message})


class Augmentation(Strict):
    """How a frame becomes a training sample."""

    crop_size: int = Field(417, ge=9, le=2049)
    mirror: bool = True
    zoom: float = Field(1.0, ge=1, le=4)
    colour_jitter: Share = 0.0


class Recipe(Augmentation):
    """Each family adds its own keys. docs/training.md explains them."""

    weights: str = Field(IMAGENET, pattern=r"^[^\x00]+$")
    focal: float = Field(520.0, ge=16, le=4096)
    validation_rooms: Annotated[int, Field(ge=0)] | tuple[str, ...] = 0

    solver: Literal["SGD", "Adam"] = "SGD"
    iterations: Steps = 20_000
    fusion_iterations: Steps = 20_000
    batch: int = Field(10, ge=1, le=1024)
    iter_size: int = Field(10, ge=1, le=1024)
    base_lr: Rate = 1e-3
    fusion_lr: Rate = 1e-6
    power: float = Field(0.9, ge=0, le=16)
    momentum: Share = 0.9
    weight_decay: Share = 5e-4
    snapshot_every: Steps = 500
    seed: int = Field(0, ge=0, lt=2**32)
    precision: Literal["fp32", "tf32", "bf16"] = "fp32"

    @property
    def stages(self) -> tuple[Stage, ...]:
        """In order. The last one starts from the results of all the others."""
        return (*STREAMS, FUSION)

    @property
    def passes(self) -> int:
        """Caffe's `iter_size`: the most passes, up to the recipe's, that share the batch evenly."""
        return max(count for count in range(1, self.iter_size + 1) if self.batch % count == 0)

    @property
    def weights_path(self) -> Path | None:
        """The trained weights to fine-tune, if any."""
        return None if self.weights in (IMAGENET, SCRATCH) else Path(self.weights)

    def follows(self, stage: Stage) -> tuple[Stage, ...]:
        """The stages from whose last weights `stage` starts. A later one overrides an earlier."""
        return self.stages[:-1] if stage == self.stages[-1] else ()

    def length(self, stage: Stage) -> int:
        if stage == FUSION:
            return min(self.iterations, self.fusion_iterations)
        return self.iterations

    def rate_key(self, stage: Stage) -> str:
        """The key that holds the stage's first learning rate."""
        return "fusion_lr" if stage == FUSION else "base_lr"

    def power_in(self, stage: Stage) -> float:
        """How the stage's learning rate falls. At 0 it stays."""
        return self.power


class VggShape(Strict):
    """The shape of the five blocks of convolutions. The defaults are VGG-16's."""

    widths: tuple[Width, Width, Width, Width, Width] = (64, 128, 256, 512, 512)
    depths: tuple[_Depth, _Depth, _Depth, _Depth, _Depth] = (2, 2, 3, 3, 3)


class VggRecipe(VggShape, Recipe):
    def check_vgg16(self, *further: str) -> None:
        """Refuse a change to the blocks, or to the `further` keys."""
        for key in ("widths", "depths", *further):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise fault(f'{key}: ImageNet\'s weights fit VGG-16 only; set weights = "scratch"')


class LsdgfRecipe(Recipe):
    """With the keys of the locality-sensitive decoder and the gate."""

    window: Window = 5
    last_window: Window = 11
    last_window_at_test: Window = 15
    deconv_lr_mult: Rate = 0.01
    gate_lr_mult: Rate = 1000.0  # The paper has 1, at which the gate stays where it started.

    @model_validator(mode="after")
    def _windows_have_a_centre(self) -> Self:
        for key, value in self:
            if key in _WINDOWS and value % 2 == 0:
                raise fault(f"{key}: must be odd")
        return self
