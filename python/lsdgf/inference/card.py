"""The model folder's format: `model.json`, `deploy.prototxt` and `weights.caffemodel`."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from lsdgf.atomic import whole_folder
from lsdgf.cues.settings import CueSettings
from lsdgf.frames.classes import Classes
from lsdgf.nets.blobs import STRIDE, Normalisation
from lsdgf.nets.front_end import PATCH, FrontEnd
from lsdgf.nets.pooling import Pooling
from lsdgf.stored import Card

DEPLOY = "deploy.prototxt"
WEIGHTS = "weights.caffemodel"


class ModelCard(Card):
    """What a net needs around it to turn a frame into labels."""

    FILE: ClassVar[str] = "model.json"
    FORMAT: ClassVar[str] = "lsdgf model"
    VERSION: ClassVar[int] = 1

    recipe: str
    classes: Classes
    normalisation: Normalisation
    cues: CueSettings
    focal: float = Field(gt=0)
    """The focal length, in pixels, to which frames are scaled before they enter the net."""
    precision: Literal["fp32", "tf32", "bf16"] = "fp32"
    front_end: FrontEnd | None = None
    """The pretrained layers that the folder leaves out, if any."""
    net_stride: Literal[32] | None = Field(default=None, exclude_if=lambda given: given is None)
    """FCN-16s states its own."""
    pooling: Pooling | None = Field(default=None, exclude_if=lambda given: given is None)
    """How an STD2P model was trained to pool its output `scores`."""

    @property
    def stride(self) -> int:
        """The net takes sides of stride·k+1 pixels."""
        return self.net_stride or (PATCH if self.front_end else STRIDE)


def save_model(folder: Path, card: ModelCard, deploy: Any, weights: Any) -> None:
    """Write a model folder, whole or not at all, from two `NetParameter` messages.

    `weights` may be a training snapshot. Only the names, types and values of the layers that
    `deploy` has are kept, so that equal weights give equal bytes wherever they were trained.
    """
    deployed = {layer.name for layer in deploy.layer}
    bare = type(weights)()
    for layer in weights.layer:
        if layer.blobs and layer.name in deployed:
            kept = bare.layer.add(name=layer.name, type=layer.type, blobs=layer.blobs)
            for blob in kept.blobs:
                blob.ClearField("diff")
    with whole_folder(folder) as temporary:
        (temporary / DEPLOY).write_text(str(deploy), encoding="utf-8")
        (temporary / WEIGHTS).write_bytes(bare.SerializeToString())
        card.write(temporary)
