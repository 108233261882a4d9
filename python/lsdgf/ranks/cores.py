"""Sharing a machine's cores among its ranks."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_CPUS = Path("/sys/devices/system/cpu")


def take_cores(masks: Sequence[set[int]], place: int) -> None:
    """Narrow this process's affinity mask, by which every library sizes its thread pool."""
    cores = share_of_cores(masks, place)
    os.sched_setaffinity(0, cores)
    # The engine keeps within a container's quota, but does not know that it is shared.
    with suppress(OSError, ValueError):  # no quota
        quota, period = map(int, _QUOTA.read_text().split())
        threads = min(len(cores), max(1, math.ceil(quota / period) // len(masks)))
        os.environ.setdefault("OMP_NUM_THREADS", str(threads))


def share_of_cores(masks: Sequence[set[int]], place: int) -> list[int]:
    """Ranks with equal masks divide them. So a rank that the launcher bound keeps its cores."""
    rivals, before = masks.count(masks[place]), masks[:place].count(masks[place])
    cores = sorted(masks[place], key=_position)
    start, stop = (len(cores) * index // rivals for index in (before, before + 1))
    return cores[start : max(stop, start + 1)]


def _position(cpu: int) -> tuple[int, ...]:
    """Sorts a core's hardware threads, and a socket's cores, next to each other."""
    folder = _CPUS / f"cpu{cpu}" / "topology"
    with suppress(OSError):  # Sandboxes hide the topology.
        return *(
            int((folder / f"{part}_id").read_text()) for part in ("physical_package", "core")
        ), cpu
    return (cpu,)
