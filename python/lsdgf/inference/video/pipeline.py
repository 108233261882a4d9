"""The threads of `lsdgf video`: reading and cues, flow, the net, pooling, and writing."""

import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lsdgf.cues.correspondence import Linked, Linker
from lsdgf.cues.flow import Motion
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
from lsdgf.inference.video.steadying import PooledFrame, Steadied, steadying_reach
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

    def around_pending(self, span: int) -> dict[int, str]:
        """The frames, by place, that lie up to `span` from one that is pending."""
        near = np.zeros(len(self.frames), bool)
        for place, name in enumerate(self.frames):
            if name in self.pending:
                near[max(place - span, 0) : place + span + 1] = True
        return {place: name for place, name in enumerate(self.frames) if near[place]}


@dataclass(frozen=True)
class _Waiting:
    """A whole window of these waits, so the regions are packed and the pictures are read again."""

    place: int
    regions: bytes
    size: tuple[int, ...]
    motion: Motion | None


@dataclass(frozen=True)
class _Ready:
    """A frame whose cues are made."""

    place: int
    file: Path
    sample: Sample
    net_input: NetInput
    reading: Reading


type _Linked = tuple[_Ready, Linked, _Waiting | None] | InputError


def label_frames(model: Model, pooling: VideoPooling, plan: Plan, progress: Progress) -> Refusals:
    """Run the net in this thread, while others work ahead of it and behind it."""
    reach = steadying_reach(pooling.window)
    to_pool, to_read = plan.around_pending(reach), plan.around_pending(reach + pooling.window)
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
        return _Ready(place, plan.frames[name][0], sample, model.prepare(sample), frame.reading)

    def link(ready: _Ready | InputError) -> _Linked:
        if isinstance(ready, InputError):
            return ready
        regions = ready.sample.regions
        try:
            one_size.check(ready.file, regions.shape)
        except InputError as error:  # The header had the right size, but EXIF turns the frame.
            return error
        linked = linker.add(ready.sample.rgb, regions)
        if ready.place not in to_pool:
            return ready, linked, None
        packed = zlib.compress(regions.tobytes(), 1)
        return ready, linked, _Waiting(ready.place, packed, regions.shape, linker.motion)

    def discard_outdated() -> None:
        for name in plan.pending:
            Outputs(plan.out, name).discard()

    def run_net(frames: Iterable[_Linked], advance: Advance) -> Iterator[Due[View, _Waiting]]:
        window = Window[View, _Waiting](pooling.window, pooling.window)
        for frame in frames:
            if isinstance(frame, InputError):
                refusals.add(frame)
            else:
                ready, linked, waiting = frame
                view = View(linked, pooling.measure(ready.net_input, ready.sample.regions))
                if not readings:  # The first good frame shows that the options are usable.
                    discard_outdated()
                readings.add(ready.reading)
                yield from window.add(ready.place, view, waiting)
            advance(f"{len(refusals.messages)} refused" if refusals else "")
        yield from window.finish()

    def pool(due: Due[View, _Waiting]) -> tuple[int, PooledFrame]:
        waiting = due.target
        regions = np.frombuffer(zlib.decompress(waiting.regions), np.uint16).reshape(waiting.size)
        pooled = pooling.pool(due.views, due.index)
        return waiting.place, PooledFrame(regions, pooled, waiting.motion)

    def gather(frames: Iterable[tuple[int, PooledFrame]]) -> Iterator[Due[PooledFrame, str]]:
        window = Window[PooledFrame, str](reach, reach)
        for place, frame in frames:
            name = to_pool[place]
            yield from window.add(place, frame, name if name in plan.pending else None)
        yield from window.finish()

    def write(due: Due[PooledFrame, str]) -> None:
        name, labels = due.target, Steadied(due.views, due.index).labels()
        frame = read_frame(*plan.frames[name], plan.options)
        Outputs(plan.out, name).write(plan.pending[name], frame, labels, model.classes, plan.ply)

    workers = helper_threads()
    with (
        ThreadPoolExecutor(workers) as readers,
        ThreadPoolExecutor(1) as in_order,
        ThreadPoolExecutor(workers) as poolers,
        ThreadPoolExecutor(workers) as writers,
        progress.task("Labelling", len(plan.frames), len(plan.frames) - len(to_read)) as advance,
    ):
        ready = readers.map(read, to_read.items(), buffersize=workers)
        due = run_net(in_order.map(link, ready, buffersize=1), advance)
        pooled = poolers.map(pool, due, buffersize=workers)
        for _ in writers.map(write, gather(pooled), buffersize=workers):
            pass
    if readings:
        progress.say(str(readings))
    return refusals
