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
    pooling: Annotated[
        bool,
        Option("--pooling", help="Also score with no pooling, over one view, and over sequences."),
    ] = False,
    views: Annotated[
        int | None,
        Option(min=1, max=256, metavar="N", help="Pool N views of a sequence. Implies --pooling."),
    ] = None,
    time_window: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Take them within N frames. Implies --pooling."),
    ] = None,
) -> None:
    """Score a model on prepared data, and write a report."""
    from lsdgf.evaluation.evaluate import evaluate as run
    from lsdgf.evaluation.metrics import figures_table
    from lsdgf.inference.model import load
    from lsdgf.training.store import Store

    loaded = load(
        model, gpu=gpu, precision=precision, flip=flip, scales=scales, pretrained=pretrained
    )
    result = run(
        loaded,
        Store.open(data),
        out,
        split,
        ConsoleProgress(),
        pooling=pooling,
        views=views,
        time_window=time_window,
    )
    print(result.scores.summary_table())
    if result.comparison:
        print(f"\n{figures_table('Pooling', result.comparison)}")
    print(f"Wrote {out / 'metrics.json'} and {out / 'report.html'}")
