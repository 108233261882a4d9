#!/usr/bin/env python3
"""Train and score a table of LSD-GF's or STD2P's, and set the paper's figures beside ours.

It shows the plan and the time that it needs first. The same command goes on where it was stopped,
and tables with one --out share their runs. docs/reproducing.md is the manual.
"""

import os
from argparse import Namespace
from pathlib import Path

from reproduction import plan, toy
from reproduction.command import exiting, parser_for
from reproduction.lsdgf_tables import PLAIN, Paper
from reproduction.pages import check_results, write_results
from reproduction.runs import Settings, lineage
from reproduction.scoring import Scoring
from reproduction.std2p_study import Study
from reproduction.std2p_tables import std2p_table
from reproduction.tables import Table

from lsdgf import ranks
from lsdgf.cli.console import ConsoleProgress
from lsdgf.errors import InputError
from lsdgf.evaluation.tasks import has_names
from lsdgf.frames.classes import PRESETS
from lsdgf.progress import Progress
from lsdgf.training.features import FOLDER_VARIABLE
from lsdgf.training.store import Store

DATA = {
    "table1": ("sun",),
    "table2": ("nyu", "sun"),
    "table3": ("nyu", "sun"),
    "std2p": ("nyu", "sun3d"),
}
"""Each table needs the first, and can use the second."""
CLASSES = {"nyu": "nyu40", "sun": "sun37", "sun3d": "nyu40"}


def open_data(given: Namespace, progress: Progress) -> dict[str, Store]:
    folders = {name: folder for name in CLASSES if (folder := getattr(given, name))}
    usable = DATA[given.table]
    if given.toy and not folders:
        return {name: toy.toy_data(given.out, name, CLASSES[name], progress) for name in usable}
    if usable[0] not in folders:
        raise InputError(f"{given.table} needs --{usable[0]}: the --out of `lsdgf prepare`.")
    stores = {}
    for name, folder in folders.items():
        if name not in usable:
            raise InputError(f"--{name}: {given.table} has no use for it. Leave it out.")
        stores[name] = store = Store.open(folder)
        if not has_names(store.classes, PRESETS[CLASSES[name]]):
            raise InputError(
                f"{folder}: its classes are not those of --{name}. Give data that were prepared "
                f"with --classes {CLASSES[name]}."
            )
        if store.cues != stores.get("nyu", store).cues:
            raise InputError(f"{folder}: its cue settings are not --nyu's. Prepare both alike.")
    return stores


def table_for(given: Namespace, stores: dict[str, Store]) -> Table:
    published, small = ("std2p", "std2p-tiny") if given.table == "std2p" else ("paper", "tiny")
    settings = Settings(given.recipe or (small if given.toy else published))
    if given.toy and not given.recipe:
        settings = settings.changed(*toy.CHANGES[small])
    settings = settings.changed(*given.set)
    if given.validation_rooms:
        settings = settings.changed(f"validation_rooms={given.validation_rooms}")
    if given.table == "std2p":
        return std2p_table(Study(stores["nyu"], settings, given.out), stores.get("sun3d"))
    paper = Paper(given.out, settings, given.plain, stores.get("nyu"), stores.get("sun"))
    return {"table1": paper.table1, "table2": paper.table2, "table3": paper.table3}[given.table]()


def chosen(table: Table, keys: str | None) -> list[Scoring]:
    possible = {row.key: row.scoring for row in table.rows if row.scoring}
    wanted = list(possible) if keys is None else [key.strip() for key in keys.split(",")]
    if unknown := [key for key in wanted if key not in possible]:
        raise InputError(f"--rows: no row {unknown[0]!r}. Choose from {','.join(possible)}.")
    return [possible[key] for key in wanted]


def reproduce(given: Namespace, progress: Progress) -> None:
    if ranks.launched_as()[1] > 1:
        raise InputError("This tool is one process, on one device. Leave out mpirun.")
    table = table_for(given, open_data(given, progress))
    scorings, folder = chosen(table, given.rows), given.out / table.name
    for run in lineage(row.scoring.run for row in table.rows if row.scoring):
        run.check()
    check_results(table, folder)
    jobs = plan.jobs(scorings, given.gpu, progress)
    print(table.title, *table.departures, sep="\n")
    print(plan.describe(jobs) if jobs else "Nothing is left to train or score.", flush=True)
    if given.plan:
        return
    write_results(table, folder)
    with plan.features_in(os.environ.get(FOLDER_VARIABLE) or given.out / "features"):
        for scoring in scorings:
            if not scoring.done:
                scoring.complete(given.gpu, progress)
                write_results(table, folder)
    print(f"The results are in {folder / 'results.md'} and results.html")


def main(arguments: list[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("table", choices=DATA)
    parser.add_argument("--nyu", type=Path, help="NYU-Depth v2, prepared")
    parser.add_argument("--sun", type=Path, help="SUN RGB-D, prepared; pretrains Tables 2 and 3")
    parser.add_argument("--sun3d", type=Path, help="labelled SUN3D sequences, prepared")
    parser.add_argument("--recipe", help="built in, or a TOML file; by default as published")
    parser.add_argument("--plain", choices=PLAIN, default="one-region", help="DeconvNet's reading")
    parser.add_argument("--rows", metavar="KEY,KEY", help="run only these, in this order")
    parser.add_argument(
        "--validation-rooms", type=int, metavar="N", help="score held-out rooms, not the test split"
    )
    parser.add_argument("--plan", action="store_true", help="stop after the plan and the estimate")
    given = parser.parse_args(arguments)
    given.out = given.out.absolute()
    with exiting(parser):
        reproduce(given, ConsoleProgress())


if __name__ == "__main__":
    main()
