"""The frames around each target, held only for as long as a target needs them."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Due[V, T]:
    """A target whose window is complete. It is `views[index]`."""

    target: T
    views: list[V]
    index: int


class Window[V, T]:
    """Takes views in order. A window is counted in places, so a dropped frame does not shift it."""

    def __init__(self, behind: int, ahead: int) -> None:
        self._behind, self._ahead = behind, ahead
        self._views: deque[tuple[int, V]] = deque()
        self._waiting: deque[tuple[int, T]] = deque()

    def add(self, place: int, view: V, target: T | None) -> list[Due[V, T]]:
        """Take the frame at `place`, with a `target` if it is to be labelled."""
        self._views.append((place, view))
        if target is not None:
            self._waiting.append((place, target))
        due = []
        while self._waiting and self._waiting[0][0] + self._ahead <= place:
            due.append(self._next())
        oldest = self._waiting[0][0] if self._waiting else place
        while self._views[0][0] < oldest - self._behind:
            self._views.popleft()
        return due

    def finish(self) -> Iterator[Due[V, T]]:
        """The targets that are left when the sequence ends."""
        while self._waiting:
            yield self._next()

    def _next(self) -> Due[V, T]:
        middle, target = self._waiting.popleft()
        before = [view for place, view in self._views if -self._behind <= place - middle < 0]
        rest = [view for place, view in self._views if 0 <= place - middle <= self._ahead]
        return Due(target, before + rest, len(before))
