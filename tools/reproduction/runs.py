"""A training run that may start from other runs, and that any number of rows may share."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from caffe.proto import caffe_pb2

from lsdgf.inference.card import WEIGHTS, ModelCard, save_model
from lsdgf.nets.definition import deploy_net
from lsdgf.nets.weights import read_message
from lsdgf.progress import Progress
from lsdgf.training.recipe import load_recipe
from lsdgf.training.recipes.shared import Recipe, Stage
from lsdgf.training.run import LOG, MODEL, RunCard, check_run
from lsdgf.training.store import Store
from lsdgf.training.train import train, weights_digest


@dataclass(frozen=True)
class Settings:
    """A recipe, as it is asked for."""

    source: str
    changes: tuple[str, ...] = ()

    def changed(self, *changes: str) -> Settings:
        return Settings(self.source, (*self.changes, *changes))

    @cached_property
    def recipe(self) -> Recipe:
        return load_recipe(self.source, self.changes)

    @property
    def name(self) -> str:
        return Path(self.source).stem


@dataclass(frozen=True)
class Run:
    out: Path
    name: str
    store: Store
    settings: Settings
    like: Settings
    """A run that needs no other, and whose stages cost what these do. The estimate times it."""
    parents: tuple[Run, ...] = ()
    """None, one to fine-tune, or an RGB and an HHA stream to fuse."""

    @property
    def folder(self) -> Path:
        return self.out / "runs" / self.name

    @property
    def finished(self) -> bool:
        return (self.folder / MODEL).exists()

    @cached_property
    def recipe(self) -> Recipe:
        start = [f"weights={self._start}"] if self.parents else []
        return self.settings.changed(*start).recipe

    @property
    def _start(self) -> Path:
        first, *others = self.parents
        return self.folder.with_name(f".{self.folder.name}-start") if others else first.folder

    def check(self) -> None:
        """Refuse a folder that holds something else, before any time is spent."""
        if not self.parents:
            digest = weights_digest(self.recipe)
        elif (self.folder / RunCard.FILE).exists():  # `train` compares it with the parents'.
            digest = RunCard.read(self.folder).weights_digest
        else:
            digest = None
        data = self.store.fingerprint
        check_run(
            self.folder, RunCard(recipe=self.recipe, data_fingerprint=data, weights_digest=digest)
        )

    def train(self, gpu: bool, progress: Progress) -> None:
        """Start or resume this run, after those that it starts from."""
        if self.finished:
            return
        for parent in self.parents:
            parent.train(gpu, progress)
        progress.say(f"Run: {self.name}")
        if joined := len(self.parents) > 1:
            self._join_parents()
        train(self.store.folder, self.recipe, self.folder, self.settings.name, gpu, progress)
        if joined:
            shutil.rmtree(self._start)

    def _join_parents(self) -> None:
        """As a model that sums them: the one fusion which needs no weights of its own."""
        models = [parent.folder / MODEL for parent in self.parents]
        weights = caffe_pb2.NetParameter()
        for model in models:
            weights.MergeFrom(read_message(model / WEIGHTS, caffe_pb2.NetParameter()))
        summed = self.recipe.model_copy(update={"fusion": "sum"})
        shutil.rmtree(self._start, ignore_errors=True)
        deploy = deploy_net(summed, len(self.store.classes))
        save_model(self._start, ModelCard.read(models[0]), deploy, weights)

    def steps(self) -> dict[Stage, list[float]]:
        """The seconds of each iteration so far."""
        steps: dict[Stage, list[float]] = {stage: [] for stage in self.recipe.stages}
        if (log := self.folder / LOG).exists():
            for line in log.read_bytes().splitlines():
                try:
                    record = json.loads(line)
                except ValueError:  # A kill tore it.
                    continue
                steps[record["stage"]].append(record["seconds"])
        return steps


def lineage(runs: Iterable[Run], unfinished: bool = False) -> list[Run]:
    """The runs and all that they start from, once each and in the order of training.

    With `unfinished`, only those that must still be trained for the given ones' sake.
    """
    found: dict[Run, None] = {}
    for run in runs:
        if not (unfinished and run.finished):
            found |= dict.fromkeys([*lineage(run.parents, unfinished), run])
    return list(found)
