#!/usr/bin/env python3
"""Train and score STD2P's variants and ablations, all from one front end. Prints a Markdown table.

Without --data it renders synthetic sequences. The same command goes on where it was stopped.
With `--set validation_rooms=N` it scores those training rooms, and leaves the test split alone.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lsdgf.atomic import write_text
from lsdgf.cli.console import ConsoleProgress
from lsdgf.cues.settings import CueSettings
from lsdgf.errors import InputError, RunError
from lsdgf.evaluation.evaluate import score_ways
from lsdgf.evaluation.labelling import Labeller, Way
from lsdgf.evaluation.metrics import SHORT_TITLES, figure
from lsdgf.inference.model import load
from lsdgf.progress import Progress
from lsdgf.synthetic.dataset import CLASSES
from lsdgf.synthetic.filmed_rooms import write_filmed_rooms
from lsdgf.training.prepare import prepare
from lsdgf.training.recipe import load_recipe
from lsdgf.training.recipes.std2p import Std2pRecipe
from lsdgf.training.rooms import split_rooms
from lsdgf.training.store import Store
from lsdgf.training.train import train

type Figures = dict[str, float]

FRONT_END = "front-end"
RUNS = {
    "unpooled": ["variant=superpixel", "correspondence=pixels"],  # one view of one-pixel regions
    "superpixel": ["variant=superpixel"],
    "full": [],
    "average-max": ["temporal=max"],
    "max-average": ["spatial=max"],
    "max-max": ["spatial=max", "temporal=max"],
    "pixels": ["correspondence=pixels"],
}
"""What each changes in the full model. All start from the front end's weights."""
_FULL = ["variant=full", "spatial=average", "temporal=average", "correspondence=regions"]


@dataclass(frozen=True)
class Row:
    title: str
    run: str
    way: Way
    time_window: int | None = None


def rows(widest: int) -> Iterator[Row]:
    """`widest` is the full model's time window. Narrower ones are tried on the same weights."""
    yield Row("FCN-16s", FRONT_END, "none")
    yield Row("FCN-16s, trained as long as the rest", "unpooled", "one_view")
    yield Row("superpixel", "superpixel", "one_view")
    yield Row("superpixel+", "full", "one_view")
    yield Row(f"full (average / average, time window {widest})", "full", "sequence")
    for run in ("average-max", "max-average", "max-max"):
        yield Row(run.replace("-", " / "), run, "sequence")
    yield Row("pixel correspondence", "pixels", "sequence")
    for window in sorted({widest // 8, widest // 4, widest // 2} - {0}):
        yield Row(f"time window {window}", "full", "sequence", window)


@dataclass(frozen=True)
class Study:
    store: Store
    recipe: str
    changes: Sequence[str]
    out: Path
    gpu: bool
    progress: Progress

    @cached_property
    def settings(self) -> Std2pRecipe:
        recipe = load_recipe(self.recipe, self.changes)
        if not isinstance(recipe, Std2pRecipe):
            raise InputError(f"{self.recipe}: not an STD2P recipe. Give one whose base is std2p.")
        return recipe

    @cached_property
    def split(self) -> str:
        return "validation" if self.settings.validation_rooms else "test"

    @cached_property
    def frames(self) -> list[str]:
        _, held_out = split_rooms(self.store, self.settings.validation_rooms)
        return held_out or self.store.splits["test"]

    def results(self) -> dict[str, Figures]:
        offsets = (offset for name in self.frames for offset in self.store.offsets(name))
        if not (widest := min(self.settings.time_window, max(map(abs, offsets), default=0))):
            raise InputError(
                f"{self.store.folder}: no {self.split} frame has another view within the time "
                "window. Add sequences/ to the data set, and prepare again."
            )
        front_end = self._train(FRONT_END, ["variant=fcn", "train_front_end=true"])
        for run, own in RUNS.items():
            self._train(run, [*_FULL, *own, "train_front_end=false", f"weights={front_end}"])
        return {row.title: self._score(row.run, row.time_window)[row.way] for row in rows(widest)}

    def _train(self, run: str, changes: list[str]) -> Path:
        recipe = load_recipe(self.recipe, [*self.changes, *changes])
        folder, name = self.out / "runs" / run, Path(self.recipe).stem
        self.progress.say(f"Run: {run}")
        return train(self.store.folder, recipe, folder, name, self.gpu, self.progress)

    def _score(self, run: str, time_window: int | None) -> dict[str, Figures]:
        """Kept under the checksums of the model and the data, so that no stale figure is read."""
        model = load(self.out / "runs" / run, gpu=self.gpu)
        key = [run, self.split, time_window, model.fingerprint[:12], self.store.fingerprint[:12]]
        path = self.out / "scores" / f"{'-'.join(str(part) for part in key if part)}.json"
        if not path.exists():
            labeller = Labeller(model, self.store, time_window=time_window)
            done = score_ways(labeller, self.frames, run == "full", self.progress)
            done.scores.check_labelled(self.store.folder)
            figures = {way: scores.summary() for way, scores in done.by_way.items()}
            write_text(path, json.dumps(figures, indent=1))
        return dict(json.loads(path.read_text(encoding="utf-8")))

    def table(self, results: dict[str, Figures]) -> str:
        synthetic = self.store.classes.names == CLASSES.names
        origin = "Synthetic rooms" if synthetic else self.store.folder.resolve().name
        head = f"{origin}, {len(self.frames)} {self.split} frames"
        lines = [[head, *SHORT_TITLES.values()], ["---"] * (1 + len(SHORT_TITLES))]
        lines += [[title, *map(figure, row.values())] for title, row in results.items()]
        return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def rendered(out: Path, toy: bool, progress: Progress) -> Store:
    rooms = out / "rooms"
    if not rooms.exists() and toy:
        write_filmed_rooms(rooms, 2, 1, 2, (64, 48), progress=progress)
    elif not rooms.exists():
        write_filmed_rooms(rooms, 120, 60, 8, (128, 96), progress=progress)
    return prepare(rooms, out / "data", cues=CueSettings(region_count=60), progress=progress)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="for the runs and results.md")
    parser.add_argument("--data", type=Path, help="prepared data with sequences")
    parser.add_argument("--recipe", default="std2p-tiny", help="built in, or a TOML file")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--toy", action="store_true", help="seconds long, to see that it runs")
    given = parser.parse_args(arguments)
    progress, out = ConsoleProgress(), given.out.absolute()
    changes = ["iterations=1", "batch=1"] * given.toy + given.set
    try:
        store = Store.open(given.data) if given.data else rendered(out, given.toy, progress)
        study = Study(store, given.recipe, changes, out, given.gpu, progress)
        table = study.table(study.results())
        write_text(out / "results.md", table)
    except (InputError, RunError, OSError) as error:
        parser.exit(1 if isinstance(error, RunError) else 2, f"{error}\n")
    print(table, end="")


if __name__ == "__main__":
    main()
