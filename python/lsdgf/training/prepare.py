"""A user's data set -> the prepared store, doing only the work that is not done yet."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from lsdgf import ranks
from lsdgf.atomic import remove_partial, write_text
from lsdgf.cues.settings import CueSettings
from lsdgf.errors import InputError
from lsdgf.frames.classes import Classes
from lsdgf.frames.crops import Crop
from lsdgf.frames.dataset import DataSet
from lsdgf.frames.listing import some_names
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.refusals import Refusals
from lsdgf.frames.source import Source
from lsdgf.frames.summary import ReadingSummary
from lsdgf.parallel import in_threads, workers_within_memory
from lsdgf.progress import SILENT, Progress
from lsdgf.ranks.team import Team
from lsdgf.stored import locked
from lsdgf.training.prepare_frame import FramePreparer
from lsdgf.training.prepare_sequence import PreparedSequence, SequenceOptions
from lsdgf.training.store import FRAMES, INCOMPLETE, Entry, Manifest, Store, read_sample
from lsdgf.training.store_sequence import SEQUENCES

_PEAK_BYTES_A_PIXEL = 36  # of a frame at work, and about as much of each view that waits
_WELL_MATCHED = 0.25  # Neighbours in a video match on about 0.85 of their pixels.


def prepare(
    source: Path | Source,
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

    A path is a user's folder. Classes and camera default to the source's own.
    """
    team = ranks.current()
    data = DataSet.open(source) if isinstance(source, Path) else source
    check_out(out)
    conventions = data.conventions(classes, options or DepthOptions(), labels_from)
    classes = conventions.classes
    cues, sequences = cues or CueSettings(), sequences or SequenceOptions()
    preparer = FramePreparer(data, out, conventions, crop, cues, sequences)

    team.check_same((data.splits, classes), "their frames or classes")
    with team.led(_held(out)):
        team.check_shared(out)
        entries = _update_frames(preparer, team, progress)
        manifest = Manifest(
            classes=classes, cues=preparer.cues, crop=crop.name if crop else None, frames=entries
        )
        team.lead(lambda: _complete(out, manifest))
    for remark in data.remarks():
        progress.say(remark)
    return Store(out, manifest)


@contextmanager
def _held(out: Path) -> Iterator[None]:
    """A folder that is made here and gets no frame is removed again."""
    created = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        try:
            for folder in (out, out / FRAMES, out / SEQUENCES):
                remove_partial(folder)
            yield
        finally:
            if created and not any((out / FRAMES).glob("*.h5")):
                shutil.rmtree(out)


def _complete(out: Path, manifest: Manifest) -> None:
    if not (out / Manifest.FILE).exists() or Manifest.read(out) != manifest:
        manifest.write(out)
    _remove_other_frames(out, manifest.frames)
    (out / INCOMPLETE).unlink(missing_ok=True)


def check_out(out: Path) -> None:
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


def _update_frames(preparer: FramePreparer, team: Team, progress: Progress) -> dict[str, Entry]:
    names = list(preparer.data.splits)
    pixels = preparer.data.pixels
    views = 1 + 2 * preparer.sequences.reach * bool(preparer.data.sequences)
    workers = workers_within_memory(pixels * views * _PEAK_BYTES_A_PIXEL, preparer.data.memory)
    entries: dict[str, Entry] = {}
    sequences: dict[str, PreparedSequence] = {}
    readings, refusals, computed = ReadingSummary(), Refusals(len(names)), 0
    with (
        closing(in_threads(preparer, team.mine(names), workers)) as results,
        progress.task("Preparing", len(names)) as advance,
    ):
        for name, result in zip(names, team.merged(results, len(names)), strict=True):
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
        if entries and team.leads:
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
