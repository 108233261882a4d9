"""Labelling a sequence of files: `lsdgf video`."""

import os
from pathlib import Path

from numpy.typing import ArrayLike

from lsdgf.atomic import remove_partial
from lsdgf.cues.arrays import Bytes
from lsdgf.errors import InputError
from lsdgf.frames.images import read_colour
from lsdgf.frames.intrinsics import CameraLike
from lsdgf.frames.listing import NameFinder, refuse_overwriting
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.sequence import MAX_GAP, FrameSequence, check_sizes
from lsdgf.frames.sequence_options import options_for
from lsdgf.frames.text import shorten
from lsdgf.inference.batch import claimed, refuse_overwriting_frames, result_settings
from lsdgf.inference.checksum import checksum
from lsdgf.inference.model import Model
from lsdgf.inference.outputs import Outputs
from lsdgf.inference.video.movie import check_movie, write_movie
from lsdgf.inference.video.pipeline import Plan, label_frames
from lsdgf.inference.video.pooling import VideoPooling, whole_number
from lsdgf.inference.video.steadying import steadying_reach
from lsdgf.progress import SILENT, Progress

type PathLike = str | os.PathLike[str]

_CAMERA_FPS = 30


def predict_sequence(
    model: Model,
    rgb: PathLike,
    depth: PathLike,
    out: PathLike,
    camera: CameraLike | None = None,
    gravity: ArrayLike | None = None,
    *,
    depth_scale: str | float | None = None,
    target: str | None = None,
    step: int = 1,
    window: int | None = None,
    max_gap: float = MAX_GAP,
    overlay_video: PathLike | None = None,
    fps: float | None = None,
    ply: bool = False,
    progress: Progress = SILENT,
) -> tuple[int, int]:
    """Do what `lsdgf video` does. Returns how many frames were labelled, and how many kept.

    A frame that cannot be read counts as dropped, and raises `InputError` once the rest are done.
    """
    rgb, depth, out = Path(rgb), Path(depth), Path(out)
    step, pooling = whole_number(step, "--step", 1), VideoPooling(model, window)
    sequence = FrameSequence.open(rgb, depth, max_gap)
    span = pooling.window + steadying_reach(pooling.window)
    names, targets = _choose(sequence.names, target, step, span, rgb)
    frames = {name: sequence.files(name) for name in names}
    check_sizes(colour for colour, _ in frames.values())
    options = options_for(rgb, depth, frames, camera, depth_scale, gravity)
    every_frame = {name: sequence.files(name) for name in sequence.partners}
    refuse_overwriting_frames(out, every_frame, [rgb, depth], ply)
    movie = None if overlay_video is None else Path(overlay_video)
    fps = max(_CAMERA_FPS / step, 1) if fps is None else fps
    if movie:
        check_movie(movie, fps)
        refuse_overwriting([movie], (path for pair in every_frame.values() for path in pair))
    if unused := len(sequence.depth) - len(set(sequence.partners.values())):
        progress.say(f"Paired by time. Depth frames that no colour frame took: {unused:,}.")

    with claimed(out):
        pending = _pending(model, frames, targets, span, options, out, ply)
        plan = Plan(frames, pending, options, out, ply)
        refusals = label_frames(model, pooling, plan, progress)
        if movie and len(refusals.messages) < len(frames):
            remove_partial(out)
            _film(movie, [Outputs(out, name).overlay for name in targets], fps, progress)
    if refusals:
        raise refusals.error()
    return len(pending), len(targets) - len(pending)


def _choose(
    names: list[str], target: str | None, step: int, span: int, source: Path
) -> tuple[list[str], list[str]]:
    """The frames to use, and those of them to label."""
    if target is None:
        return names[::step], names[::step]
    if (name := NameFinder(names)(str(target))) is None:
        raise InputError(
            f"--target {shorten(target)}: {source} has no such frame. Give the base name of a "
            f"colour file, such as {shorten(names[len(names) // 2])}."
        )
    middle, first = divmod(names.index(name), step)
    return names[first::step][max(middle - span, 0) : middle + span + 1], [name]


def _pending(
    model: Model,
    frames: dict[str, tuple[Path, Path]],
    targets: list[str],
    span: int,
    options: DepthOptions,
    out: Path,
    ply: bool,
) -> dict[str, str]:
    """The targets to label, each with the checksum of the frames up to `span` from it."""
    settings, wanted = result_settings(model, options), set(targets)
    sums = [_contents(files) for files in frames.values()]
    pending = {}
    for place, name in enumerate(frames):
        if name in wanted:
            before, rest = sums[max(place - span, 0) : place], sums[place : place + span + 1]
            source = checksum(f"video {span}", settings, "".join(before), "".join(rest))
            if not Outputs(out, name).made_from(source, ply):
                pending[name] = source
    return pending


def _contents(files: tuple[Path, Path]) -> str:
    try:
        return checksum(*files) if all(path.is_file() for path in files) else "-"
    except OSError:  # Reading the frame will refuse it by name.
        return "-"


def _film(movie: Path, overlays: list[Path], fps: float, progress: Progress) -> None:
    """From the overlays' files, since a run that goes on has made only some of them itself."""
    if not (overlays := [path for path in overlays if path.is_file()]):
        return
    with progress.task("Writing the video", len(overlays)) as advance:

        def upright(path: Path) -> Bytes:
            pixels, orientation = read_colour(path)
            advance()
            return orientation.upright(pixels)

        write_movie(movie, map(upright, overlays), fps)
