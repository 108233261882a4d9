#!/usr/bin/env python3
"""Train and score STD2P's variants and ablations, all from one front end. Prints a Markdown table.

Without --data it renders synthetic sequences. The same command goes on where it was stopped.
With `--set validation_rooms=N` it scores those training rooms, and leaves the test split alone.
"""

from pathlib import Path

from reproduction.command import exiting, parser_for
from reproduction.pages import markdown_grid
from reproduction.runs import Settings, lineage
from reproduction.scoring import Metrics, scored_frames
from reproduction.std2p_study import Study
from reproduction.tables import Grid

from lsdgf.atomic import write_text
from lsdgf.cli.console import ConsoleProgress
from lsdgf.cues.settings import CueSettings
from lsdgf.evaluation.metrics import SHORT_TITLES, figure
from lsdgf.progress import Progress
from lsdgf.synthetic.dataset import CLASSES
from lsdgf.synthetic.filmed_rooms import write_filmed_rooms
from lsdgf.training.prepare import prepare
from lsdgf.training.store import Store


def results(study: Study, gpu: bool, progress: Progress) -> dict[str, Metrics]:
    """By each row's title."""
    rows = study.rows()
    scorings = [row.scoring for row in rows if row.scoring]
    for run in lineage(scoring.run for scoring in scorings):
        run.check()
    for scoring in scorings:
        scoring.complete(gpu, progress)
    return {row.title: metrics for row in rows if (metrics := row.metrics())}


def table(study: Study, results: dict[str, Metrics]) -> str:
    store = study.store
    synthetic = store.classes.names == CLASSES.names
    origin = "Synthetic rooms" if synthetic else store.folder.resolve().name
    split, frames = scored_frames(store, study.recipe)
    columns = [[f"{origin}, {len(frames)} {split} frames", *results]]
    for key, title in SHORT_TITLES.items():
        columns.append([title, *(figure(metrics[key]) for metrics in results.values())])
    return markdown_grid(Grid("", columns)) + "\n"


def rendered(out: Path, toy: bool, progress: Progress) -> Store:
    rooms = out / "rooms"
    if not rooms.exists() and toy:
        write_filmed_rooms(rooms, 2, 1, 2, (64, 48), progress=progress)
    elif not rooms.exists():
        write_filmed_rooms(rooms, 120, 60, 8, (128, 96), progress=progress)
    return prepare(rooms, out / "data", cues=CueSettings(region_count=60), progress=progress)


def main(arguments: list[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--data", type=Path, help="prepared data with sequences")
    parser.add_argument("--recipe", default="std2p-tiny", help="built in, or a TOML file")
    given = parser.parse_args(arguments)
    progress, out = ConsoleProgress(), given.out.absolute()
    changes = ["iterations=1", "batch=1"] * given.toy + given.set
    with exiting(parser):
        store = Store.open(given.data) if given.data else rendered(out, given.toy, progress)
        study = Study(store, Settings(given.recipe, tuple(changes)), out)
        text = table(study, results(study, given.gpu, progress))
        write_text(out / "results.md", text)
    print(text, end="")


if __name__ == "__main__":
    main()
