"""What is left to do, and how long this machine will take over it.

The times come from a rehearsal: each kind of run is trained for a few steps on a few training
frames, and scored on those, by the code that the real one uses.
"""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path

from lsdgf.errors import InputError
from lsdgf.evaluation.evaluate import score_ways
from lsdgf.evaluation.labelling import Labeller, spread
from lsdgf.inference.model import load
from lsdgf.progress import Advance, Progress
from lsdgf.training.features import CACHING, FOLDER_VARIABLE
from lsdgf.training.recipes.aspp import AsppRecipe
from lsdgf.training.recipes.shared import STREAMS, Stage
from lsdgf.training.recipes.std2p import Std2pRecipe
from lsdgf.training.rooms import split_rooms
from lsdgf.training.store import Manifest, Store
from reproduction.runs import Run, Settings, lineage
from reproduction.scoring import Scoring
from reproduction.tables import counted

_FRAMES = 3


@dataclass(frozen=True)
class Speed:
    """In seconds."""

    iteration: dict[Stage, float]
    caching: float
    """Of one stream's views of one frame."""
    labelling: float
    """Of one view, by both streams."""


@dataclass(frozen=True)
class Job:
    title: str
    seconds: float


@contextmanager
def features_in(folder: Path | str) -> Iterator[None]:
    """Have all runs share one cache."""
    before = os.environ.get(FOLDER_VARIABLE, "")
    os.environ[FOLDER_VARIABLE] = str(folder)
    try:
        yield
    finally:
        os.environ[FOLDER_VARIABLE] = before


def jobs(scorings: Sequence[Scoring], gpu: bool, progress: Progress) -> list[Job]:
    """In the order in which they are done."""

    @cache
    def speed(like: Settings, store: Store) -> Speed:
        progress.say("Timing a few steps, for the estimate.")
        return rehearse(like, store, gpu)

    started = (run for run in lineage(each.run for each in scorings) if any(run.steps().values()))
    cached = {each for run in started for each in _caches(run)}
    found, planned = [], set()
    for scoring in dict.fromkeys(each for each in scorings if not each.done):
        for run in lineage([scoring.run], unfinished=True):
            if run not in planned:
                found += _training(run, speed(run.like, run.store), _caches(run) - cached)
                planned.add(run)
                cached |= _caches(run)
        run, views = scoring.run, _views(scoring)
        title = f"score {run.name}: {counted(views, 'frame')}"
        title += f", time window {scoring.time_window}" if scoring.time_window else ""
        found.append(Job(title, views * _share(run) * speed(run.like, run.store).labelling))
    return found


def describe(jobs: Sequence[Job]) -> str:
    lines = [*jobs, Job("in all, by estimate", sum(job.seconds for job in jobs))]
    clocks = [str(timedelta(seconds=round(job.seconds))) for job in lines]
    width = max(map(len, clocks))
    return "\n".join(f"{at:>{width}}  {job.title}" for at, job in zip(clocks, lines, strict=True))


def _training(run: Run, speed: Speed, caches: set[tuple[Store, str]]) -> list[Job]:
    training, held_out = split_rooms(run.store, run.recipe.validation_rooms)
    left = {stage: run.recipe.length(stage) - len(done) for stage, done in run.steps().items()}
    seconds = sum(count * speed.iteration[stage] for stage, count in left.items())
    seconds += len(held_out) * _share(run) * speed.labelling  # A run ends by validating.
    start = f", from {' and '.join(parent.name for parent in run.parents)}" if run.parents else ""
    return [
        *(
            Job(f"cache {stream}: {counted(len(training), 'frame')}", len(training) * speed.caching)
            for _, stream in caches
        ),
        Job(f"train {run.name}: {counted(sum(left.values()), 'iteration')}{start}", seconds),
    ]


def _caches(run: Run) -> set[tuple[Store, str]]:
    recipe = run.recipe
    streams = recipe.streams if isinstance(recipe, AsppRecipe) and recipe.cached else ()
    return {(run.store, stream) for stream in streams}


def _share(run: Run) -> float:
    return len(run.recipe.streams) / len(STREAMS) if isinstance(run.recipe, AsppRecipe) else 1


def _views(scoring: Scoring) -> int:
    recipe, count = scoring.run.recipe, len(scoring.frames)
    if not isinstance(recipe, Std2pRecipe) or not (pooling := recipe.pooling):
        return count
    pooling = pooling.model_copy(update={"time_window": scoring.time_window or pooling.time_window})
    return count + sum(len(spread(scoring.store.offsets(name), pooling)) for name in scoring.frames)


class _Stopwatch(Progress):
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def task(self, title: str, total: int, done: int = 0) -> Iterator[Advance]:
        started = time.perf_counter()
        yield lambda status="": None
        self.seconds[title] = self.seconds.get(title, 0) + time.perf_counter() - started


def rehearse(like: Settings, store: Store, gpu: bool) -> Speed:
    """A stage's first step sets things up, and is not counted. A CPU is spared most passes."""
    recipe, watch = like.recipe, _Stopwatch()
    passes = recipe.passes if gpu else min(recipe.passes, 2)
    short = like.changed(
        f"iterations={10 if gpu else 2}",
        f"batch={recipe.batch // recipe.passes * passes}",
        f"iter_size={passes}",
        "validation_rooms=0",
    )
    with tempfile.TemporaryDirectory(prefix="lsdgf-rehearsal-") as name:
        scratch = Path(name)
        few = _few_frames(store, scratch / "data")
        run, frames = Run(scratch, "rehearsal", few, short, short), few.splits["train"]
        with features_in(scratch / "features"):
            run.train(gpu, watch)
        steps = {stage: min(seconds) for stage, seconds in run.steps().items()}
        labeller = Labeller(load(run.folder, gpu=gpu), few, time_window=0)
        score_ways(labeller, frames[:1], False)
        started = time.perf_counter()
        score_ways(labeller, frames, False)
        return Speed(
            {stage: seconds * recipe.passes / passes for stage, seconds in steps.items()},
            watch.seconds.get(CACHING, 0) / len(STREAMS) / len(frames),
            (time.perf_counter() - started) / len(frames),
        )


def _few_frames(store: Store, folder: Path) -> Store:
    """Labelled training frames with the longest sequences, as a store of links."""
    longest = sorted(store.splits["train"], key=lambda name: -len(store.offsets(name)))
    frames = {}
    for name in longest:
        if (label := store.read(name).label) is not None and label.any():
            frames[name] = store.manifest.frames[name]
        if len(frames) == _FRAMES:
            break
    if not frames:
        raise InputError(
            f"{store.folder}: no training frame has a labelled pixel. Check the masks."
        )
    store.manifest.model_copy(update={"frames": frames}).write(folder)
    for entry in store.folder.absolute().iterdir():
        if entry.name != Manifest.FILE:
            (folder / entry.name).symlink_to(entry)
    return Store.open(folder)
