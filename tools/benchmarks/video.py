"""`lsdgf video` against `lsdgf predict`, on the STD2P authors' sample beside the data set."""

import statistics
import time

import cv2

import lsdgf
from benchmarks.commands import measure
from benchmarks.harness import table_head, table_row
from benchmarks.races import Setting
from lsdgf.cues.correspondence import Linker, walk
from lsdgf.frames.reading import DepthOptions, read_frame
from lsdgf.frames.sequence import FrameSequence

SAMPLE = "nyuv2-video"
DEPTH_SCALE = 6553.5
FRAMES = 51  # so that the default window holds them all


def video(setting: Setting) -> None:
    """Flow and matching on one core; then each command, from a cold interpreter."""
    sample = setting.data.resolve().parent / SAMPLE
    if not sample.is_dir():
        print(f"Skipped: there is no {sample}.")
        return
    sequence, folder = (
        FrameSequence.open(sample / "rgb", sample / "depth"),
        setting.scratch / SAMPLE,
    )
    files = [sequence.files(name) for name in sequence.names[:FRAMES]]
    for path in (path for pair in files for path in pair):
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / path.parent.name / path.name).symlink_to(path)

    cv2.setNumThreads(1)
    linker, frames, times = Linker(), [], []
    for pair in files[:21]:
        frame = read_frame(*pair, DepthOptions("nyuv2", DEPTH_SCALE))
        regions = lsdgf.regions(frame.rgb, frame.depth, frame.camera)
        started = time.perf_counter()
        frames.append(linker.add(frame.rgb, regions))
        times.append(1000 * (time.perf_counter() - started))
    started = time.perf_counter()
    steps = len(walk(frames, 0)) - 1
    step = 1000 * (time.perf_counter() - started) / steps
    table_head("640×480, one core", "Time")
    table_row("Both flows and the overlaps, a frame pair", f"{statistics.median(times):.0f} ms")
    table_row("One step of a target's walk", f"{step:.2f} ms")

    print()
    model = setting.models[0]
    table_head(f"{len(files)} frames, `{model}`", "Time", "Against `predict`", "Peak MB")
    inputs = folder / "rgb", folder / "depth", "--depth-scale", DEPTH_SCALE, "--model", model
    runs = {
        command: measure("lsdgf", command, *inputs, "--out", folder / command)
        for command in ("predict", "video")
    }
    for command, (seconds, megabytes) in runs.items():
        ratio = seconds / runs["predict"][0]
        table_row(f"`{command}`", f"{seconds:.1f} s", f"{ratio:.2f}×", f"{megabytes:.0f}")
