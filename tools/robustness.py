#!/usr/bin/env python3
"""Measure the mean IoU that a model loses on other cameras. Prints a Markdown table.

It scores the rooms that a run held out (`lsdgf train --set validation_rooms=N`), with each frame
changed as another camera would change it. docs/predict.md explains the method.
"""

import argparse
import json
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

import lsdgf
from lsdgf.cli.console import ConsoleProgress
from lsdgf.cues.arrays import Floats, blur, resize_nearest, resize_smooth
from lsdgf.cues.sample import make_sample
from lsdgf.cues.surface import fit_surface
from lsdgf.evaluation.metrics import Scores, compare
from lsdgf.frames.dataset import DataSet, find_camera
from lsdgf.frames.frame import Frame
from lsdgf.frames.labels import read_label
from lsdgf.frames.reading import DepthOptions, read_frame
from lsdgf.training.run import VALIDATION

type Random = np.random.Generator
type Change = Callable[[Frame, Random], Frame]

ROLL = 15  # degrees
_BASELINE = 0.075  # metres from the Kinect's projector to its camera
_SUBPIXELS = 8  # steps of disparity in a pixel
_BORDER = 8  # pixels of white round NYU's pictures


def unchanged(frame: Frame, _: Random) -> Frame:
    return frame


def sensed(frame: Frame, random: Random) -> Frame:
    """Depth as a structured-light sensor gives it: ragged, noisy, stepped, and with holes."""
    height, width = frame.depth.shape

    def noise(grain: float) -> Floats:
        field = blur(random.standard_normal((height, width), np.float32), grain)
        return np.asarray(field / field.std())

    surface = fit_surface(frame.depth, frame.camera)
    facing = (surface.normals * surface.points).sum(0) / np.linalg.norm(surface.points, axis=0)
    rows, columns = np.indices((height, width), np.float32)
    places = columns + noise(1.5), rows + noise(1.5)
    depth = cv2.remap(frame.depth, *places, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    measured, depth = depth > 0, depth.clip(0.1)
    disparity = frame.camera.fx * _BASELINE / depth

    # The projector cannot light what lies behind something nearer, as seen from its own place.
    from_projector = columns + disparity
    holes = from_projector < np.maximum.accumulate(from_projector, axis=1) - 0.5
    holes |= resize_nearest(blur(facing.astype(np.float32), 2), height, width) < 0.15  # grazing
    holes |= blur(frame.rgb.max(2).astype(np.float32), 2) < 12  # black
    holes |= depth > 8
    holes |= noise(width / 50) + 0.2 * noise(1.5) > 1.3  # a tenth, for glass and gloss
    stepped = np.round((disparity + 0.07 * noise(1.5)) * _SUBPIXELS).clip(1) / _SUBPIXELS
    depth = np.where(measured & ~holes, frame.camera.fx * _BASELINE / stepped, 0)
    return replace(frame, depth=depth.astype(np.float32))


def halved(frame: Frame, _: Random) -> Frame:
    """Colour and depth at half the width and height. The label stays as it is."""
    height, width = (side // 2 for side in frame.depth.shape)
    old = frame.camera
    return replace(
        frame,
        rgb=resize_smooth(frame.rgb, height, width),
        depth=resize_nearest(frame.depth, height, width),
        camera=lsdgf.Camera(old.fx / 2, old.fy / 2, old.cx / 2 - 0.25, old.cy / 2 - 0.25),
    )


def rolled(frame: Frame, random: Random) -> Frame:
    return _window(frame, float(random.choice([ROLL, -ROLL])), scored_at=0)


def level(frame: Frame, random: Random) -> Frame:
    """The same camera as `rolled`'s, held level, and scored on the same things."""
    return _window(frame, 0, scored_at=float(random.choice([ROLL, -ROLL])))


def _window(frame: Frame, degrees: float, scored_at: float) -> Frame:
    """The largest central window that the frame still fills when it is rolled by `ROLL`.

    Only what the window at `scored_at` degrees shows too keeps its label.
    """
    assert frame.label is not None
    height, width = frame.depth.shape
    cosine, sine = math.cos(math.radians(ROLL)), math.sin(math.radians(ROLL))
    share = min(
        (height - 2 * _BORDER) / (height * cosine + width * sine),
        (width - 2 * _BORDER) / (width * cosine + height * sine),
    )
    size = [side - 2 * math.ceil(side * (1 - share) / 2) for side in (width, height)]

    def matrix(angle: float) -> NDArray[np.float64]:
        turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, 1)
        turn[:, 2] -= (width - size[0]) / 2, (height - size[1]) / 2
        return np.asarray(turn, np.float64)

    def seen[T: (np.uint8, np.float32)](picture: NDArray[T], method: int) -> NDArray[T]:
        return np.asarray(cv2.warpAffine(picture, matrix(degrees), size, flags=method))

    back = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    both = cv2.warpAffine(
        np.ones(size[::-1], np.uint8), matrix(scored_at), (width, height), flags=back
    )
    # Blended depth is smooth on surfaces, but would bridge the jumps between them.
    nearest, blended = (seen(frame.depth, way) for way in (cv2.INTER_NEAREST, cv2.INTER_LINEAR))
    cx, cy = matrix(degrees) @ (frame.camera.cx, frame.camera.cy, 1)
    return Frame(
        seen(frame.rgb, cv2.INTER_CUBIC),
        np.where(abs(blended - nearest) < 0.01 * nearest, blended, nearest),
        replace(frame.camera, cx=float(cx), cy=float(cy)),
        label=seen(frame.label * both.astype(np.uint8), cv2.INTER_NEAREST),
    )


TRIALS: dict[str, tuple[str, Change, Change]] = {
    "sensor": ("Sensor-like holes and noise in the depth", unchanged, sensed),
    "half": ("Half the resolution", unchanged, halved),
    "roll": (f"Rolled by {ROLL}°", level, rolled),
}
"""Each has a title, a baseline and a change."""


def held_out(
    run: Path, data: Path, model: lsdgf.Model, most: int | None
) -> tuple[int, Iterator[tuple[str, Frame]]]:
    """Frames that the run did not train on, evenly spaced if there are too many, and how many."""
    if not (run / VALIDATION).is_file():
        raise lsdgf.InputError(f"{run}: no {VALIDATION}. Train with --set validation_rooms=N.")
    rooms = json.loads((run / VALIDATION).read_bytes())["rooms"]
    source, options = DataSet.open(data), DepthOptions(find_camera(data))
    names = [
        n for n, split in source.splits.items() if split == "train" and source.scenes[n] in rooms
    ]
    if not names:
        raise lsdgf.InputError(f"{data}: it has none of the run's rooms. Give the run's frames.")
    count = min(len(names), most or len(names))
    names = [names[index * len(names) // count] for index in range(count)]

    def read(name: str) -> Frame:
        rgb, depth, label = source.files(name)
        return read_frame(rgb, depth, options, read_label(label, model.classes), label)

    return count, ((name, read(name)) for name in names)


def measure(
    run: Path, data: Path, trials: list[str], most: int | None = None
) -> dict[Change, Scores]:
    model = lsdgf.load(run)
    scores = {change: Scores(model.classes) for trial in trials for change in TRIALS[trial][1:]}
    count, frames = held_out(run, data, model, most)
    with ConsoleProgress().task("Scoring", count) as advance:
        for name, frame in frames:
            for change, totals in scores.items():
                changed = change(frame, np.random.default_rng(zlib.crc32(name.encode())))
                assert changed.label is not None
                sample = make_sample(replace(changed, label=None), model.card.cues)
                labels = resize_nearest(model.label(model.prepare(sample)), *changed.label.shape)
                totals.add(name, compare(changed.label, labels, len(model.classes)))
            advance()
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a finished run that held out rooms")
    parser.add_argument("data", type=Path, help="the frames that were prepared for it")
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    parser.add_argument("--frames", type=int, help="the most frames to score; default: all")
    arguments = parser.parse_args()
    try:
        scores = measure(arguments.run, arguments.data, arguments.only, arguments.frames)
    except lsdgf.InputError as error:
        parser.exit(2, f"Error: {error}\n")
    print("| Change | Frames | Mean IoU without | With | Loss |\n|---|---|---|---|---|")
    for title, baseline, change in map(TRIALS.__getitem__, arguments.only):
        before, after = (scores[each].summary()["mean_iou"] for each in (baseline, change))
        figures = " | ".join(f"{value:.1f}" for value in (before, after, before - after))
        print(f"| {title} | {scores[change].frames} | {figures} |")


if __name__ == "__main__":
    main()
