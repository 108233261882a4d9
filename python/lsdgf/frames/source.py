"""What `prepare` asks of a labelled data set, be it a user's folder or the official files."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from lsdgf.frames.classes import Classes
from lsdgf.frames.frame import Frame
from lsdgf.frames.options import DepthOptions

type Split = Literal["train", "test"]

SPLITS: tuple[Split, ...] = ("train", "test")


@dataclass(frozen=True)
class Conventions:
    """What the numbers in a data set's files mean."""

    classes: Classes
    options: DepthOptions
    first_label: int = 1


@dataclass(frozen=True)
class Original:
    """A frame as its source keeps it. The checksum tells whether it has to be read again."""

    name: object
    checksum: bytes
    options: DepthOptions
    read: Callable[[], Frame]


class Source(Protocol):
    """Any number of threads may read its frames."""

    @property
    def splits(self) -> Mapping[str, Split]: ...

    @property
    def scenes(self) -> Mapping[str, str]: ...

    @property
    def sequences(self) -> Collection[str]:
        """The frames that were filmed with others."""

    @property
    def pixels(self) -> int:
        """Of a typical frame."""

    @property
    def memory(self) -> int | None:
        """The most bytes that the frames at work may take, where that is fixed."""

    def conventions(
        self, classes: Classes | None, options: DepthOptions, labels_from: int | None
    ) -> Conventions:
        """What the user said, checked, with the data set's own defaults for the rest."""

    def frame(self, name: str, conventions: Conventions) -> Original: ...

    def views(self, name: str, step: int, reach: int, options: DepthOptions) -> dict[int, Original]:
        """The other frames in the sequence of `name`, keyed as by `places_around`."""

    def remarks(self) -> list[str]:
        """What was left out, for the end of a run."""


def places_around(middle: int, count: int, step: int, reach: int) -> dict[int, int]:
    """Every `step`-th of `count` indices, up to `reach` on each side of `middle`, by its offset."""
    places = range(max(-reach, -(middle // step)), min(reach, (count - 1 - middle) // step) + 1)
    return {place: middle + place * step for place in places if place}
