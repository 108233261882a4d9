"""The solver loop of one stage."""

import time
import weakref
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import caffe
from caffe.proto import caffe_pb2
from google.protobuf import text_format

from lsdgf import ranks
from lsdgf.errors import RunError, Stopped
from lsdgf.nets.definition import parameter_shapes
from lsdgf.nets.solver import solver as solver_definition
from lsdgf.progress import Progress
from lsdgf.ranks.gradients import Summer
from lsdgf.runtime import as_prototxt
from lsdgf.signals import deferred_signals
from lsdgf.training.layers import GIVEN_STORE
from lsdgf.training.portion import Portion
from lsdgf.training.recipes.shared import Recipe, Stage
from lsdgf.training.run import Log
from lsdgf.training.snapshots import Snapshots
from lsdgf.training.store import Store

# Guessing among 255 classes costs 5.5. A net that has blown up saturates at 87 for each wrong
# pixel, or 46 after the gate, and is right on some by chance. Caffe's own check judges steps by
# their capped labels, and so sees neither the loss after the gate nor a snapshot's trial pass.
DIVERGED_LOSS = 30.0


def train_stage(
    folder: Path, store: Store, recipe: Recipe, stage: Stage, add_up: Summer, progress: Progress
) -> None:
    """Bring `stage` from its newest whole snapshot to its last iteration."""
    snapshots, log, total = Snapshots(folder, stage), Log(folder), recipe.length(stage)
    shapes = parameter_shapes(recipe, len(store.classes), stage)
    team = ranks.current()
    saved = team.lead(lambda: snapshots.newest_whole(recipe, shapes, progress))
    if saved < total:
        if saved:
            progress.say(f"Resuming the {stage} stage at iteration {saved} of {total}.")
        team.lead(lambda: log.rewind(stage, saved))
        with (
            deferred_signals() as received,
            progress.task(f"Training {stage}", total, saved) as advance,
        ):

            def any_signals() -> list[int]:
                """One rank's request stops them all, after the same step."""
                return [number for each in team.gather(received[:1]) for number in each]

            solver = _Solver(snapshots, store, recipe, saved, add_up)
            for iteration in range(saved + 1, total + 1):
                record = solver.step()
                advance(f"loss {record['loss']:.3f}")
                signals = any_signals()
                due = bool(signals) or iteration == total or iteration % recipe.snapshot_every == 0
                if team.leads:
                    log.append(record, durable=due)
                if due:
                    solver.snapshot()
                    if signals:
                        break
        if signals := any_signals():
            raise Stopped(
                f"{folder}: stopped with a snapshot at iteration {solver.saved} of the {stage} "
                "stage. The same command goes on from there.",
                signals[0],
            )
    team.lead(lambda: snapshots.prune(before=total))


class _Solver:
    """Caffe's solver, on the run's own files. It saves no weights that it has not tried."""

    def __init__(
        self, snapshots: Snapshots, store: Store, recipe: Recipe, saved: int, add_up: Summer
    ) -> None:
        self.team = ranks.current()
        self.add_up = add_up
        self.snapshots = snapshots
        self.stage = snapshots.stage
        self.recipe = recipe
        self.iteration = self.saved = saved
        definition = solver_definition(recipe, self.stage)
        definition.snapshot = definition.display = 0
        definition.iter_size = Portion.of(recipe.batch, recipe.passes, self.team).passes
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
        self.learnt = _learnt_blobs(self.solver.net, snapshots.folder / definition.net)
        self.loss = 0.0
        # Caffe never frees a callback, which therefore must not keep the net alive.
        this = weakref.proxy(self)
        self.solver.add_callback(lambda: None, lambda: this._join_ranks())

    def step(self) -> dict[str, Any]:
        """Take one step, and return its record for the log."""
        started, waited, rate = time.perf_counter(), self.data.waited, self.solver.lr
        self.iteration += 1
        with self._reporting():
            self.solver.step(1)
            _check_loss(self.loss)
        return {
            "stage": self.stage,
            "iteration": self.iteration,
            "loss": round(self.loss, 6),
            "lr": float(f"{rate:.6g}"),
            "seconds": round(time.perf_counter() - started, 4),
            "waited": round(self.data.waited - waited, 4),
        }

    def snapshot(self) -> None:
        """A step's loss says nothing about its update, so another pass tries the weights first."""
        with self._reporting():
            _check_loss(sum(self.team.gather(float(self.solver.net.forward()["loss"]))))
        self.team.lead(self._save)
        self.saved = self.iteration

    def _join_ranks(self) -> None:
        """Before the update: each rank has its samples' terms of the loss and of the gradient."""
        self.loss = sum(self.team.gather(self.solver.smoothed_loss))
        self.add_up(self.learnt)

    def _save(self) -> None:
        with self._reporting(), chdir(self.snapshots.folder):
            self.solver.snapshot()
        self.snapshots.prune(before=self.saved)  # The one before stays, as a spare.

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


def _learnt_blobs(net: Any, prototxt: Path) -> list[Any]:
    """The parameters that are not frozen. Our nets share none between layers."""
    definition = text_format.Parse(prototxt.read_text("utf-8"), caffe_pb2.NetParameter())
    frozen = {
        (layer.name, index)
        for layer in definition.layer
        for index, options in enumerate(layer.param)
        if not options.lr_mult
    }
    return [
        blob
        for name, blobs in net.params.items()
        for index, blob in enumerate(blobs)
        if (name, index) not in frozen
    ]


def _check_loss(loss: float) -> None:
    if not loss < DIVERGED_LOSS:
        raise RuntimeError(f"it diverged, with a loss of {loss:.4g}")
