#!/usr/bin/env python3
"""Measure the correspondence and the pooling of `lsdgf video`. Prints Markdown tables.

SEQUENCE is the STD2P authors' sample: `rgb/` and `depth/` of every third frame around NYU-Depth
v2's frame 1449, and `regions/`, their correspondence. docs/video.md explains the figures.
"""

import argparse
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from benchmarks.harness import table_head, table_row
from numpy.typing import NDArray

import lsdgf
from lsdgf.cues.arrays import Bytes, Floats
from lsdgf.cues.correspondence import Linker, match_regions
from lsdgf.cues.flow import pull, returns
from lsdgf.cues.pixel_correspondence import match_pixels
from lsdgf.cues.sample import make_sample
from lsdgf.cues.settings import CueSettings
from lsdgf.frames.crops import CROPS
from lsdgf.frames.frame import Frame, from_arrays
from lsdgf.frames.images import read_values
from lsdgf.frames.reading import DepthOptions, read_frame
from lsdgf.frames.sequence import FrameSequence
from lsdgf.inference.result import likeliest
from lsdgf.inference.video.pooling import VideoPooling, View
from lsdgf.inference.video.steadying import PooledFrame, Steadied, steadying_reach
from lsdgf.synthetic import Shot, film, true_flow
from lsdgf.synthetic.dataset import CLASSES

type Track = tuple[Floats, NDArray[np.bool_]]
"""The flow to the next frame, and the pixels that it holds for."""

OPTIONS = DepthOptions("nyuv2", 6553.5)
TARGET = "02080"
DISTANCES = (1, 10, 30)  # in the sample's frames, so 3, 30 and 90 of the camera's
RULES = {"Regions alone, the paper's rule": False, "Regions alone, then in groups": True}
RENDERED_FRAMES = 2 * DISTANCES[-1] + 1


def real_frames(folder: Path) -> dict[str, Frame]:
    sequence = FrameSequence.open(folder / "rgb", folder / "depth")
    return {name: read_frame(*sequence.files(name), OPTIONS) for name in sequence.names}


