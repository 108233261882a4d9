"""`lsdgf train` on two ranks of one core each, against one."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import table_head, table_row
from benchmarks.races import Setting
from lsdgf.ranks.cores import share_of_cores
from lsdgf.stored import locked

# With their batches. The paper's is 10, which would take longer to time and is easier to share.
RECIPES = {"paper": 4, "dinov2": 8, "tiny": 4}
FRAMES = 8
WARM_UP, SECONDS, FEWEST_STEPS = 1.0, 5.0, 2


def ranks(setting: Setting) -> None:
    """Each recipe's first stage by the wall clock, with its data, its sums and its log."""
    from lsdgf.training.prepare import prepare

    data = prepare(setting.subset(FRAMES), setting.scratch / "ranks-data").folder
    cores = [share_of_cores([os.sched_getaffinity(0)] * 2, place)[0] for place in range(2)]
    table_head("Samples a second", "Batch", "One rank", "Two ranks", "Ratio")
    for recipe, batch in RECIPES.items():
        # One run serves both, so its weights and features are made once.
        run = setting.scratch / f"ranks-{recipe}"
        two, one = (_rate(recipe, data, run, each) for each in (cores, cores[:1]))
        table_row(f"`{recipe}`", batch, f"{one:.3g}", f"{two:.3g}", f"{two / one:.2f}×")

    def apart(core: int) -> float:
        return _rate(recipe, data, setting.scratch / f"ranks-apart-{core}", [core])

    with ThreadPoolExecutor(2) as pool:
        limit = sum(pool.map(apart, cores)) / one
    print(f"\nThe machine's limit: two unrelated runs of `{recipe}` at once give {limit:.2f}×.")


def _rate(recipe: str, data: Path, run: Path, cores: Sequence[int]) -> float:
    programs, log = Path(sys.executable).parent, run / "log.jsonl"
    log.unlink(missing_ok=True)
    command: list[object] = ["taskset", "--cpu-list", ",".join(map(str, cores))]
    command += [programs / "mpirun", "-n", len(cores), programs / "lsdgf", "train", data]
    command += ["--recipe", recipe, "--out", run]
    for change in (f"batch={RECIPES[recipe]}", "iterations=1000000", "snapshot_every=1000000"):
        command += ["--set", change]
    with subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    ) as job:
        try:
            _, began = _logged(job, log, 1, 0)
            first, started = _logged(job, log, 1, began + WARM_UP)
            last, ended = _logged(job, log, first + FEWEST_STEPS, started + SECONDS)
        finally:
            job.kill()
    with locked(run, waiting=lambda: None):  # until the ranks have gone too
        return RECIPES[recipe] * (last - first) / (ended - started)


def _logged(job: subprocess.Popen[str], log: Path, steps: int, when: float) -> tuple[int, float]:
    """Wait for so many steps and for that time. Gives the steps, and when the last one ended."""
    while job.poll() is None:
        if log.exists() and time.time() >= when:
            state = log.stat()
            if (count := log.read_bytes()[: state.st_size].count(b"\n")) >= steps:
                return count, state.st_mtime
        time.sleep(0.2)
    raise SystemExit(job.communicate()[0])
