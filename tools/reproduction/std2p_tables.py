"""The tables of STD2P's poster."""

from dataclasses import replace
from statistics import fmean

from lsdgf.errors import InputError
from lsdgf.training.store import Store
from reproduction import tables
from reproduction.scoring import Metrics
from reproduction.std2p_study import PAIRS, Study
from reproduction.tables import FOUR_FIGURES, NYU, PUBLISHED, Grid, Results, Row, Table

_VARIANTS = ("fcn", "unpooled", "superpixel", "superpixel-plus", "full")
_SUN3D_NOTE = (
    "The models are those trained on NYU. Means are over the classes that the labels hold. The "
    "paper's 33-class labels are not public: these rows are run only on labels given with --sun3d."
)


def std2p_table(study: Study, sun3d: Store | None) -> Table:
    rows = {row.key: row for row in study.rows()}
    windows = [key for key in rows if key.startswith("window-")]
    if sun3d and study.recipe.validation_rooms:
        raise InputError("--sun3d: it is a test set, so leave it out while validating.")
    if sun3d:
        study.distances(sun3d)
    abroad = [_on_sun3d(rows[key], sun3d) for key in PUBLISHED["sun3d"]]

    def grids(results: Results) -> list[Grid]:
        def summary(title: str, *keys: str, task: str = "") -> Grid:
            figures = FOUR_FIGURES[:2] if task else FOUR_FIGURES
            return tables.summary(title, [rows[key] for key in keys], results, figures, task)

        labelled = {key: _over_labelled_classes(metrics) for key, metrics in results.items()}
        return [
            summary("NYU-40", *_VARIANTS),
            summary("Average against max (spatial / temporal)", "full", *PAIRS),
            summary("Regions against pixels", "fcn", "pixels", "full"),
            replace(summary("Wider is better", *windows, "full"), note="The poster has a plot."),
            summary("NYU, 4 classes", "superpixel-plus", "full", task="nyu4"),
            summary("NYU, 13 classes", "superpixel-plus", "full", task="nyu13"),
            replace(tables.summary("SUN3D", abroad, labelled, FOUR_FIGURES), note=_SUN3D_NOTE),
            tables.per_class([rows[key] for key in _VARIANTS], results, study.store, "iou"),
        ]

    conditions = tables.conditions(study.store, NYU, study.settings, "std2p")
    return Table("std2p", "STD2P", [*rows.values(), *abroad], grids, *conditions)


def _on_sun3d(row: Row, store: Store | None) -> Row:
    assert row.scoring
    scoring = replace(row.scoring, store=store) if store else None
    return replace(row, key=f"sun3d-{row.key}", scoring=scoring, paper=PUBLISHED["sun3d"][row.key])


def _over_labelled_classes(metrics: Metrics) -> Metrics:
    """Otherwise each of the 40 that SUN3D lacks would count as 0, once a pixel is taken for it."""
    return metrics | {"mean_iou": fmean(one["iou"] for one in metrics["classes"] if one["pixels"])}
