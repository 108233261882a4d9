"""Scoring a model on prepared data, and writing `metrics.json` and `report.html`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lsdgf.atomic import whole_file
from lsdgf.errors import InputError
from lsdgf.evaluation import curves, report
from lsdgf.evaluation.metrics import Comparison, Scores, compare
from lsdgf.frames.text import shorten
from lsdgf.inference.model import Model, NetInput, helper_threads
from lsdgf.parallel import in_threads
from lsdgf.progress import SILENT, Progress
from lsdgf.training.store import Store

type Labels = NDArray[np.uint8]


def check_match(model: Model, store: Store) -> None:
    """Refuse data that the model would answer with plausible nonsense."""
    ours, theirs = model.classes.names, store.classes.names
    if ours != theirs:
        difference = f"{len(theirs)} classes, and the model {len(ours)}"
        if len(ours) == len(theirs):
            row = next(row for row in range(len(ours)) if ours[row] != theirs[row])
            difference = (
                f"{shorten(theirs[row])} as class {row + 1}, and the model {shorten(ours[row])}"
            )
        raise InputError(
            f"{store.folder}: this data set has {difference} ({model.folder}). "
            "Prepare it with the model's --classes."
        )
    for (key, wanted), (_, found) in zip(model.card.cues, store.cues, strict=True):
        if wanted != found:
            raise InputError(
                f"{store.folder}: its cue settings have {key} = {found}, and the model's {wanted} "
                f"({model.folder}). Give data that were prepared like the model's training data, "
                "or use `lsdgf predict` and `lsdgf score`."
            )


def score_model(
    model: Model, store: Store, names: Sequence[str], progress: Progress = SILENT
) -> Scores:
    """Score the frames `names`. Reading and counting run beside the net."""
    check_match(model, store)

    def read(name: str) -> tuple[Labels, NetInput]:
        sample = store.read(name)
        assert sample.label is not None
        return sample.label, model.prepare(sample)

    def count(pair: tuple[Labels, Labels]) -> Comparison:
        return compare(*pair, len(store.classes))

    scores = Scores(store.classes)
    workers = helper_threads()
    with progress.task("Evaluating", len(names)) as advance:
        inputs = in_threads(read, names, workers)
        pairs = ((truth, model.label(prepared)) for truth, prepared in inputs)
        for name, comparison in zip(names, in_threads(count, pairs, workers), strict=True):
            scores.add(name, comparison)
            advance()
    return scores


def evaluate(
    model: Model, store: Store, out: Path, split: str = "test", progress: Progress = SILENT
) -> Scores:
    """Score a split, and write the figures and the report into the folder `out`."""
    names = store.splits[split]
    if not names:
        raise InputError(
            f"{store.folder}: its {split} split is empty. Give another --split, or list frames in "
            f"{split}.txt and prepare again."
        )
    check_match(model, store)
    out.mkdir(parents=True, exist_ok=True)  # An --out that cannot be made fails before the work.
    scores = score_model(model, store, names, progress)
    scores.check_labelled(store.folder)

    examples = []
    for kind, figures in report.choose_examples(scores):
        sample = store.read(figures.name)
        examples.append(report.illustrate(kind, figures, sample, model.predict_sample(sample)))
    run = model.folder.resolve()
    run = run.parent if run.name == "model" else run
    log = run / "log.jsonl"
    losses = curves.read_losses(log) if log.is_file() else {}
    facts = {
        "Model": run.name,
        "Recipe": model.card.recipe,
        "Precision": model.precision,
        "Testing": str(model.views),
        "Data": store.folder.resolve().name,
        "Split": f"{split}, {len(names):,} frame{'s' * (len(names) > 1)}",
        "Crop": store.crop or "none",
    }
    page = report.render(scores, facts, [curves.draw(*stage) for stage in losses.items()], examples)
    figures_text = scores.to_json(
        split=split,
        crop=store.crop,
        recipe=model.card.recipe,
        precision=model.precision,
        flip=model.views.flip,
        scales=sorted(model.views.scales),
        model=model.fingerprint,
        data=store.fingerprint,
    )
    with whole_file(out / "metrics.json") as metrics, whole_file(out / "report.html") as html:
        metrics.write_text(figures_text, encoding="utf-8")
        html.write_text(page, encoding="utf-8", errors="replace")  # File names can be any bytes.
    return scores
