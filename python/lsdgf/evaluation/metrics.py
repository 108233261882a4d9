"""Segmentation metrics, from one confusion matrix over all frames. Figures are percentages."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lsdgf.errors import InputError
from lsdgf.evaluation.boundary import boundary_f
from lsdgf.evaluation.tasks import Task, tasks_of
from lsdgf.frames.classes import Classes

TITLES = {
    "pixel_accuracy": "Pixel accuracy",
    "mean_accuracy": "Mean accuracy",
    "mean_iou": "Mean IoU",
    "fw_iou": "Frequency-weighted IoU",
    "boundary_f": "Boundary F-score",
}
SHORT_TITLES = dict(
    zip(TITLES, ("Pixel acc.", "Mean acc.", "Mean IoU", "F.w. IoU", "Boundary F"), strict=True)
)

_EXACT_COUNT = 1 << 24  # OpenCV returns counts as float32


@dataclass(frozen=True)
class Comparison:
    """One frame's prediction against its truth."""

    confusion: NDArray[np.int64]
    """Pixels by true and predicted label. Label 0 is unlabelled: its row is empty."""
    boundary: NDArray[np.float64]
    """Each class's boundary F-score from 0 to 1, or NaN where the frame lacks the class."""


def compare(truth: NDArray[np.uint8], prediction: NDArray[np.uint8], classes: int) -> Comparison:
    """Compare two label maps of one size, both with 0 for unlabelled and classes from 1."""
    bins = classes + 1
    confusion = np.zeros((bins, bins), np.int64)
    rows = _EXACT_COUNT // truth.shape[1]
    for top in range(0, len(truth), rows):
        pair = [truth[top : top + rows], prediction[top : top + rows]]
        counts = cv2.calcHist(pair, [0, 1], None, [bins, bins], [0, bins, 0, bins])
        confusion += counts.astype(np.int64)
    confusion[0] = 0
    present = (confusion.sum(0) + confusion.sum(1))[1:] > 0
    return Comparison(confusion, boundary_f(truth, prediction, present))


def _percent(part: Any, whole: Any) -> NDArray[np.float64]:
    """NaN where the whole is nothing."""
    with np.errstate(invalid="ignore"):
        return np.asarray(100 * np.divide(part, whole))


