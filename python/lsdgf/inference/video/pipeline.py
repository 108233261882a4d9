"""The threads of `lsdgf video`: reading and cues, then flow, the net, and pooling and writing."""

import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lsdgf.cues.correspondence import Linked, Linker
from lsdgf.cues.sample import Sample, make_sample
from lsdgf.errors import InputError
from lsdgf.frames.frame import Reading
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.reading import read_frame
from lsdgf.frames.refusals import Refusals
from lsdgf.frames.sequence import OneSize
from lsdgf.frames.summary import ReadingSummary
from lsdgf.inference.model import Model, NetInput, helper_threads
from lsdgf.inference.outputs import Outputs
from lsdgf.inference.video.pooling import VideoPooling, View
from lsdgf.inference.video.window import Due, Window
from lsdgf.progress import Advance, Progress


@dataclass(frozen=True)
class Plan:
    frames: dict[str, tuple[Path, Path]]
    """In the order of time."""
    pending: dict[str, str]
    """The frames to label, each with the checksum of what its result is made from."""
    options: DepthOptions
    out: Path
    ply: bool

    def needed(self, window: int) -> list[tuple[int, str]]:
        """The frames, with their places, that lie in the window of one that is pending."""
        near = np.zeros(len(self.frames), bool)
        for place, name in enumerate(self.frames):
            if name in self.pending:
                near[max(place - window, 0) : place + window + 1] = True
        return [(place, name) for place, name in enumerate(self.frames) if near[place]]


@dataclass(frozen=True)
class _Target:
    """A whole window of these waits, so the regions are packed and the pictures are read again."""

    name: str
    regions: bytes


@dataclass(frozen=True)
class _Ready:
    """A frame whose cues are made."""

    place: int
    file: Path
    sample: Sample
    net_input: NetInput
    reading: Reading
    target: _Target | None


type _Linked = tuple[_Ready, Linked] | InputError


def label_frames(model: Model, pooling: VideoPooling, plan: Plan, progress: Progress) -> Refusals:
    """Run the net in this thread, while others work ahead of it and behind it."""
    needed = plan.needed(pooling.window)
    refusals, readings = Refusals(len(plan.frames)), ReadingSummary()
    linker, one_size = Linker(), OneSize()

    def read(entry: tuple[int, str]) -> _Ready | InputError:
        place, name = entry
        try:
            frame = read_frame(*plan.frames[name], plan.options)
        except InputError as error:
            return error
        assert frame.reading
        sample = make_sample(frame, model.card.cues)
        packed = zlib.compress(sample.regions.tobytes(), 1)
        target = _Target(name, packed) if name in plan.pending else None
        file = plan.frames[name][0]
        return _Ready(place, file, sample, model.prepare(sample), frame.reading, target)

    def link(ready: _Ready | InputError) -> _Linked:
        if isinstance(ready, InputError):
            return ready
        try:
            one_size.check(ready.file, ready.sample.regions.shape)
        except InputError as error:  # The header had the right size, but EXIF turns the frame.
            return error
        return ready, linker.add(ready.sample.rgb, ready.sample.regions)

    def discard_outdated() -> None:
        for name in plan.pending:
            Outputs(plan.out, name).discard()

    def run_net(frames: Iterable[_Linked], advance: Advance) -> Iterator[Due[View, _Target]]:
        window = Window[View, _Target](pooling.window, pooling.window)
        for frame in frames:
            if isinstance(frame, InputError):
                refusals.add(frame)
            else:
                ready, linked = frame
                view = View(linked, pooling.measure(ready.net_input, ready.sample.regions))
                if not readings:  # The first good frame shows that the options are usable.
                    discard_outdated()
                readings.add(ready.reading)
                yield from window.add(ready.place, view, ready.target)
            advance(f"{len(refusals.messages)} refused" if refusals else "")
        yield from window.finish()

    def write(due: Due[View, _Target]) -> None:
        name = due.target.name
        frame = read_frame(*plan.frames[name], plan.options)
        regions = np.frombuffer(zlib.decompress(due.target.regions), np.uint16)
        labels = pooling.pool(due.views, due.index).labels(regions.reshape(frame.depth.shape))
        Outputs(plan.out, name).write(plan.pending[name], frame, labels, model.classes, plan.ply)

    workers = helper_threads()
    with (
        ThreadPoolExecutor(workers) as readers,
        ThreadPoolExecutor(1) as in_order,
        ThreadPoolExecutor(workers) as writers,
        progress.task("Labelling", len(plan.frames), len(plan.frames) - len(needed)) as advance,
    ):
        linked = in_order.map(link, readers.map(read, needed, buffersize=workers), buffersize=1)
        for _ in writers.map(write, run_net(linked, advance), buffersize=workers):
            pass
    if readings:
        progress.say(str(readings))
    return refusals
