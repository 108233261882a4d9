"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

CameraOption = Annotated[
    str | None,
    Option(
        "--camera",
        metavar="nyuv2|fx,fy,cx,cy|FILE",
        help="The colour camera's intrinsics. FILE is a 3x3 or 4x4 matrix, Open3D JSON or ROS "
        "camera_info YAML. Only 640x480 frames have a default: the Kinect's.",
    ),
]
DepthScaleOption = Annotated[
    str | None,
    Option(
        "--depth-scale",
        metavar="UNITS_PER_METRE|sun",
        help="The depth's unit. By default whole numbers are millimetres and floats are metres.",
    ),
]
GravityOption = Annotated[
    str | None,
    Option(
        "--gravity",
        metavar="x,y,z",
        help="Which way is down (x right, y down the picture, z ahead), instead of the estimate.",
    ),
]
CropOption = Annotated[
    str | None,
    Option("--crop", metavar="nyuv2", help="Keep only the benchmark's window of each frame."),
]
LabelsFromOption = Annotated[
    int | None,
    Option(
        "--labels-from",
        min=0,
        max=1,
        metavar="0|1",
        help="The first class's value in the masks: 1, with 0 unlabelled (the default), or 0, "
        "with 255 unlabelled.",
    ),
]
GpuOption = Annotated[bool, Option("--gpu", help="Run on the GPU.")]
PrecisionOption = Annotated[
    Literal["fp32", "tf32", "bf16"] | None,
    Option(
        "--precision",
        help="The arithmetic. bf16 is faster where the device has it, and tf32 on a GPU.",
    ),
]
MODEL_HELP = "fast or default, which ship with lsdgf; a model folder; or a finished run."
FlipOption = Annotated[
    bool, Option("--flip", help="Average with the mirrored frame's result: twice the work.")
]
ScalesOption = Annotated[
    str,
    Option("--scales", metavar="S,S,...", help="Average over these scales, such as 0.75,1,1.25."),
]
PretrainedOption = Annotated[
    Path | None,
    Option(
        "--pretrained",
        metavar="DIR",
        help="A folder that holds the model's DINOv2 weights, which are then not downloaded.",
    ),
]
