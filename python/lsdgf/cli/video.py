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
from lsdgf.cli.predict import report


def video(
    rgb: Annotated[
        Path, Argument(metavar="RGB_DIR", help="The folder of colour frames, or TUM's rgb.txt.")
    ],
    depth: Annotated[
        Path,
        Argument(
            metavar="DEPTH_DIR",
            help="The folder of depth frames, or depth.txt. Frames are paired by name or by time.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where labels/ and overlays/ go.")],
    model: Annotated[str | None, Option("--model", metavar="MODEL", help=MODEL_HELP)] = None,
    target: Annotated[
        str | None, Option(metavar="STEM", help="Label only this frame, from those around it.")
    ] = None,
    step: Annotated[
        int, Option(metavar="N", help="Use and label only every Nth frame, through the target.")
    ] = 1,
    window: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Pool over N of the frames used, on either side: 50, or an STD2P model's own.",
        ),
    ] = None,
    max_gap: Annotated[
        float,
        Option(metavar="SECONDS", help="The longest time between a colour frame and its depth."),
    ] = 0.05,
    overlay_video: Annotated[
        Path | None, Option(metavar="FILE.mp4", help="Also write the overlays as a video.")
    ] = None,
    fps: Annotated[
        float | None, Option(metavar="RATE", help="That video's frames a second: 30 / step.")
    ] = None,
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
    """Label a sequence, pooling over regions and frames. Run again, it skips what is finished."""
    from lsdgf.inference.model import load
    from lsdgf.inference.video.files import predict_sequence

    loaded = load(
        model, gpu=gpu, precision=precision, flip=flip, scales=scales, pretrained=pretrained
    )
    made, kept = predict_sequence(
        loaded,
        rgb,
        depth,
        out,
        camera,
        gravity,
        depth_scale=depth_scale,
        target=target,
        step=step,
        window=window,
        max_gap=max_gap,
        overlay_video=overlay_video,
        fps=fps,
        ply=ply,
        progress=ConsoleProgress(),
    )
    report(made, kept, out, ply)
    if overlay_video:
        print(f"The overlay video is {overlay_video}")
