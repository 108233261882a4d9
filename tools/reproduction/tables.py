"""A paper's table: its rows, and grids that set the paper's figures beside ours."""

import math
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from lsdgf.evaluation.labelling import Way
from lsdgf.evaluation.metrics import SHORT_TITLES
from lsdgf.training.store import Store
from reproduction.runs import Settings
from reproduction.scoring import Metrics, Scoring, scored_frames

PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text(encoding="utf-8"))
FOUR_FIGURES = ("pixel_accuracy", "mean_accuracy", "mean_iou", "fw_iou")
NOT_RUN, ABSENT = "not run", "–"

type Results = dict[str, Metrics]
"""Of the rows that have been run, by key."""


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    scoring: Scoring | None
    """None if its data were not given."""
    way: Way = "none"
    paper: dict[str, Any] = field(default_factory=dict)

    def metrics(self) -> Metrics | None:
        return self.scoring.metrics(self.way) if self.scoring else None


@dataclass(frozen=True)
class Grid:
    title: str
    columns: list[list[str]]
    """Each starts with its heading."""
    note: str = ""

    @property
    def lines(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns, strict=True))


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: Sequence[Row]
    grids: Callable[[Results], list[Grid]]
    facts: dict[str, str]
    departures: list[str]
    """How these conditions differ from those of the paper's figures."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def compared(heading: str, paper: Sequence[float | None], ours: Sequence[float | str]) -> list[Any]:
    """Three columns, or ours alone where the paper has no figure. Text stands for no figure."""
    known = [None if value is None or math.isnan(value) else value for value in paper]
    shown = [value if isinstance(value, str) else f"{value:.1f}" for value in ours]
    if all(value is None for value in known):
        return [[heading, *shown]]
    differences = (
        ABSENT if theirs is None or isinstance(own, str) else f"{round(own, 1) - theirs:+z.1f}"
        for theirs, own in zip(known, ours, strict=True)
    )
    return [
        [f"{heading}: paper", *(ABSENT if value is None else f"{value:.1f}" for value in known)],
        ["ours", *shown],
        ["difference", *differences],
    ]


def summary_columns(
    rows: Sequence[Row], results: Results, keys: Sequence[str], task: str = ""
) -> list[list[str]]:
    """The figures `keys` of each row, on all classes or on a coarser `task`."""
    columns = []
    for key in keys:
        paper = [(row.paper.get(task, {}) if task else row.paper).get(key) for row in rows]
        found = (results.get(row.key) for row in rows)
        ours = [(one["tasks"][task] if task else one)[key] if one else NOT_RUN for one in found]
        columns += compared(SHORT_TITLES[key], paper, ours)
    return columns


def titles(rows: Sequence[Row]) -> list[str]:
    return ["Model", *(row.title for row in rows)]


def summary(
    title: str, rows: Sequence[Row], results: Results, keys: Sequence[str], task: str = ""
) -> Grid:
    return Grid(title, [titles(rows), *summary_columns(rows, results, keys, task)])


def per_class(rows: Sequence[Row], results: Results, store: Store, key: str) -> Grid:
    """`key` is accuracy or iou."""
    names = store.classes.names
    columns = [["Class", *names]]
    for row in rows:
        paper = [
            v for v, _ in zip(chain(row.paper.get(key, []), repeat(None)), names, strict=False)
        ]
        ours: list[float | str] = [NOT_RUN] * len(names)
        if found := results.get(row.key):
            ours = ["n/a" if one[key] is None else one[key] for one in found["classes"]]
        columns += compared(row.key, paper, ours)
    return Grid(
        f"{'IoU' if key == 'iou' else 'Accuracy'} of each class",
        columns,
        f"{ABSENT} marks a figure of the paper's that is not on record here, and n/a a class that "
        "does not occur.",
    )


@dataclass(frozen=True)
class Official:
    """The data behind a paper's figures."""

    title: str
    counts: tuple[int, int]
    crop: str | None


NYU = Official("NYU-Depth v2", (795, 654), "nyuv2")
SUN = Official("SUN RGB-D", (5285, 5050), None)


def conditions(
    store: Store, official: Official, settings: Settings, published_recipe: str
) -> tuple[dict[str, str], list[str]]:
    """A table's facts and departures, as far as the data and the recipe decide them."""
    split, frames = scored_frames(store, settings.recipe)
    rooms = {store.scene(name) for name in frames}
    facts = {
        "Data": store.folder.resolve().name,
        "Scored on": f"{counted(len(frames), f'{split} frame')} of {counted(len(rooms), 'room')}",
        "Crop": store.crop or "none",
        "Recipe": ", ".join([settings.name, *settings.changes]),
    }
    departures = []
    train, test = counts = len(store.splits["train"]), len(store.splits["test"])
    if counts != official.counts:
        departures.append(
            f"The data have {train:,} training and {test:,} test frames, where {official.title} "
            "has {:,} and {:,}.".format(*official.counts)
        )
    if store.crop != official.crop:
        departures.append(f"The crop is {facts['Crop']}, not {official.crop or 'none'}.")
    if split != "test":
        departures.append("Held-out training rooms are scored, not the test split.")
    theirs = Settings(published_recipe).recipe.model_dump(exclude={"validation_rooms"})
    if keys := [key for key, value in settings.recipe if theirs.get(key, value) != value]:
        departures.append(f"The recipe differs from {published_recipe} in {', '.join(keys)}.")
    return facts, departures
