"""Bringing one frame of a prepared store up to date."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from lsdgf.cues.sample import make_sample
from lsdgf.cues.settings import CueSettings
from lsdgf.errors import InputError
from lsdgf.frames.crops import Crop
from lsdgf.frames.frame import Reading
from lsdgf.frames.source import Conventions, Original, Source
from lsdgf.stored import Strict
from lsdgf.training import store
from lsdgf.training.prepare_sequence import PreparedSequence, SequenceOptions, SequencePreparer

_READING_VERSION = 1  # Raise it when the same files would give another Frame.


class _Note(Strict):
    """Kept in a frame's file: checksums of its sources and itself, and how its depth was read."""

    source: str
    digest: str
    unit: str
    median: float
    stored_size: tuple[int, int]


@dataclass(frozen=True)
class Prepared:
    entry: store.Entry
    reading: Reading
    computed: bool
    sequence: PreparedSequence | None = None


@dataclass(frozen=True)
class FramePreparer:
    data: Source
    out: Path
    conventions: Conventions
    crop: Crop | None
    cues: CueSettings
    sequences: SequenceOptions

    def __call__(self, name: str) -> Prepared | InputError:
        """A refusal is returned, not raised, so that the other frames go on."""
        try:
            original = self.data.frame(name, self.conventions)
            source = self._source_checksum(original)
            frame = self._reuse(name, original, source) or self._compute(name, original, source)
            return self._with_sequence(frame, name, source)
        except InputError as error:
            return InputError(str(error))  # without the traceback, which holds the frame's arrays

    def _with_sequence(self, frame: Prepared, name: str, source: str) -> Prepared:
        if name not in self.data.sequences:
            return frame
        options = self.conventions.options
        preparer = SequencePreparer(self.out, self.crop, options, self.cues, self.sequences)
        sequence, computed = preparer(name, self.data, source)
        entry = frame.entry.model_copy(update={"sequence": sequence and sequence.entry})
        return replace(frame, entry=entry, computed=frame.computed or computed, sequence=sequence)

    def _source_checksum(self, original: Original) -> str:
        """Of contents, because paths and times change with a copy, and may not with an edit."""
        calibration = original.options.calibration
        settings = (
            _READING_VERSION,
            calibration and (calibration.camera, calibration.size),
            original.options.scale,
            original.options.gravity,
            self.crop,
            self.conventions.first_label,
            self.conventions.classes.colours,
            self.cues.model_dump_json(),
        )
        return hashlib.sha256(repr(settings).encode() + original.checksum).hexdigest()[:32]

    def _reuse(self, name: str, original: Original, source: str) -> Prepared | None:
        with suppress(InputError, ValidationError):  # absent or damaged, so to be made again
            sample, text = store.read_sample(store.frame_path(self.out, name))
            note = _Note.model_validate_json(text)
            if note.source == source and note.digest == store.digest(sample):
                return self._prepared(name, original, note, sample.focal, computed=False)
        return None

    def _compute(self, name: str, original: Original, source: str) -> Prepared:
        frame = original.read()
        if self.crop:
            self.crop.check(frame.depth.shape, original.name)
        sample = make_sample(frame, self.cues, self.crop)
        assert frame.reading
        note = _Note(
            source=source,
            digest=store.digest(sample),
            unit=frame.reading.unit,
            median=frame.reading.median,
            stored_size=frame.orientation.stored(frame.depth).shape,
        )
        (self.out / store.INCOMPLETE).touch()
        store.write_sample(store.frame_path(self.out, name), sample, note.model_dump_json())
        return self._prepared(name, original, note, sample.focal, computed=True)

    def _prepared(
        self, name: str, original: Original, note: _Note, focal: float, *, computed: bool
    ) -> Prepared:
        split, scene = self.data.splits[name], self.data.scenes[name]
        entry = store.Entry(split=split, scene=scene, focal=focal, digest=note.digest)
        camera = original.options.calibration_for(note.stored_size, name)
        return Prepared(entry, Reading(note.unit, note.median, str(camera)), computed)
