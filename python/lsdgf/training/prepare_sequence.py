"""Bringing the sequence beside one labelled frame up to date."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from lsdgf.cues.correspondence import match_regions
from lsdgf.cues.pixel_correspondence import match_pixels
from lsdgf.cues.sample import Sample, make_sample
from lsdgf.cues.settings import CueSettings
from lsdgf.errors import InputError
from lsdgf.frames.crops import Crop
from lsdgf.frames.depth import parse_scale
from lsdgf.frames.frame import Reading
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.sizes import size_text
from lsdgf.frames.source import Original, Source
from lsdgf.parallel import in_threads
from lsdgf.stored import Strict
from lsdgf.training import store
from lsdgf.training import store_sequence as stored

_MATCHING_VERSION = 1  # Raise it when the same frames would give other matches.
_VIEWS_AT_ONCE = 4  # Memory may allow only one sequence at a time, which would leave cores idle.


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
        self, name: str, data: Source, target_source: str
    ) -> tuple[PreparedSequence | None, bool]:
        """The sequence, unless it has no other frame, and whether it had to be computed.

        The labelled frame is prepared already, from files and settings that `target_source` sums.
        """
        options = self.sequences.for_depth(self.options)
        originals = data.views(name, self.sequences.step, self.sequences.reach, options)
        if not originals:
            return None, False
        settings = _MATCHING_VERSION, target_source, options.scale, [*originals]
        whole = hashlib.sha256(repr(settings).encode())
        for original in originals.values():
            whole.update(original.checksum)
        source = whole.hexdigest()[:32]
        if found := self._reuse(stored.sequence_path(self.out, name), source):
            return found, False
        return self._compute(name, originals, source), True

    def _reuse(self, path: Path, source: str) -> PreparedSequence | None:
        with suppress(InputError, ValidationError):  # absent or damaged, so to be made again
            note = PreparedSequence.model_validate_json(stored.read_note(path))
            if note.source == source:
                for offset in note.entry.offsets:
                    stored.read_view(path, note.entry, offset)
                return note
        return None

    def _compute(self, name: str, originals: dict[int, Original], source: str) -> PreparedSequence:
        # The labelled frame stands in for the sequence's copy of it: its regions are the ids.
        target, _ = store.read_sample(store.frame_path(self.out, name))
        samples, readings = {0: target}, {}
        workers = min(_VIEWS_AT_ONCE, os.process_cpu_count() or 1)
        with closing(in_threads(partial(self._read, target), originals.values(), workers)) as read:
            for offset, (sample, reading) in zip(originals, read, strict=True):
                samples[offset], readings[offset] = sample, reading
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

    def _read(self, target: Sample, original: Original) -> tuple[Sample, Reading]:
        with _naming_our_option():
            frame = original.read()
        size = self.crop.frame if self.crop else target.regions.shape
        if frame.depth.shape != size:
            raise InputError(
                f"{original.name}: it is {size_text(frame.depth.shape)}, and its labelled frame is "
                f"{size_text(size)}. Give a sequence of the labelled frame's size."
            )
        assert frame.reading
        return make_sample(frame, self.cues, self.crop), frame.reading
