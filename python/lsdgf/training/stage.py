"""The solver loop of one stage."""

import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import caffe

from lsdgf.errors import RunError
from lsdgf.nets.definition import parameter_shapes
from lsdgf.nets.solver import solver as solver_definition
from lsdgf.progress import Progress
from lsdgf.runtime import as_prototxt
from lsdgf.training.layers import GIVEN_STORE
from lsdgf.training.recipes.shared import Recipe, Stage
from lsdgf.training.run import Log
from lsdgf.training.snapshots import Snapshots
from lsdgf.training.stopping import Stopped, deferred_signals
from lsdgf.training.store import Store

# Guessing among 255 classes costs 5.5. A net that has blown up saturates at 87 for each wrong
# pixel, or 46 after the gate, and is right on some by chance. Caffe's own check judges steps by
# their capped labels, and so sees neither the loss after the gate nor a snapshot's trial pass.
DIVERGED_LOSS = 30.0


def train_stage(
    folder: Path, store: Store, recipe: Recipe, stage: Stage, progress: Progress
) -> None:
    """Bring `stage` from its newest whole snapshot to its last iteration."""
    snapshots, log, total = Snapshots(folder, stage), Log(folder), recipe.length(stage)
    shapes = parameter_shapes(recipe, len(store.classes), stage)
    saved = snapshots.newest_whole(recipe, shapes, progress)
    if saved < total:
        if saved:
            progress.say(f"Resuming the {stage} stage at iteration {saved} of {total}.")
        log.rewind(stage, saved)
        with (
            deferred_signals() as signals,
            progress.task(f"Training {stage}", total, saved) as advance,
        ):
            solver = _Solver(snapshots, store, recipe, saved)
            for iteration in range(saved + 1, total + 1):
                record = solver.step()
                advance(f"loss {record['loss']:.3f}")
                due = bool(signals) or iteration == total or iteration % recipe.snapshot_every == 0
                log.append(record, durable=due)
                if due:
                    solver.snapshot()
                    if signals:
                        break
        if signals:
            raise Stopped(
                f"{folder}: stopped with a snapshot at iteration {solver.saved} of the {stage} "
                "stage. The same command goes on from there.",
                signals[0],
            )
    snapshots.prune(before=total)


class _Solver:
    """Caffe's solver, on the run's own files. It saves no weights that it has not tried."""

    def __init__(self, snapshots: Snapshots, store: Store, recipe: Recipe, saved: int) -> None:
        self.snapshots = snapshots
        self.stage = snapshots.stage
        self.recipe = recipe
        self.iteration = self.saved = saved
        definition = solver_definition(recipe, self.stage)
        definition.snapshot = definition.display = 0
        if saved:
            definition.ClearField("weights")
        state = snapshots.state(saved).name
        with (
            as_prototxt(definition) as file,
            chdir(snapshots.folder),
            GIVEN_STORE.set(store),
            self._reporting(),
        ):
            self.solver = getattr(caffe, f"{recipe.solver}Solver")(file)
            if saved:
                self.solver.restore(state)
        self.solver.net.reuse_memory()
        self.data = self.solver.net.layers[0]

    def step(self) -> dict[str, Any]:
        """Take one step, and return its record for the log."""
        started, waited, rate = time.perf_counter(), self.data.waited, self.solver.lr
        self.iteration += 1
        with self._reporting():
            self.solver.step(1)
            _check_loss(self.solver.smoothed_loss)
        return {
            "stage": self.stage,
            "iteration": self.iteration,
            "loss": round(self.solver.smoothed_loss, 6),
            "lr": float(f"{rate:.6g}"),
            "seconds": round(time.perf_counter() - started, 4),
            "waited": round(self.data.waited - waited, 4),
        }

    def snapshot(self) -> None:
        """A step's loss says nothing about its update, so another pass tries the weights first."""
        with self._reporting():
            _check_loss(float(self.solver.net.forward()["loss"]))
            with chdir(self.snapshots.folder):
                self.solver.snapshot()
        self.snapshots.prune(before=self.saved)  # The one before stays, as a spare.
        self.saved = self.iteration

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Word Caffe's failures: what happened, what is kept, and what to do."""
        try:
            yield
        except RuntimeError as error:
            cause = " ".join(str(error).split()).rstrip(".")
            kept = self.snapshots.state(self.saved).name if self.saved else "none in this stage"
            raise RunError(
                f"{self.snapshots.folder}: the {self.stage} stage stopped at iteration "
                f"{self.iteration}: {cause}.\nLast good snapshot: {kept}. {self._advice(cause)}"
            ) from None

    def _advice(self, cause: str) -> str:
        recipe = self.recipe
        if "diverged" in cause:
            return f"Lower {recipe.rate_key(self.stage)}, and choose another --out."
        if "out of memory" in cause:
            setting = (
                f"raise iter_size from {recipe.passes} towards {recipe.batch}, which keeps the "
                "batch but takes less of it at once,"
                if recipe.passes < recipe.batch
                else f"lower crop_size from {recipe.crop_size}"
            )
            return f"Free the GPU and repeat the command, or {setting} and choose another --out."
        return "Mend that, and repeat the command to resume."


def _check_loss(loss: float) -> None:
    if not loss < DIVERGED_LOSS:
        raise RuntimeError(f"it diverged, with a loss of {loss:.4g}")
