"""Labelling files: `lsdgf predict`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lsdgf.atomic import remove_partial
from lsdgf.cues.sample import make_sample
from lsdgf.errors import InputError
from lsdgf.frames.frame import Frame
from lsdgf.frames.listing import pair_inputs, refuse_overwriting
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.reading import read_frame
from lsdgf.frames.refusals import Refusals
from lsdgf.frames.summary import ReadingSummary
from lsdgf.inference.checksum import checksum
from lsdgf.inference.model import Model, NetInput, helper_threads
from lsdgf.inference.outputs import CLOUDS, LABELS, OVERLAYS, Outputs
from lsdgf.progress import SILENT, Progress
from lsdgf.stored import locked

type Frames = dict[str, tuple[Path, Path]]


@dataclass(frozen=True)
class _Ready:
    """A frame whose cues are made."""

    stem: str
    frame: Frame
    net_input: NetInput


def predict_files(
    model: Model,
    rgb: Path,
    depth: Path,
    out: Path,
    options: DepthOptions,
    progress: Progress = SILENT,
    ply: bool = False,
) -> tuple[int, int]:
    """Label two files or two folders. Returns how many frames were labelled, and how many kept.

    Frames that are refused raise one `InputError`, after all the others are finished.
    """
    frames = pair_inputs(rgb, depth)
    refuse_overwriting_frames(out, frames, [rgb, depth], ply)
    with claimed(out):
        pending = _pending(frames, out, result_settings(model, options), ply)
        refusals = _label(model, frames, pending, out, options, progress, ply)
    if refusals:
        raise refusals.error()
    return len(pending), len(frames) - len(pending)


def refuse_overwriting_frames(out: Path, frames: Frames, given: list[Path], ply: bool) -> None:
    """Refuse if a result would replace a frame's file, or lie in one of the `given` folders."""
    refuse_overwriting([out / LABELS, out / OVERLAYS, *[out / CLOUDS] * ply], given)
    outputs = (Outputs(out, stem) for stem in frames)
    refuse_overwriting(
        (path for each in outputs for path in (each.label, each.overlay, each.cloud)),
        (path for pair in frames.values() for path in pair),
    )


@contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Hold `out` alone, cleared of a killed run's leftovers. If new and never used, it goes."""
    new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        try:
            for kind in (LABELS, OVERLAYS, CLOUDS):
                remove_partial(out / kind)
            yield
        finally:
            if new:
                with suppress(OSError):
                    out.rmdir()


def result_settings(model: Model, options: DepthOptions) -> str:
    """Everything but its own files that a frame's result depends on."""
    camera = options.calibration and (options.calibration.camera, options.calibration.size)
    arithmetic = (version("lsdgf"), model.precision, model.gpu, model.views)
    return repr((model.fingerprint, arithmetic, camera, options.scale, options.gravity))


def _pending(frames: Frames, out: Path, settings: str, ply: bool) -> dict[str, str]:
    """The frames to label, each with the checksum of what it is made from."""
    pending = {}
    for stem, files in frames.items():
        try:
            source = checksum(settings, *files)
        except OSError:  # Reading the frame will refuse it by name.
            source = ""
        if not (source and Outputs(out, stem).made_from(source, ply)):
            pending[stem] = source
    return pending


def _label(
    model: Model,
    frames: Frames,
    pending: dict[str, str],
    out: Path,
    options: DepthOptions,
    progress: Progress,
    ply: bool,
) -> Refusals:
    """Run the net in this thread, while others read ahead and write behind."""
    refusals, readings = Refusals(len(frames)), ReadingSummary()

    # Results that are out of date all go before a new one is written, so that an interrupted run
    # leaves no mix; but not before one frame has shown that the options are usable.
    @cache
    def discard_outdated() -> None:
        for stem in pending:
            Outputs(out, stem).discard()

    if len(pending) < len(frames):
        discard_outdated()

    def read(stem: str) -> _Ready | InputError:
        try:
            frame = read_frame(*frames[stem], options)
        except InputError as error:
            return error
        return _Ready(stem, frame, model.prepare(make_sample(frame, model.card.cues)))

    def run_net(ready: _Ready | InputError) -> tuple[_Ready, NDArray[np.uint8]] | None:
        if isinstance(ready, InputError):
            refusals.add(ready)
            return None
        assert ready.frame.reading
        readings.add(ready.frame.reading)
        labels = model.label(ready.net_input)
        discard_outdated()
        return ready, labels

    def write(job: tuple[_Ready, NDArray[np.uint8]] | None) -> None:
        if job:
            ready, labels = job
            Outputs(out, ready.stem).write(
                pending[ready.stem], ready.frame, labels, model.classes, ply
            )

    # Frames can be large, so each thread has one waiting, and no more.
    workers = helper_threads()
    with (
        ThreadPoolExecutor(workers) as readers,
        ThreadPoolExecutor(workers) as writers,
        progress.task("Labelling", len(frames), len(frames) - len(pending)) as advance,
    ):
        jobs = map(run_net, readers.map(read, pending, buffersize=workers))
        for _ in writers.map(write, jobs, buffersize=workers):
            advance(f"{len(refusals.messages)} refused" if refusals else "")
    if readings:
        progress.say(str(readings))
    return refusals
