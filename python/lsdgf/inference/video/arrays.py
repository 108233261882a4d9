"""The Python calls for sequences that are held in arrays, or come from a live camera."""

from collections.abc import Iterable, Iterator
from itertools import islice

from numpy.typing import ArrayLike

from lsdgf.cues.arrays import Bytes, Ids
from lsdgf.cues.correspondence import Linker
from lsdgf.cues.sample import make_sample
from lsdgf.errors import InputError
from lsdgf.frames.frame import assemble, warn_of_default_camera
from lsdgf.frames.intrinsics import CameraLike
from lsdgf.frames.options import DepthOptions
from lsdgf.frames.sequence import OneSize
from lsdgf.inference.model import Model
from lsdgf.inference.video.pooling import VideoPooling, View, whole_number
from lsdgf.inference.video.result import VideoResult
from lsdgf.inference.video.window import Due, Window

type Pair = tuple[ArrayLike, ArrayLike]
type _Picture = tuple[Bytes, Ids]


class _Labeller:
    """Takes one frame at a time, and gives the results whose windows it completes."""

    def __init__(
        self, model: Model, options: DepthOptions, window: int | None, look_ahead: bool
    ) -> None:
        self.pooling = VideoPooling(model, window)
        self._model, self._options, self._look_ahead = model, options, look_ahead
        self.reset()

    def reset(self) -> None:
        reach = self.pooling.window
        self._window = Window[View, _Picture](reach, reach if self._look_ahead else 0)
        self._linker, self._one_size = Linker(), OneSize()

    def add(self, place: int, pair: Pair, wanted: bool = True) -> list[VideoResult]:
        name = f"frame {place}"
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
        sample = make_sample(frame, self._model.card.cues)
        scores = self.pooling.measure(self._model.prepare(sample), sample.regions)
        view = View(self._linker.add(sample.rgb, sample.regions), scores)
        # Cameras' drivers fill the same buffer again.
        picture = (sample.rgb.copy(), sample.regions) if wanted else None
        return list(map(self._result, self._window.add(place, view, picture)))

    def finish(self) -> Iterator[VideoResult]:
        return map(self._result, self._window.finish())

    def _result(self, due: Due[View, _Picture]) -> VideoResult:
        pooled = self.pooling.pool(due.views, due.index)
        return VideoResult(*due.target, pooled, self._model.classes)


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

    Results come in order, `window` frames behind the input, which may be a generator of any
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
    target, reach = whole_number(target, "target", 0), labeller.pooling.window
    results = []
    for place, pair in islice(enumerate(frames), max(target - reach, 0), target + reach + 1):
        results += labeller.add(place, pair, wanted=place == target)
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
