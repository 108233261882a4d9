"""The Python calls for sequences that are held in arrays, or come from a live camera."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from numpy.typing import ArrayLike

from lsdgf.cues.arrays import Bytes, Ids
from lsdgf.cues.correspondence import Linker
from lsdgf.cues.flow import Motion
from lsdgf.cues.sample import make_sample
from lsdgf.errors import InputError
from lsdgf.frames.frame import Frame, assemble, warn_of_default_camera
from lsdgf.frames.intrinsics import CameraLike
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.sequence import OneSize
from lsdgf.inference.model import Model
from lsdgf.inference.video.pooling import VideoPooling, View, whole_number
from lsdgf.inference.video.result import VideoResult
from lsdgf.inference.video.steadying import PooledFrame, steadying_reach
from lsdgf.inference.video.window import Due, Window

type Pair = tuple[ArrayLike, ArrayLike]


@dataclass(frozen=True)
class _Waiting:
    """A frame whose window is not yet complete. Only one that is to be labelled has its `rgb`."""

    place: int
    regions: Ids
    motion: Motion | None
    rgb: Bytes | None


class _Labeller:
    """Takes one frame at a time, and gives the results whose windows it completes."""

    def __init__(
        self, model: Model, options: DepthOptions, window: int | None, look_ahead: bool
    ) -> None:
        self._pooling = VideoPooling(model, window)
        self._model, self._options, self._look_ahead = model, options, look_ahead
        self._reach = steadying_reach(self._pooling.window)
        self.span = self._pooling.window + self._reach
        """The frames on either side that a result depends on."""
        self.reset()

    def reset(self) -> None:
        window, reach, ahead = self._pooling.window, self._reach, self._look_ahead
        self._to_pool = Window[View, _Waiting](window, window * ahead)
        self._to_steady = Window[PooledFrame, Bytes](*((reach, reach) if ahead else (2 * reach, 0)))
        self._linker, self._one_size = Linker(), OneSize()

    def add(self, place: int, pair: Pair, target: int | None = None) -> list[VideoResult]:
        """With a `target`, that frame alone gets a result."""
        sample = make_sample(self._frame(f"frame {place}", pair), self._model.card.cues)
        scores = self._pooling.measure(self._model.prepare(sample), sample.regions)
        view = View(self._linker.add(sample.rgb, sample.regions), scores)
        away = 0 if target is None else abs(place - target)
        rgb = None if away else sample.rgb.copy()  # Cameras' drivers fill the same buffer again.
        waiting = _Waiting(place, sample.regions, self._linker.motion, rgb)
        due = self._to_pool.add(place, view, waiting if away <= self._reach else None)
        return list(self._results(due))

    def finish(self) -> Iterator[VideoResult]:
        yield from self._results(self._to_pool.finish())
        yield from map(self._result, self._to_steady.finish())

    def _frame(self, name: str, pair: Pair) -> Frame:
        try:
            rgb, depth = pair
        except TypeError, ValueError:
            raise InputError(f"{name}: not a pair. Give each frame as (rgb, depth).") from None
        frame = assemble(
            rgb, depth, self._options, rgb_name=f"rgb of {name}", depth_name=f"depth of {name}"
        )
        self._one_size.check(name, frame.depth.shape)
        if self._options.calibration is None:
            warn_of_default_camera()
        return frame

    def _results(self, due: Iterable[Due[View, _Waiting]]) -> Iterator[VideoResult]:
        for each in due:
            waiting, pooled = each.target, self._pooling.pool(each.views, each.index)
            frame = PooledFrame(waiting.regions, pooled, waiting.motion)
            yield from map(self._result, self._to_steady.add(waiting.place, frame, waiting.rgb))

    def _result(self, due: Due[PooledFrame, Bytes]) -> VideoResult:
        return VideoResult(due.target, due.views, due.index, self._model.classes)


def predict_video(
    model: Model,
    frames: Iterable[Pair],
    camera: CameraLike | None = None,
    gravity: ArrayLike | None = None,
    *,
    depth_scale: str | float | None = None,
    window: int | None = None,
) -> Iterator[VideoResult]:
    """Label each (rgb, depth) of `frames`, pooling over `window` frames on either side.

    Results come in order, `window` + 2 frames behind the input, which may be a generator of any
    length. The other arguments are those of `Model.predict`.
    """
    labeller = _Labeller(model, DepthOptions(camera, depth_scale, gravity), window, True)

    def results() -> Iterator[VideoResult]:
        for place, pair in enumerate(frames):
            yield from labeller.add(place, pair)
        yield from labeller.finish()

    return results()


def predict_target(
    model: Model,
    frames: Iterable[Pair],
    target: int,
    camera: CameraLike | None = None,
    gravity: ArrayLike | None = None,
    *,
    depth_scale: str | float | None = None,
    window: int | None = None,
) -> VideoResult:
    """What `predict_video` gives for the frame `target`, from 0. Only its window is worked on."""
    labeller = _Labeller(model, DepthOptions(camera, depth_scale, gravity), window, True)
    target, span = whole_number(target, "target", 0), labeller.span
    results = []
    for place, pair in islice(enumerate(frames), max(target - span, 0), target + span + 1):
        results += labeller.add(place, pair, target)
    results += labeller.finish()
    if not results:
        raise InputError(f"target {target}: the sequence has no such frame. Frames count from 0.")
    return results[0]


class Stream:
    """Labels a live camera's frames as they come, pooling over the `window` frames before each.

    The other arguments are those of `Model.predict`. Use one for each camera, from one thread.
    """

    def __init__(
        self,
        model: Model,
        camera: CameraLike | None = None,
        gravity: ArrayLike | None = None,
        *,
        depth_scale: str | float | None = None,
        window: int | None = None,
    ) -> None:
        self._labeller = _Labeller(model, DepthOptions(camera, depth_scale, gravity), window, False)
        self._count = 0

    def predict(self, rgb: ArrayLike, depth: ArrayLike) -> VideoResult:
        """Label the next frame. One that is refused counts as dropped, and the stream goes on."""
        self._count += 1
        [result] = self._labeller.add(self._count - 1, (rgb, depth))
        return result

    def reset(self) -> None:
        """Forget the past frames, and their size."""
        self._labeller.reset()
        self._count = 0
