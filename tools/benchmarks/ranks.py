"""`lsdgf train` on two ranks of one core each, against one.

The jobs take turns and are frozen in between, so a machine whose speed drifts treats them alike.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from benchmarks.harness import table_head, table_row
from benchmarks.races import Setting
from lsdgf.ranks.cores import share_of_cores

# With their batches. The paper's is 10, which would take longer to time and is easier to share.
RECIPES = {"paper": 4, "dinov2": 8, "tiny": 4}
FRAMES = 8
TURN, SECONDS, FEWEST_STEPS = 1.0, 20.0, 2


def ranks(setting: Setting) -> None:
    """Each recipe's first stage by the wall clock, with its data, its sums and its log."""
    from lsdgf.training.prepare import prepare

    data = prepare(setting.subset(FRAMES), setting.scratch / "ranks-data").folder
    cores = [share_of_cores([os.sched_getaffinity(0)] * 2, place)[0] for place in range(2)]
    table_head("Samples a second", "Batch", "One rank", "Two ranks", "Ratio", "Unrelated runs")
    for recipe, batch in RECIPES.items():
        one, two, unrelated = _race(recipe, data, cores)
        ratios = (f"{rate / one:.2f}×" for rate in (two, unrelated))
        table_row(f"`{recipe}`", batch, f"{one:.3g}", f"{two:.3g}", *ratios)


def _race(recipe: str, data: Path, cores: list[int]) -> tuple[float, float, float]:
    """Samples a second of one rank, of two, and of two unrelated runs at once."""
    with ExitStack() as stack:
        jobs = [
            stack.enter_context(closing(_Job(recipe, data, f"ranks-{recipe}-{number}", share)))
            for number, share in enumerate((cores[:1], cores, cores[:1], cores[1:]))
        ]
        one, two, *unrelated = jobs
        while not all(job.is_timed for job in jobs):
            for turn in ([one], [two], unrelated):
                for job in turn:
                    job.thaw()
                time.sleep(TURN)
                for job in turn:
                    job.freeze()
    return one.rate, two.rate, sum(job.rate for job in unrelated)


class _Job:
    """A training run with a clock of its own, which stands still while it is frozen."""

    def __init__(self, recipe: str, data: Path, name: str, cores: Sequence[int]) -> None:
        programs, run = Path(sys.executable).parent, data.with_name(name)
        self.batch, self.log = RECIPES[recipe], run / "log.jsonl"
        command: list[object] = ["taskset", "--cpu-list", ",".join(map(str, cores))]
        command += [programs / "mpirun", "-n", len(cores), programs / "lsdgf", "train", data]
        command += ["--recipe", recipe, "--out", run]
        for change in (f"batch={self.batch}", "iterations=1000000", "snapshot_every=1000000"):
            command += ["--set", change]
        features = str(data.with_name("ranks-features"))
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": "1", "LSDGF_FEATURES": features},
        )
        self.clock, self.thawed = 0.0, time.time()
        self.ends: dict[int, float] = {}
        """When each turn's last step ended. The steps up to the first of them are the warm-up."""
        self.freeze()

    def thaw(self) -> None:
        self._signal(signal.SIGCONT)
        self.thawed = time.time()

    def freeze(self) -> None:
        if self.process.poll() is not None:
            raise SystemExit(self.process.communicate()[0])
        self._signal(signal.SIGSTOP)
        turn = time.time() - self.thawed
        if self.log.exists() and (steps := self.log.read_bytes().count(b"\n")):
            self.ends.setdefault(steps, self.clock + self.log.stat().st_mtime - self.thawed)
        self.clock += turn

    def close(self) -> None:
        with self.process:
            self._signal(signal.SIGKILL)

    @property
    def is_timed(self) -> bool:
        steps, seconds = self._span()
        return steps >= FEWEST_STEPS and seconds >= SECONDS

    @property
    def rate(self) -> float:
        steps, seconds = self._span()
        return self.batch * steps / seconds

    def _span(self) -> tuple[int, float]:
        if not self.ends:
            return 0, 0
        first, last = min(self.ends), max(self.ends)
        return last - first, self.ends[last] - self.ends[first]

    def _signal(self, number: int) -> None:
        # Not by process group, since the launcher gives each rank its own.
        for process in list(_family(self.process.pid)):
            with suppress(ProcessLookupError):
                os.kill(process, number)


def _family(process: int) -> Iterator[int]:
    yield process
    with suppress(FileNotFoundError, ProcessLookupError):  # It has ended.
        for child in Path(f"/proc/{process}/task/{process}/children").read_text().split():
            yield from _family(int(child))
