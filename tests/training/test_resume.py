"""However a run ends, the same command finishes it with the weights of an unbroken one."""

import os
import random
import resource
import shutil
import signal
import time

import pytest
import runs

from lsdgf.errors import Stopped


def assert_as_unbroken(run, unbroken):
    assert runs.weights(run) == runs.weights(unbroken)
    assert runs.history(run) == runs.history(unbroken)
    assert sorted(p.name for p in run.iterdir()) == sorted(p.name for p in unbroken.iterdir())


@pytest.mark.parametrize("steps", [1, 3, 6, 7, 11, 13, 17, 18])
def test_after_a_crash(train, break_off, run, unbroken, steps):
    break_off(steps)
    assert not (run / "model").exists()
    train().succeeded()
    assert_as_unbroken(run, unbroken)


def test_with_momentum_and_several_passes(train, break_off, run, tmp_path):
    changes = ("solver=SGD", "iter_size=2")
    train(*changes, out=tmp_path / "unbroken").succeeded()
    break_off(3, *changes)
    break_off(13, *changes)
    assert "Resuming the fusion stage at iteration 2" in train(*changes).succeeded().err
    assert_as_unbroken(run, tmp_path / "unbroken")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(("steps", "stem"), [(3, "rgb_iter_3"), (12, "hha_iter_6")])
def test_after_a_signal(train, break_off, run, unbroken, number, steps, stem):
    handler = signal.getsignal(number)
    stop = break_off(steps, act=lambda: signal.raise_signal(number), expected=Stopped)
    assert stop.status == 128 + number
    assert (run / f"{stem}.solverstate").exists()
    assert signal.getsignal(number) == handler
    train().succeeded()
    assert_as_unbroken(run, unbroken)


def test_a_live_run_keeps_others_out_and_stops_cleanly(train, data, micro, run):
    changes = ("iterations=1000000", "snapshot_every=1000000")
    with runs.start(*runs.arguments(data, micro, run, *changes)) as process:
        try:
            log = run / "log.jsonl"
            runs.wait_for(lambda: log.exists() and log.stat().st_size, process)
            train(*changes).refused(run, "another process")
        finally:
            process.terminate()
        _, err = process.communicate()
    assert process.returncode == 143
    assert "Traceback" not in err
    assert "The same command" in err
    assert (run / f"rgb_iter_{len(runs.log(run))}.solverstate").exists()


def test_only_two_snapshots_of_a_stage_are_kept(break_off, run):
    break_off(6, "snapshot_every=1")
    assert {path.stem for path in run.glob("*_iter_*")} == {"rgb_iter_4", "rgb_iter_5"}


@pytest.mark.parametrize("suffix", ["caffemodel", "solverstate"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_snapshot_cut_off_by_a_copy_is_passed_over(
    train, break_off, run, unbroken, suffix, share
):
    break_off(5)
    newest = run / f"rgb_iter_4.{suffix}"
    os.truncate(newest, int(newest.stat().st_size * share))
    err = train().succeeded().err
    assert "damaged" in err
    assert "at iteration 2" in err
    assert_as_unbroken(run, unbroken)


def test_initial_weights_cut_off_by_a_copy_are_made_again(train, break_off, run, unbroken):
    break_off(3)
    os.truncate(run / "initial.caffemodel", 2000)
    train().succeeded()
    assert_as_unbroken(run, unbroken)


def test_what_a_kill_leaves_is_cleared(train, break_off, run, unbroken):
    break_off(3)
    with (run / "log.jsonl").open("a") as log:
        log.write('{"stage": "rgb", "iterat')
    (run / ".partial-rgb_iter_4.solverstate").write_bytes(b"half")
    shutil.copy(run / "rgb_iter_2.caffemodel", run / "rgb_iter_4.caffemodel")
    train().succeeded()
    assert_as_unbroken(run, unbroken)


def test_after_run_and_data_have_moved(train, break_off, data, run, unbroken, tmp_path):
    first = shutil.copytree(data, tmp_path / "data")
    break_off(15, data=first)
    moved, moved_data = run.rename(tmp_path / "elsewhere"), first.rename(tmp_path / "frames")
    assert "at iteration 2" in train(data=moved_data, out=moved).succeeded().err
    assert_as_unbroken(moved, unbroken)


def test_after_a_full_disk_during_a_snapshot(train, break_off, data, micro, run, unbroken):
    """A limit on file size fails a write just as a full disk does, and needs no privileges."""
    break_off(15)
    limit = (run / "fusion_iter_2.solverstate").stat().st_size - 1
    process = runs.start(
        *runs.arguments(data, micro, run),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    _, err = process.communicate()
    assert process.returncode == 1
    assert "Traceback" not in err
    assert "Last good snapshot: fusion_iter_2.solverstate" in err
    assert not list(run.glob(".partial-*"))
    assert "at iteration 2" in train().succeeded().err
    assert_as_unbroken(run, unbroken)


def test_after_kills_at_random_moments(train, data, micro, unbroken, tmp_path):
    """LSDGF_KILLS=N sets how many. Each falls between the run's first file and its last."""
    wanted, rng = int(os.environ.get("LSDGF_KILLS", 2)), random.Random(0)
    span, kills = 2.0, []
    while len(kills) < wanted:
        run = tmp_path / f"run{len(kills)}"
        with runs.start(*runs.arguments(data, micro, run)) as process:
            runs.wait_for(run.exists, process)
            started = time.monotonic()
            moment = started + rng.uniform(0, span)
            runs.wait_for(lambda: time.monotonic() > moment or (run / "model").exists(), process)  # noqa: B023
            process.kill()
        if (run / "model").exists():  # Too late, but now it is known how long a run takes.
            span = 1.1 * (time.monotonic() - started)
            shutil.rmtree(run)
            continue
        log = run / "log.jsonl"
        kills.append(log.read_text().count("\n") if log.exists() else 0)
        train(out=run).succeeded()
        assert_as_unbroken(run, unbroken)
    print("Iterations logged at each kill:", sorted(kills))
