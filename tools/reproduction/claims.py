"""The three claims that LSD-GF's §4.3 draws from its Table 3, each as differences between rows."""

from collections import Counter

from lsdgf.evaluation.metrics import SHORT_TITLES
from reproduction.bootstrap import DRAWS, FEWEST_ROOMS, LEVEL, Estimate
from reproduction.tables import ABSENT, NOT_RUN, Grid

_PAIRS = ("ba", "dc", "ie", "jf", "kg", "lh")
CLAIMS = (
    ("Locality-sensitive beats plain", "mean_iou", _PAIRS),
    ("Locality-sensitive beats plain at boundaries", "boundary_f", _PAIRS),
    ("Gated beats sum", "mean_iou", ("he", "li")),
    ("Together they are best", "mean_iou", tuple(f"l{other}" for other in "abcdefghijk")),
)
"""A title, the figure that decides it, and pairs of rows of which the first should be ahead."""

INTERVAL = f"{LEVEL}% interval"


def interval(estimate: Estimate | None, style: str) -> str:
    ends = estimate.interval if estimate else None
    return " to ".join(format(end, style) for end in ends) if ends else ABSENT


def claim_grids(
    estimates: dict[str, dict[str, Estimate]], paper: dict[str, dict[str, float]]
) -> list[Grid]:
    """Both arguments go by row and figure. A claim holds only if each of its differences does."""
    overview, grids = [["Claim", "Verdict", "Its differences"]], []
    for title, key, pairs in CLAIMS:
        lines = [[SHORT_TITLES[key], "Paper", "Ours", INTERVAL, "Verdict"]]
        for ahead, behind in map(tuple, pairs):
            theirs = f"{paper[ahead][key] - paper[behind][key]:+.1f}" if key in paper[ahead] else ""
            ours = [NOT_RUN, ABSENT, NOT_RUN]
            if ahead in estimates and behind in estimates:
                gain = estimates[ahead][key] - estimates[behind][key]
                ours = [f"{gain.value:+.2f}", interval(gain, "+.2f"), gain.verdict]
            lines.append([f"{ahead} − {behind}", theirs or ABSENT, *ours])
        verdicts = Counter(line[-1] for line in lines[1:])
        worst = next(one for one in ("reversed", NOT_RUN, "undecided", "holds") if one in verdicts)
        overview.append([title, worst, ", ".join(f"{one}: {n}" for one, n in verdicts.items())])
        grids.append(Grid(title, _columns(lines)))
    note = (
        f"Intervals are from {DRAWS:,} paired resamplings of the rooms, and need {FEWEST_ROOMS} "
        "rooms or more. They cover the choice of rooms, and not the luck of a training run. A "
        "difference holds if its interval lies above 0, and is reversed if that lies below. A "
        "claim holds if all its differences do."
    )
    return [Grid("The paper's claims", _columns(overview), note), *grids]


def _columns(lines: list[list[str]]) -> list[list[str]]:
    return [list(column) for column in zip(*lines, strict=True)]
