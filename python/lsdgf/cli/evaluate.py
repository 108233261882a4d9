from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from lsdgf.cli.console import ConsoleProgress
from lsdgf.cli.options import (
    MODEL_HELP,
    FlipOption,
    GpuOption,
    PrecisionOption,
    PretrainedOption,
    ScalesOption,
)


def evaluate(
    model: Annotated[str, Argument(metavar="MODEL", help=MODEL_HELP)],
    data: Annotated[Path, Argument(metavar="DATA", help="The --out of `lsdgf prepare`.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where metrics.json and report.html go.")],
    split: Annotated[Literal["test", "train"], Option(help="The frames to score.")] = "test",
    gpu: GpuOption = False,
    precision: PrecisionOption = None,
    flip: FlipOption = False,
    scales: ScalesOption = "1",
    pretrained: PretrainedOption = None,
) -> None:
    """Score a model on prepared data, and write a report."""
    from lsdgf.evaluation.evaluate import evaluate as run
    from lsdgf.inference.model import load
    from lsdgf.training.store import Store

    loaded = load(
        model, gpu=gpu, precision=precision, flip=flip, scales=scales, pretrained=pretrained
    )
    scores = run(loaded, Store.open(data), out, split, ConsoleProgress())
    print(scores.summary_table())
    print(f"Wrote {out / 'metrics.json'} and {out / 'report.html'}")
