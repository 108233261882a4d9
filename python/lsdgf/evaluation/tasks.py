"""NYU-Depth v2's coarser tasks, each of whose classes is a union of some of the 40."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lsdgf.frames.classes import NYU40, Classes


@dataclass(frozen=True)
class Task:
    key: str
    members: dict[str, str]
    """Each class, with those of the 40 that it holds, parted by commas."""

    @property
    def title(self) -> str:
        return f"{len(self.members)} classes"

    @property
    def labels(self) -> NDArray[np.intp]:
        """This task's label for each of NYU-40's, both with 0 for unlabelled."""
        labels = np.zeros(len(NYU40) + 1, np.intp)
        for label, names in enumerate(self.members.values(), 1):
            labels[[NYU40.index(name) + 1 for name in names.split(", ")]] = label
        return labels

    def merge(self, confusion: NDArray[np.int64]) -> NDArray[np.int64]:
        """The confusion matrix that relabelling both the truth and the predictions would give."""
        belongs = np.eye(len(self.members) + 1, dtype=np.int64)[self.labels]
        return np.asarray(belongs.T @ confusion @ belongs)


# Couprie, Farabet, Najman and LeCun's classes (ICLR 2013).
NYU13 = Task(
    "nyu13",
    {
        "bed": "bed",
        "books": "books",
        "ceiling": "ceiling",
        "chair": "chair",
        "floor": "floor, floor mat",
        "furniture": "cabinet, bookshelf, counter, shelves, dresser, refrigerator, night stand, "
        "otherfurniture",
        "objects": "pillow, mirror, clothes, paper, towel, shower curtain, box, whiteboard, "
        "person, toilet, sink, lamp, bathtub, bag, otherstructure, otherprop",
        "picture": "picture",
        "sofa": "sofa",
        "table": "table, desk",
        "television": "television",
        "wall": "wall, door",
        "window": "window, blinds, curtain",
    },
)

# The data set's own. They are no unions of the 13: a floor mat is floor there, and a prop here.
NYU4 = Task(
    "nyu4",
    {
        "floor": "floor",
        "structure": "wall, door, window, counter, blinds, curtain, ceiling, shower curtain, "
        "whiteboard, otherstructure",
        "furniture": "cabinet, bed, chair, sofa, table, bookshelf, desk, shelves, dresser, "
        "refrigerator, night stand, toilet, bathtub, otherfurniture",
        "prop": "picture, pillow, mirror, floor mat, clothes, books, television, paper, towel, "
        "box, person, sink, lamp, bag, otherprop",
    },
)


def _letters(name: str) -> str:
    """Class files write `floor_mat` and `Other Prop`, and the official one `refridgerator`."""
    return re.sub(r"[\W_]", "", name.lower()).replace("refridg", "refrig")


def has_names(classes: Classes, names: tuple[str, ...]) -> bool:
    """In that order, however they are spelled."""
    return list(map(_letters, classes.names)) == list(map(_letters, names))


def tasks_of(classes: Classes) -> tuple[Task, ...]:
    return (NYU13, NYU4) if has_names(classes, NYU40) else ()
