"""Summing a net's gradients over the ranks, in the memory where they lie."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from lsdgf.ranks.nccl import Communicator
from lsdgf.ranks.team import Team

type Summer = Callable[[Sequence[Any]], None]
"""Replaces each blob's `diff` by its sum over the ranks. It must directly follow a `gather`."""


@contextmanager
def summing(team: Team, gpu: bool) -> Iterator[Summer]:
    if team.size == 1:
        yield lambda blobs: None
    elif gpu:
        communicator = Communicator(team)
        yield communicator.add_up
        # Not after a failure: it would wait for ranks that know nothing of that.
        team.gather(None)
        communicator.close()
    else:
        yield lambda blobs: team.add_up([blob.diff for blob in blobs])
