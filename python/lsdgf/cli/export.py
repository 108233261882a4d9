from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lsdgf.cli.console import ConsoleProgress
from lsdgf.cli.options import MODEL_HELP, PretrainedOption
from lsdgf.errors import InputError


def export(
    out: Annotated[Path, Option(metavar="FILE.onnx", help="The file to write.")],
    model: Annotated[str | None, Argument(metavar="MODEL", help=MODEL_HELP)] = None,
    pretrained: PretrainedOption = None,
) -> None:
    """Write a model as one ONNX file, for other runtimes."""
    if not find_spec("onnx"):
        raise InputError("Export needs the onnx extra. Install it with `pip install onnx`.")
    from lsdgf.export.model import export as write
    from lsdgf.inference.shipped import find_model

    progress = ConsoleProgress()
    write(find_model(model, progress), out, pretrained, progress)
    print(f"Wrote {out} ({out.stat().st_size / 1e6:,.1f} MB)")
