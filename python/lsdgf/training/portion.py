"""Which samples of a batch each rank takes, and in which of its passes."""

import math
from dataclasses import dataclass
from typing import Self

from lsdgf.errors import InputError
from lsdgf.ranks.team import Team


@dataclass(frozen=True)
class Portion:
    slots: range
    """Places in the whole batch."""
    passes: int
    """Equal on all ranks, since each one's solver divides the same sum of gradients by it."""

    @classmethod
    def of(cls, batch: int, iter_size: int, team: Team) -> Self:
        """No pass gets larger than it is for one process, so none needs more memory."""
        if team.size > batch:
            raise InputError(
                f"{team.size} ranks cannot share a batch of {batch}. Start at most {batch}, or "
                f"begin a run with --set batch={team.size}."
            )
        largest = math.ceil(batch / team.size)
        start, stop = (batch * rank // team.size for rank in (team.rank, team.rank + 1))
        return cls(range(start, stop), math.ceil(largest * iter_size / batch))

    def in_pass(self, part: int) -> slice:
        """Of this rank's samples. It is empty if they have run out; never in the first pass."""
        start, stop = (math.ceil(len(self.slots) * at / self.passes) for at in (part, part + 1))
        return slice(start, stop)
