"""Rendered rooms, written the way a user's data set is."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from lsdgf.atomic import whole_folder
from lsdgf.camera import Camera
from lsdgf.errors import InputError
from lsdgf.frames.classes import Classes
from lsdgf.frames.images import write_png
from lsdgf.frames.labels import write_label
from lsdgf.progress import SILENT, Progress
from lsdgf.synthetic.render import render, sense
from lsdgf.synthetic.rooms import Kind, Pose, Room, random_pose, random_room

CLASSES = Classes.named([kind.name.lower() for kind in Kind])
VIEWS_A_ROOM = 2


def camera_for(width: int, height: int) -> Camera:
    """A wide lens, which takes in floor and ceiling at once."""
    focal = 0.7 * max(width, height)
    return Camera(focal, focal, (width - 1) / 2, (height - 1) / 2)


def write_rooms(
    folder: Path,
    train: int,
    test: int,
    size: tuple[int, int] = (128, 96),
    seed: int = 0,
    progress: Progress = SILENT,
) -> None:
    """Write `train` and `test` frames of (width, height) into a new folder, whole or not at all.

    The splits share no room, and a split's first frames do not depend on the counts.
    """
    check_empty(folder)
    camera = camera_for(*size)
    texts: dict[str, list[str]] = {"scenes.txt": [], "train.txt": [], "test.txt": []}
    with whole_folder(folder) as new, progress.task("Rendering rooms", train + test) as advance:
        for stream, (split, count) in enumerate({"train": train, "test": test}.items()):
            for index in range(count):
                if index % VIEWS_A_ROOM == 0:
                    rng = np.random.default_rng([seed, stream, index])
                    room = random_room(rng)
                name = f"{split}_{index:04d}"
                view = render(room, telling_pose(room, rng), camera, *size)
                write_frame(new, name, *sense(view, rng), view.label)
                texts[f"{split}.txt"].append(name)
                texts["scenes.txt"].append(f"{name} {split}_room_{index // VIEWS_A_ROOM:04d}")
                advance()
        write_texts(new, camera, texts)


def check_empty(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: not empty. Choose a new folder for the rendered rooms.")


def write_frame(
    folder: Path,
    name: str,
    rgb: NDArray[np.uint8],
    depth: NDArray[np.uint16],
    label: NDArray[np.uint8] | None = None,
) -> None:
    write_png(folder / "rgb" / f"{name}.png", rgb)
    write_png(folder / "depth" / f"{name}.png", depth)
    if label is not None:
        write_label(folder / "label" / f"{name}.png", label, CLASSES)


def write_texts(folder: Path, camera: Camera, lists: dict[str, list[str]]) -> None:
    """The class and camera files, and `lists`: the lines of further files, by name."""
    matrix = [f"{camera.fx:g} 0 {camera.cx:g}", f"0 {camera.fy:g} {camera.cy:g}", "0 0 1"]
    for file, lines in {"classes.txt": CLASSES.names, "camera.txt": matrix, **lists}.items():
        (folder / file).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def telling_pose(room: Room, rng: Generator) -> Pose:
    """Of a few poses, the one whose picture is shared most evenly among the classes."""

    def evenness(pose: Pose) -> float:
        label = render(room, pose, camera_for(24, 18), 24, 18).label
        return float(np.sqrt(np.bincount(label.ravel())).sum())

    return max((random_pose(room, rng) for _ in range(3)), key=evenness)
