"""A frame with its cues: what a prepared store keeps, and what a net is fed."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lsdgf.cues.arrays import Bytes, Ids, resize_nearest, resize_smooth
from lsdgf.cues.gravity import estimate_gravity, roll_of
from lsdgf.cues.hha import encode
from lsdgf.cues.regions import segment
from lsdgf.cues.settings import CueSettings
from lsdgf.cues.surface import Surface, fit_surface

if TYPE_CHECKING:
    from lsdgf.frames.crops import Crop
    from lsdgf.frames.frame import Frame


@dataclass(frozen=True)
class Sample:
    """Colour, HHA, region ids and label, all of one size, and the focal length in their pixels."""

    rgb: Bytes
    hha: Bytes
    regions: Ids
    label: Bytes | None
    focal: float
    roll: float = 0.0
    """The camera's, in degrees. Prepared data do not keep it."""

    def resized(self, height: int, width: int) -> Sample:
        """The same view at another size. Ids and labels are never blended."""
        return Sample(
            rgb=resize_smooth(self.rgb, height, width),
            hha=resize_smooth(self.hha, height, width),
            regions=resize_nearest(self.regions, height, width),
            label=None if self.label is None else resize_nearest(self.label, height, width),
            focal=self.focal * width / self.rgb.shape[1],
            roll=self.roll,
        )


def make_sample(frame: Frame, settings: CueSettings, crop: Crop | None = None) -> Sample:
    """HHA sees the whole frame, for its floor and walls. All the regions are spent on the crop."""
    surface = fit_surface(frame.depth, frame.camera)
    with ThreadPoolExecutor(1) as beside:
        encoding = beside.submit(_hha_and_roll, surface, frame)
        rgb, label, points, normals = frame.rgb, frame.label, surface.points, surface.normals
        if crop is not None:
            rgb = crop.apply(rgb)
            label = None if label is None else crop.apply(label)
            points, normals = (
                np.stack(
                    [crop.apply(resize_nearest(plane, *frame.depth.shape)) for plane in planes]
                )
                for planes in (points, normals)
            )
        regions = segment(rgb, points, normals, settings)
    hha, roll = encoding.result()
    return Sample(rgb, crop.apply(hha) if crop else hha, regions, label, frame.camera.fx, roll)


def _hha_and_roll(surface: Surface, frame: Frame) -> tuple[Bytes, float]:
    gravity = frame.gravity or estimate_gravity(surface).tolist()
    return resize_smooth(encode(surface, gravity), *frame.depth.shape), roll_of(gravity)
