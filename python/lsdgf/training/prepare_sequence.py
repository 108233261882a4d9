"""Bringing the sequence beside one labelled frame up to date."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from lsdgf.cues.correspondence import match_regions
from lsdgf.cues.pixel_correspondence import match_pixels
from lsdgf.cues.sample import Sample, make_sample
from lsdgf.cues.settings import CueSettings
from lsdgf.errors import InputError
from lsdgf.frames.crops import Crop
from lsdgf.frames.dataset import files_around
from lsdgf.frames.depth import parse_scale
from lsdgf.frames.frame import Reading
from lsdgf.frames.images import file_checksum
from lsdgf.frames.reading import DepthOptions, read_frame
from lsdgf.frames.sizes import size_text
from lsdgf.stored import Strict
from lsdgf.training import store
from lsdgf.training import store_sequence as stored

_MATCHING_VERSION = 1  # Raise it when the same frames would give other matches.


@contextmanager
def _naming_our_option() -> Iterator[None]:
    """The readers advise --depth-scale, which would change the labelled frames' unit too."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace("--depth-scale", "--sequence-depth-scale")) from None


@dataclass(frozen=True)
class SequenceOptions:
    """Every `step`-th frame is taken, up to `reach` of them on each side of the labelled one."""

    step: int = 1
    reach: int = 50
    depth_scale: str | float | None = None
    """For sequences whose depth has another unit than the labelled frames'."""

    def __post_init__(self) -> None:
        with _naming_our_option():
            parse_scale(self.depth_scale)

    def for_depth(self, options: DepthOptions) -> DepthOptions:
        options = copy(options)
        options.scale = parse_scale(self.depth_scale) or options.scale
        return options


class PreparedSequence(Strict):
    """Kept in the sequence's file."""

    source: str
    entry: stored.SequenceEntry
    reading: Reading
    """How the depth of the view nearest to the target was read."""
    matched: float
    """The largest share of its pixels that any view has matched to the target's regions."""


@dataclass(frozen=True)
class SequencePreparer:
    out: Path
    crop: Crop | None
    options: DepthOptions
    cues: CueSettings
    sequences: SequenceOptions

    def __call__(
        self, name: str, folder: Path, target_source: str
    ) -> tuple[PreparedSequence | None, bool]:
        """The sequence, unless it has no other frame, and whether it had to be computed.

        The labelled frame is prepared already, from files and settings that `target_source` sums.
        """
        files = files_around(folder, name, self.sequences.step, self.sequences.reach)
        if not files:
            return None, False
        scale = self.sequences.for_depth(self.options).scale
        whole = hashlib.sha256(repr((_MATCHING_VERSION, target_source, scale, [*files])).encode())
        for rgb, depth in files.values():
            whole.update(file_checksum(rgb) + file_checksum(depth))
        source = whole.hexdigest()[:32]
        if found := self._reuse(stored.sequence_path(self.out, name), source):
            return found, False
        return self._compute(name, files, source), True

    def _reuse(self, path: Path, source: str) -> PreparedSequence | None:
        with suppress(InputError, ValidationError):  # absent or damaged, so to be made again
            note = PreparedSequence.model_validate_json(stored.read_note(path))
            if note.source == source:
                for offset in note.entry.offsets:
                    stored.read_view(path, note.entry, offset)
                return note
        return None

    def _compute(
        self, name: str, files: dict[int, tuple[Path, Path]], source: str
    ) -> PreparedSequence:
        # The labelled frame stands in for the sequence's copy of it: its regions are the ids.
        target, _ = store.read_sample(store.frame_path(self.out, name))
        samples, readings = {0: target}, {}
        for offset, (rgb, depth) in files.items():
            samples[offset], readings[offset] = self._read(rgb, depth, target)
        offsets = sorted(samples)
        pictures, middle = [samples[offset].rgb for offset in offsets], offsets.index(0)
        regions = match_regions(pictures, [samples[offset].regions for offset in offsets], middle)
        pixels = match_pixels(pictures, middle)
        views = {
            offset: stored.View(samples[offset], regions[index], pixels[index])
            for index, offset in enumerate(offsets)
            if offset
        }
        note = PreparedSequence(
            source=source,
            entry=stored.entry_of(views),
            reading=readings[min(readings, key=abs)],
            matched=max(float(np.mean(view.target_regions > 0)) for view in views.values()),
        )
        (self.out / store.INCOMPLETE).touch()
        stored.write_views(stored.sequence_path(self.out, name), views, note.model_dump_json())
        return note

    def _read(self, rgb: Path, depth: Path, target: Sample) -> tuple[Sample, Reading]:
        with _naming_our_option():
            frame = read_frame(rgb, depth, self.sequences.for_depth(self.options))
        size = self.crop.frame if self.crop else target.regions.shape
        if frame.depth.shape != size:
            raise InputError(
                f"{rgb}: it is {size_text(frame.depth.shape)}, and its labelled frame is "
                f"{size_text(size)}. Give a sequence of the labelled frame's size."
            )
        assert frame.reading
        return make_sample(frame, self.cues, self.crop), frame.reading