def _mean(values: NDArray[np.float64]) -> float:
    """The mean of those values that are defined."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else np.nan


def _accuracy(confusion: NDArray[np.int64]) -> NDArray[np.float64]:
    return _percent(confusion.diagonal(), confusion.sum(1))[1:]


def _iou(confusion: NDArray[np.int64]) -> NDArray[np.float64]:
    hits = confusion.diagonal()
    return _percent(hits, confusion.sum(0) + confusion.sum(1) - hits)[1:]


def _pixel_figures(confusion: NDArray[np.int64]) -> dict[str, float]:
    """The four figures that follow from a confusion matrix."""
    pixels, iou = confusion.sum(1)[1:], _iou(confusion)
    return {
        "pixel_accuracy": float(_percent(confusion.trace(), pixels.sum())),
        "mean_accuracy": _mean(_accuracy(confusion)),
        "mean_iou": _mean(iou),
        "fw_iou": float(_percent(np.nansum(pixels * iou) / 100, pixels.sum())),
    }


def _or_none(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def figure(value: float | None) -> str:
    """A percentage as it is shown to people."""
    return "n/a" if value is None else f"{value:.2f}"


def figures_table(heading: str, rows: Mapping[str, Mapping[str, float]]) -> str:
    """Several summaries, one a line. All have the same keys."""
    keys = list(next(iter(rows.values())))
    width = max(map(len, [heading, *rows]))
    lines = [[heading, *map(SHORT_TITLES.__getitem__, keys)]]
    lines += [[name, *(figure(row[key]) for key in keys)] for name, row in rows.items()]
    return "\n".join(
        name.ljust(width) + "".join(f"{cell:>12}" for cell in cells) for name, *cells in lines
    )


@dataclass(frozen=True, slots=True)
class FrameFigures:
    name: str
    pixel_accuracy: float
    mean_iou: float
    boundary_f: float


@dataclass(frozen=True)
class ClassFigures:
    """`None` stands for a figure that is not defined, because the class does not occur."""

    label: int
    name: str
    pixels: int
    accuracy: float | None
    iou: float | None
    boundary_f: float | None


class Scores:
    """The running totals of a set of frames. Of each frame it keeps three numbers."""

    def __init__(self, classes: Classes) -> None:
        count = len(classes.names)
        self.classes = classes
        self.confusion = np.zeros((count + 1, count + 1), np.int64)
        self.frames = 0
        self.per_frame: list[FrameFigures] = []
        """The frames that have any labelled pixel, in the order in which they were added."""
        self._boundary_sum = np.zeros(count)
        self._boundary_frames = np.zeros(count, np.int64)

    def add(self, name: str, frame: Comparison) -> None:
        self.frames += 1
        self.confusion += frame.confusion
        self._boundary_sum += np.nan_to_num(frame.boundary)
        self._boundary_frames += ~np.isnan(frame.boundary)
        if labelled := frame.confusion.sum():
            accuracy = float(_percent(frame.confusion.trace(), labelled))
            iou, boundary = _mean(_iou(frame.confusion)), 100 * _mean(frame.boundary)
            self.per_frame.append(FrameFigures(name, accuracy, iou, boundary))

    def check_labelled(self, truth: object) -> None:
        if not self.per_frame:
            raise InputError(
                f"{truth}: no pixel of these frames is labelled, so there is nothing to score. "
                "Check the masks, and --labels-from."
            )

    def summary(self) -> dict[str, float]:
        """The figures named in `TITLES`. They are NaN while no pixel is labelled."""
        boundary = _mean(np.array([frame.boundary_f for frame in self.per_frame]))
        return _pixel_figures(self.confusion) | {"boundary_f": boundary}

    def task_summaries(self) -> dict[str, dict[str, float]]:
        """The figures of the coarser tasks, by title. Only NYU-40 has any."""
        tasks = tasks_of(self.classes)
        return {task.title: _pixel_figures(task.merge(self.confusion)) for task in tasks}

    def _task_fields(self, task: Task) -> dict[str, Any]:
        confusion = task.merge(self.confusion)
        columns = zip(task.members, _accuracy(confusion), _iou(confusion), strict=True)
        classes = [
            {"name": name, "accuracy": _or_none(accuracy), "iou": _or_none(iou)}
            for name, accuracy, iou in columns
        ]
        return _pixel_figures(confusion) | {"classes": classes}

    def per_class(self) -> list[ClassFigures]:
        pixels = self.confusion.sum(1)[1:]
        boundary = _percent(self._boundary_sum, self._boundary_frames)
        columns = (_accuracy(self.confusion), _iou(self.confusion), boundary)
        return [
            ClassFigures(row + 1, name, int(pixels[row]), *(_or_none(c[row]) for c in columns))
            for row, name in enumerate(self.classes.names)
        ]

    def summary_table(self) -> str:
        rows = [(TITLES[key], figure(value)) for key, value in self.summary().items()]
        table = "\n".join(
            f"{title:<23}{text:>7}" for title, text in [("Frames", self.frames), *rows]
        )
        tasks = self.task_summaries()
        return f"{table}\n\n{figures_table('Task', tasks)}" if tasks else table

    def class_table(self) -> str:
        """Names come last, so that no name can push a column out of line."""
        lines = ["  #  Accuracy     IoU  Boundary F  Class"]
        for row in self.per_class():
            accuracy, iou, boundary = map(figure, (row.accuracy, row.iou, row.boundary_f))
            lines.append(f"{row.label:>3}{accuracy:>10}{iou:>8}{boundary:>12}  {row.name}")
        return "\n".join(lines)

    def to_json(self, **context: Any) -> str:
        """The text of `metrics.json`; `context` says what was scored."""
        fields = {
            "format": "lsdgf metrics",
            "version": 1,
            **self.summary(),
            "frames": self.frames,
            **context,
            "tasks": {task.key: self._task_fields(task) for task in tasks_of(self.classes)},
            "classes": [asdict(row) for row in self.per_class()],
            "confusion": self.confusion[1:, 1:].tolist(),
            "per_frame": [asdict(frame) for frame in self.per_frame],
        }
        return json.dumps(fields, indent=1, allow_nan=False) + "\n"
