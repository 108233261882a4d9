"""The passes that a frame takes through the net: one, or one for each scale and mirror image."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lsdgf.cues.sample import Sample
from lsdgf.errors import InputError
from lsdgf.frames.text import numbers, shorten
from lsdgf.nets.blobs import at_focal

MAX_NET_PIXELS = 2_100_000
"""A very wide lens is scaled only this far (1920×1080 fits), which bounds the net's memory."""

_MOST_SCALES, _SMALLEST, _LARGEST = 8, 0.25, 4


@dataclass(frozen=True)
class Views:
    """Flip and multi-scale testing. Scales are relative to the size that the model learned."""

    flip: bool = False
    scales: tuple[float, ...] = (1.0,)

    @classmethod
    def parse(cls, flip: bool, scales: str | Sequence[float]) -> Views:
        """From the options as typed, or as Python values."""
        try:
            values = numbers(scales) if isinstance(scales, str) else list(map(float, scales))
        except TypeError, ValueError:
            values = []
        if not 0 < len(values) <= _MOST_SCALES or not all(
            _SMALLEST <= value <= _LARGEST for value in values
        ):
            raise InputError(
                f"--scales {shorten(scales)}: give up to {_MOST_SCALES} numbers from {_SMALLEST} "
                f"to {_LARGEST}, such as 0.75,1,1.25."
            )
        return cls(bool(flip), tuple(sorted(set(values), reverse=True)))

    def of(self, sample: Sample, focal: float) -> Iterator[tuple[Sample, bool]]:
        """Each view, the largest first, and whether it is mirrored."""
        longest_focal = sample.focal * math.sqrt(MAX_NET_PIXELS / sample.regions.size)
        for scale in self.scales:
            scaled = at_focal(sample, min(scale * focal, longest_focal))
            yield scaled, False
            if self.flip:
                yield _mirrored(scaled), True

    def __str__(self) -> str:
        if self == Views():
            return "single-scale"
        scales = ", ".join(f"{scale:g}" for scale in reversed(self.scales))
        return f"scale{'s' * (len(self.scales) > 1)} {scales}{', with flips' * self.flip}"


def _mirrored(sample: Sample) -> Sample:
    """None of HHA's channels tells left from right, so it is mirrored like any picture."""
    rgb, hha, regions = np.fliplr(sample.rgb), np.fliplr(sample.hha), np.fliplr(sample.regions)
    label = None if sample.label is None else np.fliplr(sample.label)
    return replace(sample, rgb=rgb, hha=hha, regions=regions, label=label)
