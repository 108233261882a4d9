"""The weights that training starts from. Layers that are left out keep their Caffe fillers."""

import tempfile
from pathlib import Path

import caffe
import numpy as np

from lsdgf.atomic import whole_file
from lsdgf.errors import InputError
from lsdgf.frames.classes import Classes
from lsdgf.inference.card import WEIGHTS, ModelCard
from lsdgf.nets import hub, imagenet
from lsdgf.nets.definition import depends_on_classes, deploy_net
from lsdgf.nets.solver import INITIAL
from lsdgf.nets.weights import Shapes, Weights, matching, read_weights, shapes_of, to_message
from lsdgf.progress import SILENT, Progress
from lsdgf.training.recipe import IMAGENET, STREAMS, Recipe


def parameter_shapes(recipe: Recipe, classes: int) -> Shapes:
    """The parameters of the fused net, as Caffe works them out."""
    with tempfile.NamedTemporaryFile("w", suffix=".prototxt") as file:
        print(deploy_net(recipe, classes), file=file, flush=True)
        return shapes_of(caffe.Net(file.name, caffe.TEST))


def weights_file(source: Path) -> Path:
    """The .caffemodel that a run folder, a model folder or a file stands for."""
    if (source / "model").is_dir():
        source /= "model"
    return source / WEIGHTS if source.is_dir() else source


def initial_weights(recipe: Recipe, classes: Classes, progress: Progress = SILENT) -> Weights:
    """Identity deconvolutions, and whatever the recipe's `weights` bring."""
    count = len(classes.names)
    shapes = parameter_shapes(recipe, count)
    identity = np.zeros((count, count, 3, 3), np.float32)
    identity[:, :, 1, 1] = np.eye(count)
    weights = {name: [identity] for name in shapes if name.startswith("deconv")}
    if recipe.weights_path is not None:
        source = weights_file(recipe.weights_path)
        origin, copied = str(source), _trained(source, shapes, classes)
    elif recipe.weights == IMAGENET:
        layers = imagenet.front_end(hub.fetch("vgg16", progress), recipe.rates)
        origin = hub.SOURCES["vgg16"].repository
        copied = {f"{name}_{stream}": layers[name] for stream in STREAMS for name in layers}
    else:
        return weights
    progress.say(f"Copied from {origin}: {', '.join(copied)}.")
    progress.say(f"New: {', '.join(name for name in shapes if name not in copied) or 'none'}.")
    return weights | copied


def write_initial(folder: Path, weights: Weights, recipe: Recipe, classes: int) -> None:
    message = to_message(weights, deploy_net(recipe, classes))
    with whole_file(folder / INITIAL) as temporary:
        temporary.write_bytes(message.SerializeToString())


def has_initial(folder: Path) -> bool:
    """Whether an earlier start left the file whole, up to the last layer that it always has."""
    try:
        return f"deconv2_{STREAMS[-1]}" in read_weights(folder / INITIAL)
    except InputError:
        return False


def _trained(source: Path, shapes: Shapes, classes: Classes) -> Weights:
    """Another model's layers. Those that score its classes are of no use for other classes."""
    per_class = [name for name in shapes if depends_on_classes(name)]
    weights = read_weights(source)
    if source.name == WEIGHTS and source.with_name(ModelCard.FILE).exists():
        same_classes = ModelCard.read(source.parent).classes.names == classes.names
    else:  # A bare file tells only how many classes it has.
        counts = {arrays[0].shape[0] for name, arrays in weights.items() if name in per_class}
        same_classes = counts == {len(classes.names)}
    if not same_classes:
        shapes = {name: shape for name, shape in shapes.items() if name not in per_class}
    return matching(weights, shapes, source)
