"""What the commands that train many runs have in common."""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lsdgf.errors import InputError, RunError, Stopped


def parser_for(description: str) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, required=True, help="for the runs and the results")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change every run's recipe"
    )
    parser.add_argument("--gpu", action="store_true", help="train and score on the GPU")
    parser.add_argument("--toy", action="store_true", help="seconds long, to see that it runs")
    return parser


@contextmanager
def exiting(parser: ArgumentParser) -> Iterator[None]:
    """End with a message, and the status that `lsdgf` would give."""
    try:
        yield
    except Stopped as stop:
        parser.exit(stop.status, f"{stop}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. The same command goes on.\n")
    except (InputError, RunError, OSError) as error:
        parser.exit(1 if isinstance(error, RunError) else 2, f"{error}\n")
