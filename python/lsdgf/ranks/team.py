"""How ranks share work. All of it rests on `gather`."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, cast

from lsdgf.errors import InputError

_SECONDS_BETWEEN_MEETINGS = 1.0


class Ending(NamedTuple):
    """A command's exit status, and its last words for stderr."""

    status: int = 0
    message: str = ""


class Team:
    """As it stands, one process alone. Every rank must call the same methods in the same order."""

    rank = 0
    size = 1
    place = 0
    """This rank's number among those of its machine."""
    on_machine = 1
    """How many ranks that machine has."""

    @property
    def leads(self) -> bool:
        """The first rank alone prints, and writes whatever belongs to the whole job."""
        return self.rank == 0

    def run(self, command: Callable[[], Ending]) -> Ending:
        """Run `command` on every rank. All get one status, and only the leader gets the message."""
        return command()

    def gather[T](self, value: T) -> list[T]:
        """Every rank's `value`, in their order."""
        return [value]

    def add_up(self, arrays: Sequence[Any]) -> None:
        """Replace contiguous NumPy arrays by their sums over the ranks.

        It cannot notice a rank that has failed, so it must directly follow a `gather`.
        """

    def lead[T](self, work: Callable[[], T]) -> T:
        """The leader does `work`. The others wait, and get its result."""
        return cast(T, self.gather(work() if self.leads else None)[0])

    @contextmanager
    def led[T](self, context: AbstractContextManager[T]) -> Iterator[T]:
        """The leader alone enters and leaves `context`. The others wait until it has entered."""
        with ExitStack() as stack:
            yield self.lead(lambda: stack.enter_context(context))

    def leader_first[T](self, work: Callable[[], T]) -> T:
        """All do `work`, but the others only once the leader has."""
        if not self.leads:
            self.gather(None)
        result = work()
        if self.leads:
            self.gather(None)
        return result

    def mine[T](self, items: Sequence[T]) -> Sequence[T]:
        """This rank's part of `items`."""
        return items[self.rank :: self.size]

    def merged[T](self, results: Iterable[T], total: int) -> Iterator[T]:
        """From the `results` for `mine` of `total` items to those for all items, in order."""
        results = iter(results)
        # Meeting after every item would hold each rank to the slowest item of the round.
        seconds = _SECONDS_BETWEEN_MEETINGS if self.size > 1 else 0
        queues: list[deque[T]] = [deque() for _ in range(self.size)]
        for index in range(total):
            while not queues[index % self.size]:
                arrived = self.gather(_take_for(seconds, results))
                assert any(arrived), "too few results"
                for queue, part in zip(queues, arrived, strict=True):
                    queue.extend(part)
            yield queues[index % self.size].popleft()

    def check_same(self, value: object, what: str) -> None:
        first, *others = self.gather(value)
        for rank, other in enumerate(others, 1):
            if other != first:
                raise InputError(f"Ranks 0 and {rank} differ in {what}. Give all ranks the same.")

    def check_shared(self, folder: Path) -> None:
        """Refuse a folder that the leader has made and another machine does not have."""
        if False in (seen := self.gather(folder.is_dir())):
            raise InputError(
                f"{folder}: rank {seen.index(False)} cannot see it. Choose an --out on a file "
                "system that all the machines share."
            )


def _take_for[T](seconds: float, items: Iterator[T]) -> list[T]:
    """At least one item, if any is left."""
    taken, deadline = [], time.monotonic() + seconds
    for item in items:
        taken.append(item)
        if time.monotonic() >= deadline:
            break
    return taken
