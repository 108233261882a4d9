"""The weights that training starts from. Layers that are left out keep their Caffe fillers."""

from pathlib import Path
from typing import Any

from caffe.proto import caffe_pb2

from lsdgf.atomic import whole_file
from lsdgf.errors import InputError
from lsdgf.frames.classes import Classes
from lsdgf.inference.card import DEPLOY, WEIGHTS, ModelCard
from lsdgf.inference.deploy import read_deploy
from lsdgf.nets.definition import deploy_net, family_of, parameter_shapes
from lsdgf.nets.family import Family
from lsdgf.nets.weights import INITIAL, Shapes, Weights, matching, read_weights, to_message
from lsdgf.progress import SILENT, Progress
from lsdgf.training.recipes.shared import IMAGENET, Recipe


def weights_file(source: Path) -> Path:
    """The .caffemodel that a run folder, a model folder or a file stands for."""
    if (source / "model").is_dir():
        source /= "model"
    return source / WEIGHTS if source.is_dir() else source


def initial_weights(recipe: Recipe, classes: Classes, progress: Progress = SILENT) -> Weights:
    """The family's own, and whatever the recipe's `weights` bring."""
    family, shapes = family_of(recipe, len(classes)), parameter_shapes(recipe, len(classes))
    weights = family.starting_weights(shapes)
    if recipe.weights_path is not None:
        source = weights_file(recipe.weights_path)
        origin, copied = str(source), _trained(source, shapes, family, classes)
    elif recipe.weights == IMAGENET and (pretrained := family.pretrained(progress)):
        origin, copied = pretrained
    else:
        return weights
    progress.say(f"Copied from {origin}: {', '.join(copied)}.")
    progress.say(f"New: {', '.join(name for name in shapes if name not in copied) or 'none'}.")
    return weights | copied


def write_initial(folder: Path, weights: Weights, recipe: Recipe, classes: int) -> None:
    message = to_message(weights, deploy_net(recipe, classes))
    with whole_file(folder / INITIAL) as temporary:
        temporary.write_bytes(message.SerializeToString())


def has_initial(folder: Path, recipe: Recipe, classes: int) -> bool:
    """Whether an earlier start left the file whole, up to the last layer that it always has."""
    always = family_of(recipe, classes).starting_weights(parameter_shapes(recipe, classes))
    try:
        return always.keys() <= read_weights(folder / INITIAL).keys()
    except InputError:
        return False


def _trained(source: Path, shapes: Shapes, family: Family[Any], classes: Classes) -> Weights:
    """Another model's layers. Those that score its classes are of no use for other classes."""
    weights, per_class = read_weights(source), list(filter(family.depends_on_classes, shapes))
    if source.name == WEIGHTS and source.with_name(ModelCard.FILE).exists():
        theirs = ModelCard.read(source.parent).classes
        same_classes = theirs.names == classes.names
        # Only its net tells a model without a gate from a file that was cut off before the gate.
        own = read_deploy(source.with_name(DEPLOY), caffe_pb2.NetParameter(), len(theirs))
        shapes = {k: shape for k, shape in shapes.items() if k in own or not family.is_optional(k)}
    else:  # A bare file tells only how many classes it has.
        fits = {len(weights[name][0]) == shapes[name][0][0] for name in weights.keys() & per_class}
        same_classes = fits == {True}
    if not same_classes:
        shapes = {name: shape for name, shape in shapes.items() if name not in per_class}
    return matching(weights, shapes, source)
