"""How far a figure depends on which rooms were scored.

Frames of one room look alike, so whole rooms are drawn, with replacement. Every row gets the same
draws, which pairs them: what a hard room costs both rows cancels in their difference.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reproduction.scoring import Metrics

DRAWS = 10_000
LEVEL = 95  # percent
FEWEST_ROOMS = 10  # The fewer there are, the more a bootstrap overstates its certainty.


@dataclass(frozen=True)
class Estimate:
    value: float
    draws: NDArray[np.float64]
    """The same figure on each resampling. Empty if there are too few rooms."""

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.draws - other.draws)

    @property
    def interval(self) -> tuple[float, float] | None:
        if not self.draws.size:
            return None
        low, high = np.percentile(self.draws, [50 - LEVEL / 2, 50 + LEVEL / 2])
        return float(low), float(high)

    @property
    def verdict(self) -> str:
        """On the claim that this difference is above 0."""
        low, high = self.interval or (0, 0)
        return "holds" if low > 0 else "reversed" if high < 0 else "undecided"


def room_counts(rooms: int) -> NDArray[np.float64]:
    """How often each draw takes each room."""
    draws = DRAWS if rooms >= FEWEST_ROOMS else 0
    return np.random.default_rng(0).multinomial(rooms, np.full(rooms, 1 / rooms), draws) * 1.0


def resampled(metrics: Metrics) -> dict[str, Estimate]:
    """Mean IoU and boundary F-score, with each draw scored as the whole split is."""
    rooms = [room for _, room in sorted(metrics["rooms"].items())]
    counts = room_counts(len(rooms))
    both, either = (counts @ [room[key] for room in rooms] for key in ("intersection", "union"))
    mean_iou = 100 * (both / either.clip(1)).sum(axis=1) / (either > 0).sum(axis=1)

    by_frame = {frame["name"]: frame["boundary_f"] for frame in metrics["per_frame"]}
    scores = [[by_frame[name] for name in room["frames"]] for room in rooms]
    boundary = (counts @ list(map(sum, scores))) / (counts @ list(map(len, scores)))
    draws = {"mean_iou": mean_iou, "boundary_f": boundary}
    return {key: Estimate(metrics[key], draws[key]) for key in draws}
