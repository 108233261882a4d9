"""From a sample to a net's input. Training and inference both come through here."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from lsdgf.cues.sample import Sample
from lsdgf.stored import Strict

STRIDE = 8  # of the paper's front end, which maps 8k+1 pixels to k+1
IGNORED = 255  # in the label blob, whose classes count from 0

type Blob = NDArray[np.float32]
type _Level = Annotated[float, Field(ge=0, le=1)]
type _Spread = Annotated[float, Field(ge=1e-3, le=1e3)]


class Normalisation(Strict):
    """Of colour and HHA alike, on a scale of 0 to 1. The defaults are ImageNet's."""

    mean: tuple[_Level, _Level, _Level] = (0.485, 0.456, 0.406)
    deviation: tuple[_Spread, _Spread, _Spread] = (0.229, 0.224, 0.225)


def padded(length: int, stride: int = STRIDE) -> int:
    """The smallest stride·k+1 that holds `length` pixels."""
    return length + (1 - length) % stride


def size_at_focal(sample: Sample, focal: float) -> tuple[int, int]:
    """The height and width that a camera of that focal length would have given."""
    height, width = (max(1, round(side * focal / sample.focal)) for side in sample.regions.shape)
    return height, width


def at_focal(sample: Sample, focal: float) -> Sample:
    """Scale a sample so that things are as large in it as a model learned them."""
    size = size_at_focal(sample, focal)
    return sample if size == sample.regions.shape else sample.resized(*size)


def to_blobs(
    sample: Sample,
    normalisation: Normalisation,
    size: tuple[int, int] | None = None,
    stride: int = STRIDE,
    pad_regions: bool = True,
) -> dict[str, Blob]:
    """`rgb`, `hha`, `affinity` and, if there is one, `label`, each 1×C×H×W.

    The sample lies at the top left of `size`, by default the next stride·k+1. The rest has the
    mean colour and no label. Regions run on into it, so that scores there still reach the border.
    Without `pad_regions` its id is 0, which keeps it out of every region's mean.
    """
    height, width = sample.regions.shape
    size = size or (padded(height, stride), padded(width, stride))
    margins = ((0, size[0] - height), (0, size[1] - width))
    deviation = np.array(normalisation.deviation)[:, None, None]
    gain = (1 / (255 * deviation)).astype(np.float32)
    offset = (np.array(normalisation.mean)[:, None, None] / deviation).astype(np.float32)

    def picture(pixels: NDArray[np.uint8]) -> Blob:
        blob = np.zeros((3, *size), np.float32)
        inside = blob[:, :height, :width]
        inside[...] = pixels.transpose(2, 0, 1)
        inside *= gain
        inside -= offset
        return blob[None]

    def plane(values: NDArray[np.integer]) -> Blob:
        return values.astype(np.float32)[None, None]

    blobs = {
        "rgb": picture(sample.rgb),
        "hha": picture(sample.hha),
        "affinity": plane(np.pad(sample.regions, margins, "edge" if pad_regions else "constant")),
    }
    if sample.label is not None:
        # Unlabelled pixels are 0, which wraps round to IGNORED.
        blobs["label"] = plane(np.pad(sample.label, margins) - np.uint8(1))
    return blobs
