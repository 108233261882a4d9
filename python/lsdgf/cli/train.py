from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lsdgf.cli.console import ConsoleProgress
from lsdgf.cli.options import GpuOption


def train(
    data: Annotated[Path, Argument(metavar="DATA", help="The --out of `lsdgf prepare`.")],
    recipe: Annotated[
        str,
        Option(metavar="NAME|FILE", help="dinov2, paper, cpu, tiny, std2p or a TOML file."),
    ],
    out: Annotated[Path, Option(metavar="RUN", help="The run's folder. RUN/model is the result.")],
    changes: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a key of the recipe, such as iterations=100, batch=4, precision=bf16, "
            "validation_rooms=20 or weights=MODEL. May be repeated.",
        ),
    ] = None,
    gpu: GpuOption = False,
) -> None:
    """Train both streams, then the gate. The same command again resumes."""
    from lsdgf.training.recipe import load_recipe

    settings = load_recipe(recipe, changes or ())

    from lsdgf.training.train import train as run

    run(data, settings, out, Path(recipe).stem, gpu, ConsoleProgress())
    print(f"The model is in {out / 'model'}")
