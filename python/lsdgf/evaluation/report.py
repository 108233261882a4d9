"""`report.html`: one page that needs no other file and no network."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from lsdgf.cues.sample import Sample
from lsdgf.evaluation.boundary import TOLERANCE
from lsdgf.evaluation.curves import Curve
from lsdgf.evaluation.metrics import TITLES, FrameFigures, Scores, figure
from lsdgf.inference.overlay import largest_first, paint
from lsdgf.inference.result import Result

_EXAMPLES_OF_EACH_KIND = 2
_PICTURE_SIDE = 640
_MISTAKES = 10
_GATE_COLOURS = ((33, 102, 172), (247, 247, 247), (194, 87, 26))  # all depth, even, all colour


@dataclass(frozen=True)
class Example:
    """One frame's row of pictures."""

    kind: str
    figures: FrameFigures
    pictures: dict[str, str]
    labels: list[int]


def choose_examples(scores: Scores) -> list[tuple[str, FrameFigures]]:
    """The best, median and worst frames by pixel accuracy, none of them twice."""
    ranked = sorted(scores.per_frame, key=lambda frame: -frame.pixel_accuracy)
    each = min(_EXAMPLES_OF_EACH_KIND, max(1, len(ranked) // 3))
    middle, last = (len(ranked) - each) // 2, len(ranked) - each
    kinds = {
        rank: kind
        for kind, start in (("Median", middle), ("Worst", last), ("Best", 0))
        for rank in range(start, start + each)
    }
    return [(kinds[rank], ranked[rank]) for rank in sorted(kinds)]


def _data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _embedded(rgb: NDArray[np.uint8], flat: bool = False) -> str:
    """A picture as a URI: PNG where colours must stay exact (`flat`), otherwise JPEG."""
    if (scale := _PICTURE_SIDE / max(rgb.shape)) < 1:
        method = cv2.INTER_NEAREST_EXACT if flat else cv2.INTER_AREA
        rgb = np.asarray(cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=method))
    kind = "png" if flat else "jpeg"
    options = [cv2.IMWRITE_PNG_COMPRESSION, 9] if flat else [cv2.IMWRITE_JPEG_QUALITY, 82]
    return _data_uri(cv2.imencode(f".{kind}", rgb[..., ::-1], options)[1].tobytes(), kind)


def _gate_picture(gate: NDArray[np.float32]) -> NDArray[np.uint8]:
    shares = np.linspace(0, 1, 256)
    ramp = np.stack([np.interp(shares, (0, 0.5, 1), c) for c in np.transpose(_GATE_COLOURS)], -1)
    levels = cv2.convertScaleAbs(gate, alpha=255)
    return np.asarray(cv2.applyColorMap(levels, ramp.astype(np.uint8)[:, None]), np.uint8)


def illustrate(kind: str, figures: FrameFigures, sample: Sample, result: Result) -> Example:
    assert sample.label is not None
    pictures = {
        "Colour": _embedded(sample.rgb),
        "HHA": _embedded(sample.hha),
        "Truth": _embedded(paint(sample.label, result.classes), flat=True),
        "Prediction": _embedded(paint(result.labels, result.classes), flat=True),
        "Gate": _embedded(_gate_picture(result.winning_gate)),
    }
    labels = dict.fromkeys(largest_first(sample.label) + largest_first(result.labels))
    return Example(kind, figures, pictures, list(labels))


def _mistakes(confusion: NDArray[np.int64]) -> list[tuple[int, int, float]]:
    """The commonest wrong pairs: true label, predicted label, percentage of all wrong pixels."""
    wrong = confusion - np.diag(confusion.diagonal())
    order = np.argsort(-wrong, axis=None, kind="stable")[:_MISTAKES]
    pairs = zip(*np.unravel_index(order, wrong.shape), strict=True)
    return [(int(t), int(p), 100 * wrong[t, p] / wrong.sum()) for t, p in pairs if wrong[t, p]]


def _css_colour(colour: Sequence[int]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def render(
    scores: Scores,
    facts: Mapping[str, str],
    curves: Sequence[Curve],
    examples: Sequence[Example],
    poolings: Mapping[str, Mapping[str, float]] | None = None,
) -> str:
    """The page. `facts` say what was scored; they and all names are escaped.

    `poolings` holds a summary for each way of pooling that was compared.
    """
    templates = Environment(
        loader=PackageLoader("lsdgf.evaluation", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"figure": figure, "data_uri": _data_uri}
    confusion = scores.confusion
    return templates.get_template("report.html").render(
        facts=facts,
        titles=TITLES,
        summary=scores.summary(),
        tasks=scores.task_summaries(),
        poolings=poolings,
        rows=scores.per_class(),
        labelled=int(confusion.sum()),
        names=["unlabelled", *scores.classes.names],
        colours=[_css_colour(colour) for colour in scores.classes.palette],
        occurring=np.flatnonzero(confusion.sum(0) + confusion.sum(1)).tolist(),
        shares=(100 * confusion / confusion.sum(1, keepdims=True).clip(1)).tolist(),
        mistakes=_mistakes(confusion),
        curves=curves,
        examples=examples,
        gate_colours=[_css_colour(colour) for colour in _GATE_COLOURS],
        tolerance=100 * TOLERANCE,
    )
