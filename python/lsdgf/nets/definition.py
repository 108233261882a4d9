"""From a recipe to its family's nets."""

from typing import Any

from lsdgf.errors import InputError
from lsdgf.inference.deploy import Unfit, check_net
from lsdgf.nets.aspp import Aspp
from lsdgf.nets.dinov2 import Dinov2
from lsdgf.nets.family import Family
from lsdgf.nets.front_end import is_frozen
from lsdgf.nets.std2p import Std2p
from lsdgf.nets.weights import Shapes
from lsdgf.training.recipes.aspp import AsppRecipe
from lsdgf.training.recipes.dinov2 import Dinov2Recipe
from lsdgf.training.recipes.shared import Recipe, Stage
from lsdgf.training.recipes.std2p import Std2pRecipe

_FAMILIES: dict[type[Recipe], type[Family[Any]]] = {
    AsppRecipe: Aspp,
    Dinov2Recipe: Dinov2,
    Std2pRecipe: Std2p,
}


def family_of(recipe: Recipe, classes: int) -> Family[Any]:
    return _FAMILIES[type(recipe)](recipe, classes)


def train_net(recipe: Recipe, classes: int, stage: Stage, data: str = "data") -> Any:
    return family_of(recipe, classes).train_net(stage, data)


def deploy_net(recipe: Recipe, classes: int) -> Any:
    return family_of(recipe, classes).deploy_net()


def parameter_shapes(recipe: Recipe, classes: int, stage: Stage | None = None) -> Shapes:
    """The trained parameters of the whole model, or those of one stage in that net's order."""
    try:
        shapes = check_net(deploy_net(recipe, classes), classes)
    except Unfit as fault:
        raise InputError(f"This recipe's model could not be loaded: {fault}. Narrow it.") from None
    names = [layer.name for layer in train_net(recipe, classes, stage).layer] if stage else shapes
    return {name: shapes[name] for name in names if name in shapes and not is_frozen(name)}
