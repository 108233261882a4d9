"""Caffe's snapshots of one stage: finding the newest whole one, and pruning the rest."""

import re
from pathlib import Path

from caffe.proto import caffe_pb2

from lsdgf.errors import InputError
from lsdgf.nets.solver import weights_name
from lsdgf.nets.weights import Shapes, matching, read_message, read_weights, to_array
from lsdgf.progress import Progress
from lsdgf.training.recipes.shared import Recipe, Stage


class Snapshots:
    def __init__(self, folder: Path, stage: Stage) -> None:
        self.folder = folder
        self.stage = stage

    def weights(self, iteration: int) -> Path:
        return self.folder / weights_name(self.stage, iteration)

    def state(self, iteration: int) -> Path:
        return self.weights(iteration).with_suffix(".solverstate")

    def newest_whole(self, recipe: Recipe, shapes: Shapes, progress: Progress) -> int:
        """The iteration to go on from; 0 for none. `shapes` are those of the stage's net.

        Snapshots are written whole, but a copy of the folder may have been cut short.
        """
        for iteration in sorted(self._iterations(), reverse=True):
            if iteration <= recipe.length(self.stage) and self.state(iteration).exists():
                try:
                    self._check(iteration, shapes, moments=2 if recipe.solver == "Adam" else 1)
                except InputError:
                    progress.say(f"Passing over the damaged snapshot {self.state(iteration)}.")
                else:
                    return iteration
        return 0

    def prune(self, before: int) -> None:
        for iteration in self._iterations():
            if iteration < before:
                self.state(iteration).unlink(missing_ok=True)
                self.weights(iteration).unlink(missing_ok=True)

    def _iterations(self) -> set[int]:
        pattern = re.compile(rf"{self.stage}_iter_([0-9]+)\.(caffemodel|solverstate)")
        matches = (pattern.fullmatch(path.name) for path in self.folder.iterdir())
        return {int(match[1]) for match in matches if match}

    def _check(self, iteration: int, shapes: Shapes, moments: int) -> None:
        matching(read_weights(self.weights(iteration)), shapes, self.weights(iteration))
        path = self.state(iteration)
        state = read_message(path, caffe_pb2.SolverState())
        history = [to_array(blob, str(path)).shape for blob in state.history]
        parameters = [shape for layer in shapes.values() for shape in layer]
        if state.iter != iteration or history != parameters * moments:
            raise InputError(f"{path}: not a whole state of this solver.")
