"""The list of commands."""

from importlib import import_module
from typing import Annotated

import typer

from lsdgf import ranks
from lsdgf.errors import InputError

COMMANDS = (
    "demo",
    "prepare",
    "train",
    "evaluate",
    "predict",
    "video",
    "score",
    "export",
    "hha",
    "regions",
    "info",
)
_FOR_SEVERAL_RANKS = ("prepare", "train", "evaluate", "info")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lsdgf {version('lsdgf')}")
        raise typer.Exit


def _root(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """RGB-D indoor semantic segmentation in Caffe. Start with `lsdgf demo`."""
    if ranks.current().size > 1 and context.invoked_subcommand not in _FOR_SEVERAL_RANKS:
        raise InputError(
            f"`lsdgf {context.invoked_subcommand}` runs in one process. Leave out mpirun, which is "
            "for prepare, train and evaluate."
        )


def build_app() -> typer.Typer:
    # Plain help starts faster than Rich's, and does not read users' brackets as markup.
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in COMMANDS:
        app.command()(getattr(import_module(f"lsdgf.cli.{name}"), name))
    return app
