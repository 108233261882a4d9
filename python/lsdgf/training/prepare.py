"""A user's data set -> the prepared store, doing only the work that is not done yet."""

import shutil
from contextlib import closing, suppress
from copy import copy
from pathlib import Path

from lsdgf.atomic import remove_partial, write_text
from lsdgf.cues.settings import CueSettings
from lsdgf.errors import InputError
from lsdgf.frames.classes import Classes, load_classes
from lsdgf.frames.crops import Crop
from lsdgf.frames.dataset import DataSet, find_camera
from lsdgf.frames.images import pixel_count
from lsdgf.frames.intrinsics import parse_camera
from lsdgf.frames.labels import check_numbering
from lsdgf.frames.listing import some_names
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.refusals import Refusals
from lsdgf.frames.summary import ReadingSummary
from lsdgf.parallel import in_threads, workers_within_memory
from lsdgf.progress import SILENT, Progress
from lsdgf.stored import locked
from lsdgf.training.prepare_frame import FramePreparer
from lsdgf.training.prepare_sequence import PreparedSequence, SequenceOptions
from lsdgf.training.store import FRAMES, INCOMPLETE, Entry, Manifest, Store, read_sample
from lsdgf.training.store_sequence import SEQUENCES

_PEAK_BYTES_A_PIXEL = 36  # of a frame at work, and about as much of each view that waits
_WELL_MATCHED = 0.25  # Neighbours in a video match on about 0.85 of their pixels.


def prepare(
    source: Path,
    out: Path,
    classes: Classes | None = None,
    crop: Crop | None = None,
    options: DepthOptions | None = None,
    *,
    labels_from: int | None = None,
    cues: CueSettings | None = None,
    sequences: SequenceOptions | None = None,
    progress: Progress = SILENT,
) -> Store:
    """Bring `out` up to date with `source`. Bad frames are refused once the others are done.

    Classes and camera default to the files in `source`, and failing that to NYU-Depth v2's.
    """
    data = DataSet.open(source)
    _check_out(out)
    if classes is None:
        own = source / "classes.txt"
        classes = load_classes(own if own.exists() else "nyu40")
    options = copy(options) or DepthOptions()
    if options.calibration is None and (camera := find_camera(source)):
        options.calibration = parse_camera(camera)
    check_numbering(map(data.label.__getitem__, data.splits), classes, labels_from)
    first = 1 if labels_from is None else labels_from
    cues, sequences = cues or CueSettings(), sequences or SequenceOptions()
    preparer = FramePreparer(data, out, classes, crop, options, first, cues, sequences)

    created = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        try:
            for folder in (out, out / FRAMES, out / SEQUENCES):
                remove_partial(folder)
            entries = _update_frames(preparer, progress)
        finally:
            if created and not any((out / FRAMES).glob("*.h5")):
                shutil.rmtree(out)
        manifest = Manifest(
            classes=classes, cues=preparer.cues, crop=crop.name if crop else None, frames=entries
        )
        if not (out / Manifest.FILE).exists() or Manifest.read(out) != manifest:
            manifest.write(out)
        _remove_other_frames(out, entries)
        (out / INCOMPLETE).unlink(missing_ok=True)
    if unlisted := data.unlisted:
        progress.say(f"In neither train.txt nor test.txt, so left out: {some_names(unlisted)}.")
    if strays := data.sequences.keys() - data.rgb.keys():
        progress.say(f"Sequences named after no frame, so left out: {some_names(strays)}.")
    return Store(out, manifest)


def _check_out(out: Path) -> None:
    """Files in `out` get replaced and deleted, so it must be empty or a store already."""
    if (out / Manifest.FILE).exists():
        Manifest.read(out)
        return
    if not out.exists() or (out / INCOMPLETE).exists() or (out.is_dir() and not any(out.iterdir())):
        return
    for path in (out / FRAMES).glob("*.h5"):  # a store that has lost its manifest
        with suppress(InputError):
            read_sample(path)
            return
    raise InputError(f"{out}: it holds something other than prepared data. Choose a new --out.")


def _update_frames(preparer: FramePreparer, progress: Progress) -> dict[str, Entry]:
    names = preparer.data.splits
    pixels = pixel_count(preparer.data.rgb[next(iter(names))])
    views = 1 + 2 * preparer.sequences.reach * bool(preparer.data.sequences)
    workers = workers_within_memory(pixels * views * _PEAK_BYTES_A_PIXEL)
    entries: dict[str, Entry] = {}
    sequences: dict[str, PreparedSequence] = {}
    readings, refusals, computed = ReadingSummary(), Refusals(len(names)), 0
    with (
        closing(in_threads(preparer, names, workers)) as results,
        progress.task("Preparing", len(names)) as advance,
    ):
        for name, result in zip(names, results, strict=True):
            if isinstance(result, InputError):
                refusals.add(result)
            else:
                entries[name] = result.entry
                readings.add(result.reading)
                computed += result.computed
                if result.sequence:
                    sequences[name] = result.sequence
            advance(f"{len(refusals.messages)} refused" if refusals else "")
    if refusals:
        # Where every frame is refused a setting is wrong, and an earlier store stays as it was.
        if entries:
            write_text(preparer.out / INCOMPLETE, "\n".join(refusals.messages) + "\n")
            _remove_other_frames(preparer.out, entries)
        raise refusals.error(listed_in=preparer.out / INCOMPLETE)
    progress.say(str(readings))
    if sequences:
        _describe_sequences(sequences, progress)
    progress.say(f"Computed {computed} frames; {len(entries) - computed} were up to date.")
    return entries


def _describe_sequences(sequences: dict[str, PreparedSequence], progress: Progress) -> None:
    readings = ReadingSummary()
    for sequence in sequences.values():
        readings.add(sequence.reading)
    views = sum(len(sequence.entry.offsets) for sequence in sequences.values())
    progress.say(f"Sequences: {len(sequences)}, with {views} further views. {readings}")
    if poor := [name for name, each in sequences.items() if each.matched < _WELL_MATCHED]:
        progress.say(
            f"Little of the sequences of {some_names(poor)} matches the labelled frame. Check "
            "their target.txt, or take a smaller --sequence-step."
        )


def _remove_other_frames(out: Path, entries: dict[str, Entry]) -> None:
    for path in (out / FRAMES).glob("*.h5"):
        if path.stem not in entries:
            path.unlink()
    for path in (out / SEQUENCES).glob("*.h5"):
        if path.stem not in entries or not entries[path.stem].sequence:
            path.unlink()
