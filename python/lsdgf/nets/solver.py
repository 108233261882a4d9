"""Each stage's solver, and the names of the files that it reads and writes.

All paths are bare names, so a folder of these files can be moved. Caffe is run from inside it.
"""

from pathlib import Path
from typing import Any

from caffe.proto import caffe_pb2

from lsdgf.atomic import write_text
from lsdgf.nets.definition import train_net
from lsdgf.nets.weights import INITIAL
from lsdgf.training.recipes.shared import Recipe, Stage


def net_name(stage: Stage) -> str:
    return f"{stage}_train.prototxt"


def solver_name(stage: Stage) -> str:
    return f"{stage}_solver.prototxt"


def weights_name(stage: Stage, iteration: int) -> str:
    """Caffe's name for a snapshot's weights."""
    return f"{stage}_iter_{iteration}.caffemodel"


def solver(recipe: Recipe, stage: Stage) -> Any:
    """The SolverParameter of a stage."""
    earlier = [weights_name(name, recipe.length(name)) for name in recipe.follows(stage)]
    return caffe_pb2.SolverParameter(
        net=net_name(stage),
        weights=[INITIAL, *earlier],
        type=recipe.solver,
        lr_policy="poly",
        base_lr=getattr(recipe, recipe.rate_key(stage)),
        power=recipe.power_in(stage),
        momentum=recipe.momentum,
        weight_decay=recipe.weight_decay,
        max_iter=recipe.length(stage),
        iter_size=recipe.passes,
        random_seed=recipe.seed * len(recipe.stages) + recipe.stages.index(stage),
        display=20,
        snapshot=recipe.snapshot_every,
        snapshot_prefix=stage,
    )


def write_prototxts(folder: Path, recipe: Recipe, classes: int, data: str = "data") -> None:
    """Write the net and the solver of every stage."""
    for stage in recipe.stages:
        write_text(folder / net_name(stage), str(train_net(recipe, classes, stage, data)))
        write_text(folder / solver_name(stage), str(solver(recipe, stage)))
