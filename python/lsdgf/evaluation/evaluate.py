"""Scoring a model on prepared data, and writing `metrics.json` and `report.html`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsdgf import ranks
from lsdgf.atomic import whole_file
from lsdgf.cues.arrays import Bytes
from lsdgf.errors import InputError
from lsdgf.evaluation import curves, report
from lsdgf.evaluation.labelling import WAYS, Labeller, Way
from lsdgf.evaluation.metrics import Comparison, Scores, compare
from lsdgf.frames.text import shorten
from lsdgf.inference.model import Model, helper_threads
from lsdgf.parallel import in_threads
from lsdgf.progress import SILENT, Progress
from lsdgf.training.store import Store


@dataclass(frozen=True)
class Evaluation:
    own_way: Way
    by_way: dict[Way, Scores]

    @property
    def scores(self) -> Scores:
        """Those of the model as it was made to be used."""
        return self.by_way[self.own_way]

    @property
    def comparison(self) -> dict[str, dict[str, float]]:
        """A summary for each way of pooling, by title, if there are several."""
        summaries = {WAYS[way]: scores.summary() for way, scores in self.by_way.items()}
        return summaries if len(summaries) > 1 else {}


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


def score_ways(
    labeller: Labeller,
    names: Sequence[str],
    all_ways: bool,
    progress: Progress = SILENT,
    totals: type[Scores] = Scores,
) -> Evaluation:
    """Score the frames `names`. Reading and counting run beside the net.

    Ranks label a part each, and all get the scores of the whole.
    """
    team = ranks.current()
    classes, own = labeller.store.classes, labeller.own_way(names)
    check_match(labeller.model, labeller.store)

    def count(frame: tuple[Bytes, dict[Way, Bytes]]) -> dict[Way, Comparison]:
        truth, labels = frame
        return {way: compare(truth, labels[way], len(classes)) for way in labels}

    scores = {
        way: totals(classes) for way in (labeller.possible_ways(names) if all_ways else [own])
    }
    with progress.task("Evaluating", len(names)) as advance:
        counted = in_threads(count, labeller(team.mine(names), scores), helper_threads())
        for name, comparisons in zip(names, team.merged(counted, len(names)), strict=True):
            for way, comparison in comparisons.items():
                scores[way].add(name, comparison)
            advance()
    return Evaluation(own, scores)


def score_model(
    model: Model, store: Store, names: Sequence[str], progress: Progress = SILENT
) -> Scores:
    return score_ways(Labeller(model, store), names, False, progress).scores


def evaluate(
    model: Model,
    store: Store,
    out: Path,
    split: str = "test",
    progress: Progress = SILENT,
    *,
    pooling: bool = False,
    views: int | None = None,
    time_window: int | None = None,
) -> Evaluation:
    """Score a split, and write the figures and the report into the folder `out`.

    `pooling` compares every way of pooling, and so does a choice of `views` or `time_window`.
    """
    names = store.splits[split]
    if not names:
        raise InputError(
            f"{store.folder}: its {split} split is empty. Give another --split, or list frames in "
            f"{split}.txt and prepare again."
        )
    check_match(model, store)
    team = ranks.current()
    team.check_same((model.fingerprint, store.fingerprint), "their model or data")
    # An --out that cannot be made fails before the work.
    team.lead(lambda: out.mkdir(parents=True, exist_ok=True))
    labeller = Labeller(model, store, views, time_window)
    if labeller.many_views and (alone := len(names) - labeller.with_sequence(names)):
        progress.say(f"{alone} of the {len(names)} frames have no other view to pool over.")
    all_ways = pooling or views is not None or time_window is not None
    evaluation = score_ways(labeller, names, all_ways, progress)
    scores, way = evaluation.scores, evaluation.own_way
    scores.check_labelled(store.folder)
    if not team.leads:
        return evaluation

    examples = []
    for kind, figures in report.choose_examples(scores):
        sample = store.read(figures.name)
        result = model.predict_sample(sample)
        if way == "sequence":
            result.labels = next(labeller([figures.name], [way]))[1][way]
        examples.append(report.illustrate(kind, figures, sample, result))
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
    if model.card.pooling:
        facts["Pooling"] = WAYS[way].lower()
    charts = [curves.draw(*stage) for stage in losses.items()]
    page = report.render(scores, facts, charts, examples, evaluation.comparison)
    figures_text = scores.to_json(
        split=split,
        crop=store.crop,
        recipe=model.card.recipe,
        precision=model.precision,
        flip=model.views.flip,
        scales=sorted(model.views.scales),
        model=model.fingerprint,
        data=store.fingerprint,
        pooling=_pooling_fields(evaluation, labeller, names),
    )
    with whole_file(out / "metrics.json") as metrics, whole_file(out / "report.html") as html:
        metrics.write_text(figures_text, encoding="utf-8")
        html.write_text(page, encoding="utf-8", errors="replace")  # File names can be any bytes.
    return evaluation


def _pooling_fields(
    evaluation: Evaluation, labeller: Labeller, names: Sequence[str]
) -> dict[str, Any] | None:
    if [*evaluation.by_way] == ["none"]:
        return None
    return labeller.pooling.model_dump() | {
        "frames_with_sequence": labeller.with_sequence(names),
        "reported": evaluation.own_way,
        "figures": {way: scores.summary() for way, scores in evaluation.by_way.items()},
    }
