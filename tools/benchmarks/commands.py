"""The cues, the commands and the Python API, on small and large inputs."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import cv2

import lsdgf
from benchmarks.harness import table_head, table_row
from benchmarks.races import Setting, write_model
from lsdgf.frames.reading import DepthOptions, read_frame

# A child's peak memory starts from its parent's, so a small process stands in between.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_API = """
import sys, lsdgf
from pathlib import Path
from lsdgf.frames.reading import DepthOptions, read_frame
model = lsdgf.load(sys.argv[1])
for rgb, depth in zip(*(sorted(Path(sys.argv[2], kind).iterdir()) for kind in ("rgb", "depth"))):
    frame = read_frame(rgb, depth, DepthOptions())
    model.predict(frame.rgb, frame.depth, frame.camera)
"""


def cues(setting: Setting) -> None:
    """On one core, over 40 frames from across the data set."""
    cv2.setNumThreads(1)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    pairs = list(
        zip(*(sorted((setting.data / k).iterdir()) for k in ("rgb", "depth")), strict=True)
    )
    times: dict[str, list[float]] = {"hha": [], "regions": []}
    for rgb, depth in pairs[:: max(1, len(pairs) // 40)]:
        frame = read_frame(rgb, depth, DepthOptions())
        for name, pictures in (("hha", [frame.depth]), ("regions", [frame.rgb, frame.depth])):
            cue = getattr(lsdgf, name)
            started = time.perf_counter()
            cue(*pictures, frame.camera)
            times[name].append(1000 * (time.perf_counter() - started))
    os.sched_setaffinity(0, cores)
    table_head("640×480", "Median", "Slowest")
    for name, each in times.items():
        table_row(f"`lsdgf.{name}`", f"{statistics.median(each):.0f} ms", f"{max(each[1:]):.0f} ms")


def measure(program: str, *arguments: object) -> tuple[float, float]:
    """The seconds and peak megabytes of a command of this environment."""
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command], capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 1024


def _time(title: str, size: object, *command: Any) -> None:
    seconds, megabytes = measure(*command)
    table_row(title, size, f"{seconds:.2f} s", f"{megabytes:.0f}")


def _all_frames(setting: Setting) -> Path:
    """The whole data set as one split, so that `evaluate` takes every frame."""
    folder = setting.scratch / "all"
    folder.mkdir()
    for kind in ("rgb", "depth", "label"):
        (folder / kind).symlink_to((setting.data / kind).absolute())
    lists = [(setting.data / f"{split}.txt").read_text() for split in ("train", "test")]
    (folder / "train.txt").write_text("\n".join(lists))
    return folder


def commands(setting: Setting) -> None:
    """Each from a cold interpreter, once."""
    scratch, one = setting.scratch, setting.subset(1)
    rgb, depth = (next((one / kind).iterdir()) for kind in ("rgb", "depth"))
    for recipe in ("tiny", "paper"):
        write_model(scratch / recipe, recipe)
    tiny = scratch / "tiny"
    options: tuple[object, ...]

    table_head("Command", "Frames", "Time", "Peak MB")
    _time("`--help`", "", "lsdgf", "--help")
    _time("`hha`", 1, "lsdgf", "hha", depth, "--out", scratch / "hha.png")
    _time("`regions`", 1, "lsdgf", "regions", rgb, depth, "--out", scratch / "regions.png")
    for recipe in ("tiny", "paper"):
        options = "--model", scratch / recipe, "--out", scratch / f"one-{recipe}"
        _time(f"`predict`, `{recipe}`", 1, "lsdgf", "predict", rgb, depth, *options)
    _time("`Model.predict`, `tiny`", 100, "python", "-c", _API, tiny, setting.subset(100))
    for source in (setting.subset(100), _all_frames(setting)):
        frames = len(list((source / "rgb").iterdir()))
        store, report, out = (scratch / f"{name}-{frames}" for name in ("store", "report", "out"))
        pictures, truth = (source / "rgb", source / "depth"), source / "label"
        _time("`prepare`", frames, "lsdgf", "prepare", source, "--out", store, "--crop", "nyuv2")
        options = "--split", "train", "--out", report
        _time("`evaluate`, `tiny`", frames, "lsdgf", "evaluate", tiny, store, *options)
        title, labels = "`score`, the truth against itself", truth
        if frames <= 100:
            options = "--model", tiny, "--out", out
            _time("`predict`, `tiny`", frames, "lsdgf", "predict", *pictures, *options)
            title, labels = "`score`", out / "labels"
        _time(title, frames, "lsdgf", "score", labels, truth, "--classes", "nyu40")
