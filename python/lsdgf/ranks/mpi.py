"""A team of MPI processes. Importing this module starts MPI.

A rank whose command has ended, well or badly, says so in place of its next `gather`. The others
then unwind too, so all leave MPI in order, with one status and one message. A rank that dies says
nothing, and the launcher ends the job.
"""

import math
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from mpi4py import MPI

from lsdgf.ranks.cores import take_cores
from lsdgf.ranks.team import Ending, Team
from lsdgf.signals import deferred_signals

_PATIENCE = 10.0  # seconds that a failed rank waits for the others, before it aborts the job
_AWAKE, _LONGEST_NAP = 0.05, 0.02  # seconds
# In floats. Shorter arrays go together, and longer ones in pieces that stay in the cache.
_SHORT, _PIECE = 1 << 15, 1 << 18


class _OthersLeft(Exception):
    """Another rank's command has ended, so this one's cannot go on."""


class MpiTeam(Team):
    def __init__(self) -> None:
        self._world = MPI.COMM_WORLD
        self.rank, self.size = self._world.rank, self._world.size
        machine = self._world.Split_type(MPI.COMM_TYPE_SHARED, self.rank)
        self.place, self.on_machine = machine.rank, machine.size
        take_cores(machine.allgather(os.sched_getaffinity(0)), self.place)
        machine.Free()

    def run(self, command: Callable[[], Ending]) -> Ending:
        with ExitStack() as stack:
            if not self.leads:
                nowhere = stack.enter_context(Path(os.devnull).open("w", errors="replace"))
                stack.enter_context(redirect_stdout(nowhere))
                stack.enter_context(redirect_stderr(nowhere))
            try:
                ending = command()
            except _OthersLeft:
                ending = Ending()
            except KeyboardInterrupt:
                ending = Ending(128 + signal.SIGINT)
            except BaseException:
                ending = Ending(1, traceback.format_exc().rstrip())
        ending = self._leave(ending)
        return ending if self.leads else Ending(ending.status)

    def gather[T](self, value: T) -> list[T]:
        with deferred_signals() as signals:  # An interruption would leave half a meeting behind.
            values = self._meet(value)
        for number in signals:
            signal.raise_signal(number)
        if any(isinstance(each, Ending) for each in values):
            raise _OthersLeft
        return values

    def add_up(self, arrays: Sequence[Any]) -> None:
        import numpy as np  # Not above, since it counts the cores as it loads.

        flat = [array.reshape(-1, copy=False) for array in arrays]
        if short := [array for array in flat if array.size < _SHORT]:
            together = np.concatenate(short)
            self._world.Allreduce(MPI.IN_PLACE, together)
            start = 0
            for array in short:
                array[:] = together[start : start + array.size]
                start += array.size
        for array in flat:
            if array.size >= _SHORT:
                for start in range(0, array.size, _PIECE):
                    self._world.Allreduce(MPI.IN_PLACE, array[start : start + _PIECE])

    def _meet(self, value: Any, deadline: float = math.inf) -> list[Any]:
        """MPI's own waiting keeps the core from other threads, and this does not.

        A core that has slept is slow to wake, so only long waits nap. That adds a fiftieth.
        """
        started, everyone = time.monotonic(), self._world.Ibarrier()
        while not everyone.Test():
            if (now := time.monotonic()) > deadline:
                raise TimeoutError
            if now - started < _AWAKE:
                os.sched_yield()
            else:
                time.sleep(min((now - started) / 50, _LONGEST_NAP))
        return self._world.allgather(value)

    def _leave(self, ours: Ending) -> Ending:
        """The ending of the first rank that failed, once all have ended."""
        signed = f"{ours.message}\n(From rank {self.rank}, on {MPI.Get_processor_name()}.)"
        if not self.leads and ours.message:
            ours = Ending(ours.status, signed)
        # Ranks give up one after another, so that a failure that several share is told once.
        patience = _PATIENCE + self.rank / self.size if ours.status else math.inf
        deadline = time.monotonic() + patience
        endings: list[Any] = [None]
        try:
            with deferred_signals():
                while not all(isinstance(each, Ending) for each in endings):
                    endings = self._meet(ours, deadline)
        except TimeoutError, MPI.Exception:
            print(ours.message, file=sys.stderr, flush=True)
            self._world.Abort(ours.status or 1)
            os._exit(ours.status or 1)  # MPICH's may return before the launcher has acted.
        return next((each for each in endings if each.status), Ending())
