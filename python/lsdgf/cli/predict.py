from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lsdgf.cli.console import ConsoleProgress
from lsdgf.cli.options import (
    MODEL_HELP,
    CameraOption,
    DepthScaleOption,
    FlipOption,
    GpuOption,
    GravityOption,
    PrecisionOption,
    PretrainedOption,
    ScalesOption,
)


def predict(
    rgb: Annotated[Path, Argument(metavar="RGB", help="A colour picture, or a folder of them.")],
    depth: Annotated[
        Path, Argument(metavar="DEPTH", help="Its depth, or a folder with the same base names.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where labels/ and overlays/ go.")],
    model: Annotated[str | None, Option("--model", metavar="MODEL", help=MODEL_HELP)] = None,
    ply: Annotated[
        bool, Option("--ply", help="Also write labelled point clouds, into clouds/.")
    ] = False,
    camera: CameraOption = None,
    depth_scale: DepthScaleOption = None,
    gravity: GravityOption = None,
    gpu: GpuOption = False,
    precision: PrecisionOption = None,
    flip: FlipOption = False,
    scales: ScalesOption = "1",
    pretrained: PretrainedOption = None,
) -> None:
    """Label a frame, or a folder of frames. Run again, it skips what is finished."""
    from lsdgf.frames.options import DepthOptions
    from lsdgf.inference.batch import predict_files
    from lsdgf.inference.model import load

    options = DepthOptions(camera, depth_scale, gravity)
    loaded = load(
        model, gpu=gpu, precision=precision, flip=flip, scales=scales, pretrained=pretrained
    )
    made, kept = predict_files(loaded, rgb, depth, out, options, ConsoleProgress(), ply)
    report(made, kept, out, ply)


def report(made: int, kept: int, out: Path, ply: bool) -> None:
    skipped = f", and skipped {kept:,} finished earlier" if kept else ""
    print(f"Labelled {made:,} frame{'s' * (made != 1)}{skipped}.")
    print(f"Labels are in {out / 'labels'}, and overlays in {out / 'overlays'}")
    if ply:
        print(f"Point clouds are in {out / 'clouds'}")
