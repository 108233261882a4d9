"""Racing contestants against each other, each in a process of its own.

That keeps their thread pools and peak memory apart. They take turns, round by round, so that a
machine whose speed drifts treats them alike.
"""

import multiprocessing
import os
import re
import statistics
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

PAUSE = 0.02  # seconds, in which the last contestant's threads stop spinning
BRIEF = 0.1  # A job this short runs twice a turn: the first wakes the threads and fills the caches.
SECONDS, MOST_ROUNDS = 8, 30  # A quick race gets more rounds, until either is reached.


@dataclass(frozen=True)
class Job:
    """`run` is timed, unless it returns its own time. `result` is compared between contestants."""

    run: Callable[[], float | None]
    result: Callable[[], NDArray[np.floating]]
    note: Callable[[], str] = str


@dataclass(frozen=True)
class Contestant:
    make: Callable[[], Job]
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    seconds: float
    peak_megabytes: float
    result: NDArray[np.floating]
    note: str


def peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def time_each(repeats: int, work: Callable[[], object]) -> Callable[[], float]:
    """A job's `run`, for `work` that does the same thing so many times."""

    def run() -> float:
        started = time.perf_counter()
        work()
        return (time.perf_counter() - started) / repeats

    return run


def _timed(job: Job) -> float:
    started = time.perf_counter()
    return job.run() or time.perf_counter() - started


def _serve(contestant: Contestant, pipe: Any) -> None:
    job = contestant.make()
    while pipe.recv():
        seconds = _timed(job)
        pipe.send(_timed(job) if seconds < BRIEF else seconds)
    pipe.send((peak_megabytes(), job.result(), job.note()))


def _enough(times: list[list[float]], rounds: int, seconds: float) -> bool:
    timed = len(times[0]) - 1
    spent = sum(sum(each[1:]) for each in times)
    return timed >= rounds and (spent >= seconds or timed >= MOST_ROUNDS)


def race(
    contestants: Mapping[str, Contestant], rounds: int, seconds: float = SECONDS
) -> dict[str, Outcome]:
    """Each one's median time over at least `rounds`, after a round to warm up and compile."""
    context = multiprocessing.get_context("spawn")
    pipes = {}
    with ExitStack() as stack:
        for name, contestant in contestants.items():
            pipes[name], theirs = context.Pipe()
            process = context.Process(target=_serve, args=(contestant, theirs))
            usual = os.environ.copy()
            os.environ.update(contestant.environment)
            process.start()
            stack.callback(process.kill)
            stack.callback(process.join, 10)
            stack.callback(pipes[name].close)
            os.environ.clear()
            os.environ.update(usual)
            theirs.close()
        times: dict[str, list[float]] = {name: [] for name in pipes}
        while not _enough(list(times.values()), rounds, seconds):
            for name, pipe in pipes.items():
                time.sleep(PAUSE)
                pipe.send(True)
                times[name].append(pipe.recv())
        for pipe in pipes.values():
            pipe.send(False)
        return {
            name: Outcome(statistics.median(times[name][1:]), *pipe.recv())
            for name, pipe in pipes.items()
        }


def milliseconds(seconds: float) -> str:
    return f"{float(f'{seconds * 1000:.4g}'):g} ms"


def table_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table_head(*titles: str) -> None:
    table_row(*titles)
    table_row(*["---"] * len(titles))
