"""Two ranks under a real `mpirun`, against one process."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import runs

from lsdgf.cli import main
from lsdgf.cues.settings import CueSettings
from lsdgf.nets.weights import read_weights
from lsdgf.synthetic.filmed_rooms import write_filmed_rooms
from lsdgf.training.prepare import prepare
from lsdgf.training.store import Store

MPIRUN = Path(sys.executable).with_name("mpirun")
LSDGF = (sys.executable, "-m", "lsdgf")

# Adam would hide a wrong scale of the gradients, and would magnify their rounding.
SGD = ("solver=SGD", "base_lr=1e-2", "fusion_lr=1e-3", "precision=fp32")
FAMILIES = {
    # The first rank has one sample for its two passes.
    "tiny": ("widths=[4,4,8,8,128]", "crop_size=33", "dropout=0.25", "batch=3", "iter_size=3"),
    "std2p-tiny": ("crop_size=33", "views=3", "dropout=0.25", "batch=2", "pooling_lr=1e-3"),
    "dinov2-fast": (
        "blocks=[1]",
        "width=8",
        "detail_width=4",
        "focal=80",
        "crop_size=49",
        "batch=3",
    ),
}
LONG = (*SGD, "iterations=40", "snapshot_every=5")


@contextmanager
def launched(*words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    with subprocess.Popen([MPIRUN, *map(str, words)], text=True, **pipes) as job:
        try:
            yield job
        finally:
            job.kill()


def ended(job, timeout=180):
    out, err = job.communicate(timeout=timeout)
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(job.args, job.returncode, out, err)


def two_ranks(*words, status=0):
    with launched("-n", 2, *LSDGF, *words) as job:
        outcome = ended(job)
    assert outcome.returncode == status, outcome.stderr
    return outcome


def ranks_below(process):
    """The process ids of a launcher's ranks, by rank."""
    found = {}
    for child in Path(f"/proc/{process}/task/{process}/children").read_text().split():
        rank = re.search(rb"\0PMI_RANK=(\d+)", b"\0" + Path(f"/proc/{child}/environ").read_bytes())
        found |= {int(rank[1]): int(child)} if rank else ranks_below(child)
    return found


def assert_alike(run, alone):
    assert sorted(p.name for p in run.iterdir()) == sorted(p.name for p in alone.iterdir())
    ours, theirs = runs.history(run), runs.history(alone)
    assert [each[:2] for each in ours] == [each[:2] for each in theirs]
    np.testing.assert_allclose([each[2:] for each in ours], [each[2:] for each in theirs], 1e-4)
    ours, theirs = (read_weights(each / "model/weights.caffemodel") for each in (run, alone))
    assert ours.keys() == theirs.keys()
    for name in ours:
        for mine, wanted in zip(ours[name], theirs[name], strict=True):
            np.testing.assert_allclose(mine, wanted, rtol=1e-4, atol=2e-6, err_msg=name)


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filmed")
    write_filmed_rooms(folder / "rooms", 3, 3, 2, (64, 48))
    prepare(folder / "rooms", folder / "data", cues=CueSettings(region_count=20))
    return folder


@pytest.fixture(scope="module")
def long_run(data, micro, tmp_path_factory):
    run = tmp_path_factory.mktemp("long") / "run"
    assert main(runs.arguments(data, micro, run, *LONG)) == 0
    return run


@pytest.mark.parametrize("recipe", FAMILIES)
def test_two_ranks_give_the_weights_of_one(cli, rooms, tmp_path, recipe):
    changes = (*SGD, *FAMILIES[recipe], "iterations=4", "snapshot_every=3", "validation_rooms=1")
    one, two = tmp_path / "one", tmp_path / "two"
    cli(*runs.arguments(rooms / "data", recipe, one, *changes)).succeeded()
    outcome = two_ranks(*runs.arguments(rooms / "data", recipe, two, *changes))
    assert outcome.stdout.count("The model is in") == outcome.stderr.count("Validation on") == 1
    assert_alike(two, one)
    ours, theirs = (json.loads((each / "validation.json").read_text()) for each in (two, one))
    assert ours["pixel_accuracy"] == pytest.approx(theirs["pixel_accuracy"], abs=0.1)


def test_ranks_that_share_no_feature_cache_each_fill_their_own(
    train, data, micro, run, unbroken, tmp_path
):
    changes = (*SGD, f"weights={unbroken}", "frozen_blocks=3", "views=2", "iterations=2")
    train(*changes, out=tmp_path / "one").succeeded()
    command = (*LSDGF, *runs.arguments(data, micro, run, *changes))
    elsewhere = f"LSDGF_FEATURES={tmp_path / 'other'}"
    with launched("-n", 1, *command, ":", "-n", 1, "env", elsewhere, *command) as job:
        outcome = ended(job)
    assert outcome.returncode == 0, outcome.stderr
    assert_alike(run, tmp_path / "one")


