"""Labelling prepared frames: as the net does, and pooled over regions and sequences.

Each view passes through the net once, however many ways of pooling are compared.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lsdgf.cues.arrays import Bytes, resize_nearest
from lsdgf.inference.model import Model, NetInput, helper_threads
from lsdgf.inference.pooling import Pooler, Table
from lsdgf.nets.pooling import SCORES, Pooling
from lsdgf.parallel import in_threads
from lsdgf.training.store import Store

type Way = Literal["none", "one_view", "sequence"]

WAYS: dict[Way, str] = {"none": "None", "one_view": "One view", "sequence": "Sequence"}


@dataclass(frozen=True)
class _Ready:
    """A view as the net and the pooling layers take it."""

    net_input: NetInput
    ids: NDArray[Any]
    regions: NDArray[Any]
    truth: Bytes | None


def spread(offsets: Sequence[int], pooling: Pooling) -> list[int]:
    """The other views to pool at test: evenly spaced over the time window, so never by chance."""
    near = sorted(at for at in (0, *offsets) if abs(at) <= pooling.time_window)
    places = np.linspace(0, len(near) - 1, min(pooling.views, len(near))).round().astype(int)
    picked = sorted((near[place] for place in places), key=abs)
    return sorted(picked[1:])  # The target takes the place of the one nearest to it.


class Labeller:
    """`views` and `time_window` replace the model's own, or for a model of one view the paper's."""

    def __init__(
        self, model: Model, store: Store, views: int | None = None, time_window: int | None = None
    ) -> None:
        self.model, self.store = model, store
        trained = model.card.pooling or Pooling(views=1)
        self.pooling = trained.model_copy(
            update={
                "views": views or (trained.views if trained.views > 1 else Pooling().views),
                "time_window": trained.time_window if time_window is None else time_window,
            }
        )
        self.many_views = trained.views > 1
        self._predicted: Way = "one_view" if model.card.pooling else "none"
        self._pooled_output = SCORES if model.card.pooling else "prob"
        self._pooler = Pooler(trained.spatial, trained.temporal)

    def possible_ways(self, names: Sequence[str]) -> list[Way]:
        return [way for way in WAYS if way != "sequence" or self.with_sequence(names)]

    def own_way(self, names: Sequence[str]) -> Way:
        """The way that the model was made for, as far as the data allows."""
        return "sequence" if self.many_views and self.with_sequence(names) else self._predicted

    def with_sequence(self, names: Sequence[str]) -> int:
        return sum(bool(self._others(name)) for name in names)

    def __call__(
        self, names: Sequence[str], ways: Collection[Way]
    ) -> Iterator[tuple[Bytes, dict[Way, Bytes]]]:
        """Each frame's truth, and its labels in each way. Reading runs beside the net."""

        def others(name: str) -> list[int]:
            return self._others(name) if "sequence" in ways else []

        places = ((name, offset) for name in names for offset in (0, *others(name)))
        views = in_threads(self._read, places, helper_threads())
        for name in names:
            target = next(views)
            assert target.truth is not None
            if [*ways] == [self._predicted]:
                yield target.truth, {self._predicted: self.model.label(target.net_input)}
            else:
                labels = self._in_all_ways(target, (next(views) for _ in others(name)))
                yield target.truth, {way: labels[way] for way in ways}

    def _others(self, name: str) -> list[int]:
        return spread(self.store.offsets(name), self.pooling)

    def _read(self, place: tuple[str, int]) -> _Ready:
        view = self.store.view(*place)
        net_input = self.model.prepare(view.sample)
        ids = view.ids(self.pooling.correspondence, net_input.passes[0].scaled_size)
        return _Ready(net_input, ids, view.sample.regions, view.sample.label)

    def _in_all_ways(self, target: _Ready, others: Iterator[_Ready]) -> dict[Way, Bytes]:
        model, ids = self.model, target.regions
        if self.pooling.correspondence == "pixels":
            ids = resize_nearest(target.ids, *ids.shape)
        count = int(ids.max())
        outputs: dict[Way, str] = {"none": self._pooled_output, self._predicted: "prob"}
        with model.maps(target.net_input, *outputs.values()) as maps:
            labels = {
                way: model.labels_of(each, target.net_input)
                for way, each in zip(outputs, maps, strict=True)
            }
            tables = [self._pooler.regions(maps[0][None], target.ids[None], count)]
        for view in others:
            with model.maps(view.net_input, self._pooled_output) as [scores]:
                tables.append(self._pooler.regions(scores[None], view.ids[None], count))
        if "one_view" not in labels:
            labels["one_view"] = self._painted(tables[:1], ids, labels["none"])
        alone = labels["one_view"]
        return labels | {"sequence": self._painted(tables, ids, alone) if tables[1:] else alone}

    def _painted(self, tables: list[tuple[Table, Table]], ids: NDArray[Any], plain: Bytes) -> Bytes:
        """A thin region can vanish at the net's size. It keeps its `plain` labels."""
        values, counts = map(np.concatenate, zip(*tables, strict=True))
        pooled = self._pooler.views(values, counts)
        if not np.isfinite(pooled).all():
            raise self.model.not_a_number()
        winners = (pooled.argmax(0) + 1).astype(np.uint8) * counts.any(0)
        painted = winners.take(ids - 1)
        return np.where(painted, painted, plain)
