"""The processes that `mpirun` starts for one command. docs/parallel.md describes their use.

Only the `lsdgf` command joins them. Without a launcher, and under the Python API, the team is this
process alone, and MPI is not loaded.
"""

import os

from lsdgf.errors import InputError
from lsdgf.ranks.team import Team

# MPICH, Intel MPI and Slurm's PMI-2 set the first pair, and Open MPI the second.
_LAUNCHERS = (("PMI_RANK", "PMI_SIZE"), ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"))

_team = Team()


def current() -> Team:
    return _team


def launched_as() -> tuple[int, int]:
    """This process's rank and the number of ranks, as the launcher gives them."""
    for names in _LAUNCHERS:
        rank, size = (os.environ.get(name, "") for name in names)
        if rank.isdecimal() and size.isdecimal():
            return int(rank), int(size)
    return 0, 1


def join() -> Team:
    """Meet the other ranks, if there are any. Call it before any library counts the cores."""
    global _team
    _, size = launched_as()
    if size == _team.size:
        return _team
    try:
        from lsdgf.ranks.mpi import MpiTeam
    except ImportError, RuntimeError:  # The second is mpi4py's, when it finds no MPI library.
        raise InputError(
            f"This is one of {size} processes, which need MPI to share their work. Install "
            "lsdgf's `mpi` extra, or leave out mpirun."
        ) from None
    team = MpiTeam()
    if team.size != size:
        raise InputError(
            f"The launcher started {size} processes, but it belongs to another MPI than the one "
            "that mpi4py loaded. Use the mpirun that lies beside the lsdgf command."
        )
    _team = team
    return team
