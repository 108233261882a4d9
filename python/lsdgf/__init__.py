"""RGB-D indoor semantic segmentation in Caffe.

The public names load on first use, so `import lsdgf` costs neither NumPy nor Caffe.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lsdgf.errors import InputError

if TYPE_CHECKING:
    from lsdgf.api import hha, regions
    from lsdgf.camera import Camera
    from lsdgf.inference.model import Model, load
    from lsdgf.inference.result import Result
    from lsdgf.inference.video.arrays import Stream, predict_target, predict_video
    from lsdgf.inference.video.files import predict_sequence
    from lsdgf.inference.video.result import VideoResult

__all__ = [
    "Camera",
    "InputError",
    "Model",
    "Result",
    "Stream",
    "VideoResult",
    "hha",
    "load",
    "predict_sequence",
    "predict_target",
    "predict_video",
    "regions",
]

_HOMES = {
    "Camera": "lsdgf.camera",
    "Model": "lsdgf.inference.model",
    "Result": "lsdgf.inference.result",
    "Stream": "lsdgf.inference.video.arrays",
    "VideoResult": "lsdgf.inference.video.result",
    "hha": "lsdgf.api",
    "load": "lsdgf.inference.model",
    "predict_sequence": "lsdgf.inference.video.files",
    "predict_target": "lsdgf.inference.video.arrays",
    "predict_video": "lsdgf.inference.video.arrays",
    "regions": "lsdgf.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lsdgf' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