def rendered(arguments: argparse.Namespace) -> Iterator[tuple[list[Shot], list[Frame]]]:
    for seed in range(arguments.rooms):
        shots = list(film(RENDERED_FRAMES, (arguments.width, arguments.width * 3 // 4), seed))
        yield shots, [from_arrays(shot.rgb, shot.depth, shot.camera) for shot in shots]


def percent(part: float, whole: float = 1) -> str:
    return f"{100 * part / whole:.1f}"


def authors(arguments: argparse.Namespace) -> None:
    """From the authors' regions of the target, and ours of the other frames."""
    frames, target = real_frames(arguments.sequence), DISTANCES[-1]
    first = list(frames).index(TARGET) - target
    names = list(frames)[first : first + 2 * target + 1]
    samples = [make_sample(frames[name], CueSettings(), CROPS["nyuv2"]) for name in names]
    theirs = np.stack(
        [read_values(arguments.sequence / "regions" / f"{name}.png", "ids") for name in names]
    )
    regions = [theirs[target] if n == target else s.regions for n, s in enumerate(samples)]
    sides = [[target - distance, target + distance] for distance in DISTANCES]
    table_head("Matched (agreeing), %", *(f"{3 * distance} frames" for distance in DISTANCES))
    table_row("The authors", *(percent(np.mean(theirs[both] > 0)) for both in sides))
    for title, groups in RULES.items():
        ours = np.stack(match_regions([s.rgb for s in samples], regions, target, groups))
        cells = []
        for both in sides:
            shared = (ours[both] > 0) & (theirs[both] > 0)
            agreeing = np.mean((ours[both] == theirs[both])[shared])
            cells.append(f"{percent(np.mean(ours[both] > 0))} ({percent(agreeing)})")
        table_row(title, *cells)


def precision(arguments: argparse.Namespace) -> None:
    """A matched pixel is right if it lies on the commonest object of the target's region."""
    target = DISTANCES[-1]
    titles = [*RULES, "Single pixels"]
    counts = np.zeros((len(titles), RENDERED_FRAMES, 3))  # right, matched, all
    for shots, frames in rendered(arguments):
        rgb = [shot.rgb for shot in shots]
        regions = [lsdgf.regions(frame.rgb, frame.depth, frame.camera) for frame in frames]
        found: list[Any] = [match_regions(rgb, regions, target, each) for each in RULES.values()]
        found.append(match_pixels(rgb, target))
        objects = np.stack([shot.view.objects for shot in shots])
        for count, ids in zip(counts, map(np.stack, found), strict=True):
            votes = np.zeros((ids.max() + 1, objects.max() + 1))
            np.add.at(votes, (ids[target], objects[target]), 1)
            right = (votes.argmax(1)[ids] == objects) & (ids > 0)
            count += np.stack([each.mean((1, 2)) for each in (right, ids > 0, ids >= 0)], 1)
    away = np.abs(np.arange(RENDERED_FRAMES) - target)
    columns = {f"{distance} away": away == distance for distance in DISTANCES} | {"All": away > 0}
    table_head("Matched (right), %", *columns)
    for title, count in zip(titles, counts, strict=True):
        sums = (count[chosen].sum(0) for chosen in columns.values())
        table_row(title, *(f"{percent(m, all_)} ({percent(right, m)})" for right, m, all_ in sums))


def label(model: lsdgf.Model, frames: Sequence[Frame]) -> dict[str, list[Bytes]]:
    """Each way's labels, from one pass through the net a frame."""
    pooling, linker = VideoPooling(model), Linker()
    plain, regions, views, motions = [], [], [], []
    for frame in frames:
        sample = make_sample(frame, model.card.cues)
        net_input = model.prepare(sample)
        with model.maps(net_input, "prob", pooling.output) as [probabilities, maps]:
            plain.append(likeliest(probabilities, net_input.frame_size))
            scores = pooling.reduce(maps, sample.regions)
        views.append(View(linker.add(sample.rgb, sample.regions), scores))
        regions.append(sample.regions)
        motions.append(linker.motion)

    def pooled(behind: int, ahead: int) -> list[PooledFrame]:
        tables = (pooling.pool(*window) for window in windows(views, behind, ahead))
        return list(map(PooledFrame, regions, tables, motions, strict=True))

    def steadied(frames: list[PooledFrame], behind: int, ahead: int) -> list[Bytes]:
        return [Steadied(*window).labels() for window in windows(frames, behind, ahead)]

    both_sides, reach = pooled(pooling.window, pooling.window), steadying_reach(pooling.window)
    return {
        "`predict`": plain,
        "Pooled over regions (`--window 0`)": steadied(pooled(0, 0), 0, 0),
        "Pooled over regions and frames": steadied(both_sides, 0, 0),
        "And steadied: `video`": steadied(both_sides, reach, reach),
        "From the past alone: `Stream`": steadied(pooled(pooling.window, 0), 2 * reach, 0),
    }


def windows[T](items: list[T], behind: int, ahead: int) -> Iterator[tuple[list[T], int]]:
    for n in range(len(items)):
        yield items[max(n - behind, 0) : n + ahead + 1], min(n, behind)


def changes(labels: Sequence[Bytes], tracks: Sequence[Track]) -> NDArray[np.int64]:
    """How many tracked pixels have another class in the next frame, and how many are tracked."""
    counts = [
        (np.count_nonzero((first != pull(second, flow)) & valid), np.count_nonzero(valid))
        for (first, second), (flow, valid) in zip(pairwise(labels), tracks, strict=True)
    ]
    return np.asarray(np.sum(counts, axis=0))


def estimated_track(first: Frame, second: Frame) -> Track:
    """By another flow than the one that the labels were steadied along, whose errors would hide."""
    greys = [cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY) for frame in (first, second)]
    search: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    there, back = search.calc(*greys, None), search.calc(*greys[::-1], None)
    return there, returns(there, back)


def flicker_rendered(arguments: argparse.Namespace) -> None:
    """Along the true flow. A model of the rendered classes also gets its pixel accuracy."""
    model = lsdgf.load(arguments.model)
    counts: dict[str, NDArray[np.int64]] = {}
    for shots, frames in rendered(arguments):
        tracks = [true_flow(*pair) for pair in pairwise(shots)]
        truth = np.stack([shot.view.label for shot in shots])
        for way, labels in label(model, frames).items():
            found = [*changes(labels, tracks), np.sum(truth == labels), truth.size]
            counts[way] = counts.get(way, 0) + np.array(found)
    known = model.classes.names == CLASSES.names
    table_head("", "Flicker, %", "Pixel accuracy, %")
    for way, count in counts.items():
        table_row(way, f"{100 * count[0] / count[1]:.2f}", percent(*count[2:]) if known else "n/a")


def flicker_real(arguments: argparse.Namespace) -> None:
    """Along the estimated flow. With --truth, also the target frame's pixel accuracy."""
    frames = real_frames(arguments.sequence)
    tracks = [estimated_track(*pair) for pair in pairwise(frames.values())]
    table_head("", "Flicker, %", "Pixel accuracy, %")
    for way, labels in label(lsdgf.load(arguments.model), list(frames.values())).items():
        changed, tracked = changes(labels, tracks)
        accuracy = "n/a"
        if arguments.truth:
            truth = read_values(arguments.truth, "labels")
            accuracy = percent(np.mean((labels[list(frames).index(TARGET)] == truth)[truth > 0]))
        table_row(way, f"{100 * changed / tracked:.2f}", accuracy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for run in (authors, precision, flicker_rendered, flicker_real):
        command = commands.add_parser(run.__name__.replace("_", "-"), help=run.__doc__)
        command.set_defaults(run=run)
        if run in (authors, flicker_real):
            command.add_argument("sequence", type=Path, metavar="SEQUENCE")
        else:
            command.add_argument("--rooms", type=int, default=8, help="one sequence a room")
            command.add_argument("--width", type=int, default=320, help="of the 4:3 frames")
        if run in (flicker_rendered, flicker_real):
            command.add_argument("--model", help="as for `lsdgf video`")
        if run is flicker_real:
            command.add_argument("--truth", type=Path, help="the label file of frame 1449")
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