def test_a_run_outlives_dead_ranks_a_signal_and_a_change_of_size(train, data, micro, run, long_run):
    command = runs.arguments(data, micro, run, *LONG)

    def break_off(after, act):
        with launched("-n", 2, *LSDGF, *command) as job:
            runs.wait_for((run / f"{after}.solverstate").exists, job)
            ranks = ranks_below(job.pid)
            act(job, ranks)
            outcome = ended(job, timeout=20)
        assert not (run / "model").exists()
        return outcome

    assert break_off("rgb_iter_5", lambda _, ranks: os.kill(ranks[1], signal.SIGKILL)).returncode
    killed = break_off("rgb_iter_40", lambda _, ranks: os.kill(ranks[0], signal.SIGKILL))
    assert killed.returncode
    assert "Resuming the rgb stage" in killed.stderr

    # A signal to one rank is enough to stop both with a snapshot.
    stopped = break_off("hha_iter_15", lambda _, ranks: os.kill(ranks[1], signal.SIGTERM))
    assert stopped.returncode == 143
    assert stopped.stderr.count("The same command") == 1
    last = runs.log(run)[-1]
    assert (run / f"{last['stage']}_iter_{last['iteration']}.solverstate").exists()

    train(*LONG).succeeded()
    assert_alike(run, long_run)


def test_a_rank_that_fails_is_named_and_two_resume_what_one_began(
    break_off, data, micro, run, long_run
):
    break_off(47, *LONG)
    command = (*LSDGF, *runs.arguments(data, micro, run, *LONG))
    with launched("-n", 1, *command, ":", "-n", 1, "env", "LSDGF_ENGINE=none", *command) as job:
        outcome = ended(job)
    assert outcome.returncode == 2
    assert outcome.stderr.count("LSDGF_ENGINE") == outcome.stderr.count("From rank 1") == 1

    assert "Resuming the hha stage" in two_ranks(*command[len(LSDGF) :]).stderr
    assert_alike(run, long_run)


def test_a_failed_rank_aborts_a_job_that_does_not_answer():
    program = """if True:
        import time
        from lsdgf import ranks
        from lsdgf.ranks import mpi
        mpi._PATIENCE = 0
        team = ranks.join()
        team.run(lambda: time.sleep(600) if team.leads else mpi.Ending(3, "It broke."))
    """
    with launched("-n", 2, sys.executable, "-c", program) as job:
        outcome = ended(job, timeout=60)
    assert outcome.returncode == 3
    assert "It broke.\n(From rank 1" in outcome.stderr


def test_more_ranks_than_samples_are_refused(data, micro, run):
    outcome = two_ranks(*runs.arguments(data, micro, run, "batch=1"), status=2)
    assert outcome.stderr.count("cannot share a batch of 1") == 1
    assert not run.exists()


def test_prepare_shares_out_frames_and_gathers_refusals(rooms, tmp_path):
    source, out = shutil.copytree(rooms / "rooms", tmp_path / "rooms"), tmp_path / "data"
    command = ("prepare", source, "--out", out, "--regions", 20)
    damaged = ("depth/train_0000.png", "depth/train_0001.png")  # one for each rank
    for name in damaged:
        os.truncate(source / name, 40)
    errors = two_ranks(*command, status=2).stderr
    assert [errors.count(name) for name in damaged] == [1, 1]
    for name in damaged:
        shutil.copy(rooms / "rooms" / name, source / name)
    assert "Computed 2 frames; 4 were up to date." in two_ranks(*command).stderr
    assert Store.open(out).manifest == Store.open(rooms / "data").manifest


def test_evaluate_gives_the_figures_of_one_process(cli, rooms, tmp_path):
    run, one, two = (tmp_path / name for name in ("run", "one", "two"))
    changes = (*FAMILIES["std2p-tiny"], "iterations=2")
    cli(*runs.arguments(rooms / "data", "std2p-tiny", run, *changes)).succeeded()
    command = ("evaluate", run, rooms / "data", "--pooling", "--out")
    alone = cli(*command, one).succeeded()
    assert two_ranks(*command, two).stdout == alone.out.replace(str(one), str(two))
    assert (two / "metrics.json").read_text() == (one / "metrics.json").read_text()


def test_a_command_for_one_process_is_refused():
    assert two_ranks("hha", "depth.png", status=2).stderr.count("Leave out mpirun") == 1


def test_without_mpi_the_extra_is_named(cli, monkeypatch):
    monkeypatch.setenv("PMI_RANK", "0")
    monkeypatch.setenv("PMI_SIZE", "2")
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    cli("info").refused("`mpi` extra")
