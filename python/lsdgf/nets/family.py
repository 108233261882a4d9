"""What a family of nets supplies to the one training loop."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from lsdgf.nets.weights import Shapes, Weights
from lsdgf.progress import Progress
from lsdgf.training.recipes.shared import Recipe, Stage
from lsdgf.training.sampling import model_focal
from lsdgf.training.store import Store


class Family[R: Recipe](ABC):
    """A layer keeps its name in every net of a family, so weights pass between stages by name."""

    def __init__(self, recipe: R, classes: int) -> None:
        self.recipe = recipe
        self.classes = classes

    @abstractmethod
    def train_net(self, stage: Stage, data: str) -> Any:
        """The NetParameter that trains one stage on the prepared folder `data`.

        Its first layer is a `BatchData`, and its loss is the blob `loss`.
        """

    @abstractmethod
    def deploy_net(self) -> Any:
        """The NetParameter from `rgb`, `hha` and `affinity` to `prob` and `gate`."""

    @abstractmethod
    def depends_on_classes(self, layer: str) -> bool:
        """Whether a layer's weights lose their meaning when the classes change."""

    def is_optional(self, layer: str) -> bool:
        """Whether only some recipes have the layer, so that fine-tuning may have to add it."""
        return False

    @abstractmethod
    def starting_weights(self, shapes: Shapes) -> Weights:
        """Those that no Caffe filler can make. There is at least one."""

    def pretrained(self, progress: Progress) -> tuple[str, Weights] | None:
        """Where the weights of `weights = "imagenet"` come from, and the layers that they fill."""
        return None

    def focal(self, store: Store) -> float:
        """The focal length, in pixels, at which the model sees its frames."""
        return model_focal(self.recipe.focal, store)

    def check(self, store: Store, frames: list[str]) -> None:
        """Refuse training frames that do not suit the recipe, before a run is begun."""
        return

    def prepare(self, run: Path, store: Store, progress: Progress) -> None:
        """Whatever the stages need in the run's folder, at each start."""
        return

    def measured_weights(self, run: Path, store: Store) -> Weights:
        """The model's layers that no stage trains, such as statistics of the data."""
        return {}

    def card_fields(self) -> dict[str, Any]:
        """What this family adds to its models' `model.json`."""
        return {}
