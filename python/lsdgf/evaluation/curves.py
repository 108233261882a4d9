"""Loss curves, drawn from a run's log."""

import io
import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

_TITLES = {
    "rgb": "Colour stream",
    "hha": "Depth stream",
    "streams": "Both streams",
    "fusion": "Fusion",
    "pooling": "Pooling",
}
_COLOURS = {"rgb": "#c2571a", "hha": "#2166ac"}
_POINTS = 200


@dataclass(frozen=True)
class Curve:
    title: str
    iterations: int
    first: float
    last: float
    svg: bytes


def read_losses(log: Path) -> dict[str, dict[int, float]]:
    """Each stage's loss by iteration. Of steps that a resumed run took again, the last counts."""
    stages: dict[str, dict[int, float]] = {}
    with log.open("rb") as lines:
        for line in lines:
            try:
                record = json.loads(line)
            except ValueError:  # A killed run can leave half a line.
                continue
            match record:
                case {"stage": str(stage), "iteration": int(step), "loss": float() | int() as loss}:
                    if math.isfinite(loss):
                        stages.setdefault(stage, {})[step] = loss
    return stages


def draw(stage: str, losses: dict[int, float]) -> Curve:
    """A small chart of one stage: a line of local means, in a band from the least to the most."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    records = np.array(sorted(losses.items()))
    groups = np.array_split(records, min(_POINTS, math.ceil(len(records) / 3)))
    if len(records) < 30:
        groups = list(records[:, None])
    steps, means = np.array([group.mean(0) for group in groups]).T
    low, high = np.array([(group[:, 1].min(), group[:, 1].max()) for group in groups]).T
    colour, grey = _COLOURS.get(stage, "#0f766e"), "#5c6672"
    style = {
        "svg.hashsalt": "lsdgf",  # Otherwise ids are random, and equal reports differ.
        "font.size": 9,
        "axes.edgecolor": "#c9cfd6",
        "axes.labelcolor": grey,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "xtick.color": grey,
        "ytick.color": grey,
    }
    with rc_context(style):  # type: ignore[arg-type]
        chart = Figure(figsize=(3.8, 2.3))
        chart.subplots_adjust(left=0.14, right=0.96, bottom=0.19, top=0.96)
        axes = chart.add_subplot(xlabel="iteration", ylabel="loss")
        axes.fill_between(steps, low, high, color=colour, alpha=0.18, linewidth=0)
        axes.plot(steps, means, color=colour, linewidth=1.4, marker="o" if len(steps) < 9 else "")
        axes.set_xlim(left=0)
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y", color="#e8ebef")
        axes.set_axisbelow(True)
        svg = io.BytesIO()
        chart.savefig(svg, format="svg", metadata={"Date": None})
    return Curve(_TITLES.get(stage, stage), max(losses), means[0], means[-1], svg.getvalue())
