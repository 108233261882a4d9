"""The races on a GPU, which the bundle runs. This and all that it imports works on Python 3.12."""

import argparse
import multiprocessing
import os
import pickle
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Contestant, Job, milliseconds, race, table_head, table_row
from benchmarks.workloads import GpuRace, NetWork

SECONDS = 2
# How far apart the two sides' results may be, as a share of the largest value.
TOLERANCE = {"fp32": 1e-3, "tf32": 3e-2, "bf16": 0.2}
# With dropout, the two sides draw different masks.
LOSS_TOLERANCE = 0.2


def _job(work: NetWork, device: str, way: dict[str, Any] | None) -> Job:
    """Runs in the contestant's process, so that neither side loads the other's library."""
    side = import_module("benchmarks.peer" if way else "benchmarks.native")
    make = side.fixed_step if work.solver else side.fixed_pass
    job: Job = make(work, side.Way(**way, device=device) if way else device)
    return job


def _compile(work: NetWork, device: str, way: dict[str, Any]) -> None:
    _job(work, device, way | {"tuned": False}).run()


def compile_ahead(races: list[GpuRace], device: str) -> None:
    """Fill torch.compile's cache on all cores at once, which saves most of the races' time."""
    jobs = [(r.work, device, way) for r in races for way in r.ways.values() if way["compiled"]]
    with multiprocessing.get_context("spawn").Pool(maxtasksperchild=1) as pool:
        pool.starmap(_compile, jobs, chunksize=1)


def run_heat(races: list[GpuRace], device: str, libraries: str, rounds: int) -> None:
    """Several rows in one race, so that their processes start side by side."""
    contestants = {}
    for each in races:
        ours = partial(_job, each.work, device, None)
        contestants[each.title] = Contestant(ours, {"LD_LIBRARY_PATH": libraries})
        for name, way in each.ways.items():
            contestants[each.title + name] = Contestant(partial(_job, each.work, device, way))
    outcomes = race(contestants, rounds, SECONDS)
    for each in races:
        mine = outcomes[each.title]
        peers = {name: outcomes[each.title + name] for name in each.ways}
        if not peers:
            table_row(each.title, milliseconds(mine.seconds), *[""] * 4)
            continue
        errors = [np.abs(peer.result - mine.result).max() for peer in peers.values()]
        share = max(errors) / np.abs(mine.result).max()
        best = min(peers, key=lambda name: peers[name].seconds)
        others = [f"{n} {o.seconds / mine.seconds:.1f}×" for n, o in peers.items() if n != best]
        table_row(
            each.title,
            milliseconds(mine.seconds),
            f"{milliseconds(peers[best].seconds)}, {best}",
            f"{peers[best].seconds / mine.seconds:.2f}×",
            f"{share:.0e}",
            "; ".join(others),
        )
        if not share < (LOSS_TOLERANCE if each.work.solver else TOLERANCE[each.work.precision]):
            raise SystemExit(f"{each.title}: the results differ by {share:.2g} of the largest.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path, help="the unpacked bundle")
    parser.add_argument("--only", default="", help="the rows whose titles hold this")
    parser.add_argument("--peer", choices=["all", "eager", "none"], default="all")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--rounds", type=int, default=5, help="the fewest timed rounds of a race")
    parser.add_argument("--compile-only", action="store_true", help="fill torch.compile's cache")
    given = parser.parse_args()

    races = pickle.loads((given.bundle / "work" / "races.pickle").read_bytes())
    races = [each for each in races if given.only in each.title]
    wanted = {"all": (False, True), "eager": (False,), "none": ()}[given.peer]
    for each in races:
        each.ways = {name: way for name, way in each.ways.items() if way["compiled"] in wanted}
    if given.compile_only:
        compile_ahead(races, given.device)
        return
    libraries = f"{given.bundle.absolute() / 'lib'}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    table_head("Work", "lsdgf", "PyTorch", "Ratio", "Results differ", "Other ways")
    for heat in dict.fromkeys(each.heat for each in races):
        run_heat([r for r in races if r.heat == heat], given.device, libraries, given.rounds)


if __name__ == "__main__":
    main()
