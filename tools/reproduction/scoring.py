"""Scoring a run. The figures stay in its folder, so they cannot outlive the weights."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsdgf.atomic import write_text
from lsdgf.errors import InputError
from lsdgf.evaluation.evaluate import score_ways
from lsdgf.evaluation.labelling import Labeller, Way
from lsdgf.evaluation.metrics import Comparison, Scores
from lsdgf.frames.classes import Classes
from lsdgf.inference.model import load
from lsdgf.progress import Progress
from lsdgf.training.recipes.shared import Recipe
from lsdgf.training.rooms import split_rooms
from lsdgf.training.store import Store
from reproduction.runs import Run, lineage

type Metrics = dict[str, Any]
"""What `metrics.json` holds, and the counts of each room."""


def scored_frames(store: Store, recipe: Recipe) -> tuple[str, list[str]]:
    """The split's name and its frames. Held-out rooms take the place of the test split."""
    if recipe.validation_rooms:
        return "validation", split_rooms(store, recipe.validation_rooms)[1]
    if not store.splits["test"]:
        raise InputError(
            f"{store.folder}: its test split is empty. List frames in test.txt and prepare again, "
            "or --set validation_rooms=N."
        )
    return "test", store.splits["test"]


class CountingScores(Scores):
    """Also keeps what the IoU of any subset of the frames needs."""

    def __init__(self, classes: Classes) -> None:
        super().__init__(classes)
        self.counts: dict[str, NDArray[np.int64]] = {}

    def add(self, name: str, frame: Comparison) -> None:
        super().add(name, frame)
        confusion, hits = frame.confusion, frame.confusion.diagonal()
        self.counts[name] = np.stack([hits, confusion.sum(0) + confusion.sum(1) - hits])[:, 1:]

    def rooms(self, store: Store) -> dict[str, dict[str, Any]]:
        """Each room that has a labelled pixel: its frames, and each class's pixels."""
        frames = defaultdict(list)
        for frame in self.per_frame:
            frames[store.scene(frame.name)].append(frame.name)
        rooms = {}
        for room, names in frames.items():
            both, either = np.sum([self.counts[name] for name in names], axis=0).tolist()
            rooms[room] = {"frames": names, "intersection": both, "union": either}
        return rooms


@dataclass(frozen=True)
class Scoring:
    """One pass of a run's model over the frames. It may pool in several ways at once."""

    run: Run
    store: Store
    time_window: int | None = None
    all_ways: bool = False

    @cached_property
    def frames(self) -> list[str]:
        return scored_frames(self.store, self.run.recipe)[1]

    @property
    def path(self) -> Path:
        window = f"-window-{self.time_window}" if self.time_window else ""
        return self.run.folder / "scores" / f"{self.store.fingerprint[:12]}{window}.json"

    @property
    def done(self) -> bool:
        return self.run.finished and self.path.exists()

    def complete(self, gpu: bool, progress: Progress) -> None:
        """Do whatever is left of the training and the scoring."""
        if self.done:
            return
        run = self.run
        run.train(gpu, progress)
        progress.say(f"Scoring: {run.name}")
        model = load(run.folder, gpu=gpu)
        labeller = Labeller(model, self.store, time_window=self.time_window)
        evaluation = score_ways(labeller, self.frames, self.all_ways, progress, CountingScores)
        evaluation.scores.check_labelled(self.store.folder)
        context = {
            "split": scored_frames(self.store, run.recipe)[0],
            "crop": self.store.crop,
            "recipe": run.settings.name,
            "precision": model.precision,
            "model": model.fingerprint,
            "data": self.store.fingerprint,
            "settings": run.recipe.model_dump(exclude={"weights"} if run.parents else None),
            "training_seconds": {
                each.name: round(sum(map(sum, each.steps().values())), 1) for each in lineage([run])
            },
            "time_window": self.time_window,
        }
        ways = {}
        for way, scores in evaluation.by_way.items():
            assert isinstance(scores, CountingScores)
            text = scores.to_json(**context, way=way, rooms=scores.rooms(self.store))
            ways[way] = json.loads(text)
        write_text(self.path, json.dumps(ways))

    def metrics(self, way: Way) -> Metrics | None:
        if not self.done:
            return None
        try:
            return dict(json.loads(self.path.read_bytes())[way])
        except ValueError, KeyError, TypeError:
            raise InputError(f"{self.path}: damaged. Delete it to score again.") from None
