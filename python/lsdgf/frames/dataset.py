"""A user's labelled data set: `rgb/`, `depth/`, `label/`, split lists and optional extras."""

import re
from copy import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from lsdgf.errors import InputError
from lsdgf.frames.classes import Classes, load_classes
from lsdgf.frames.frame import Frame
from lsdgf.frames.images import file_checksum, pixel_count
from lsdgf.frames.intrinsics import parse_camera
from lsdgf.frames.labels import check_numbering, read_label
from lsdgf.frames.listing import (
    Folder,
    NameFinder,
    check_partners,
    list_folder,
    pair_folders,
    read_lines,
    read_list,
    some_names,
)
from lsdgf.frames.reading import DepthOptions, read_frame
from lsdgf.frames.sequence import FrameSequence
from lsdgf.frames.source import SPLITS, Conventions, Original, Split, places_around
from lsdgf.frames.text import shorten

_CAMERA_FILE = re.compile(r"(camera|camera_info|intrinsics?)\.(txt|csv|json|ya?ml)", re.IGNORECASE)


@dataclass(frozen=True)
class DataSet:
    """The listed frames, each with its three files. No picture has been opened yet."""

    rgb: Folder
    depth: Folder
    label: Folder
    splits: dict[str, Split]
    scenes: dict[str, str]
    sequences: dict[str, Path]
    """The folders in `sequences/`, each named after the labelled frame that it was filmed with."""
    memory: int | None = None

    @classmethod
    def open(cls, folder: Path) -> Self:
        lists = {split: folder / f"{split}.txt" for split in SPLITS}
        if not folder.is_dir() or not any(path.exists() for path in lists.values()):
            raise InputError(
                f"{folder}: {'no train.txt or test.txt' if folder.is_dir() else 'not a folder'}. "
                "Give a folder with rgb/, depth/, label/, and lists of one base name a line.\n"
                "Or give the official files, or nyuv2 or sunrgbd to download them where nothing "
                "else has that name."
            )
        rgb, depth, label = (list_folder(folder / name) for name in ("rgb", "depth", "label"))
        pair_folders(rgb, depth)
        check_partners(label, rgb, label.path)

        train, test = (read_list(path, rgb) if path.exists() else [] for path in lists.values())
        if both := set(train) & set(test):
            raise InputError(
                f"{folder}: both train.txt and test.txt list {some_names(both)}. "
                "Keep each frame in one split."
            )
        if not train and not test:
            raise InputError(f"{folder}: the split lists are empty. Give one base name a line.")
        check_partners(train, label, lists["train"])
        check_partners(test, label, lists["test"])
        splits: dict[str, Split] = dict.fromkeys(train, "train")
        splits.update(dict.fromkeys(test, "test"))
        scenes = _read_scenes(folder / "scenes.txt", rgb, splits)
        return cls(rgb, depth, label, splits, scenes, _list_sequences(folder / "sequences"))

    def files(self, name: str) -> tuple[Path, Path, Path]:
        return self.rgb[name], self.depth[name], self.label[name]

    @property
    def unlisted(self) -> list[str]:
        return [name for name in self.rgb if name not in self.splits]

    @property
    def pixels(self) -> int:
        return pixel_count(self.rgb[next(iter(self.splits))])

    def conventions(
        self, classes: Classes | None, options: DepthOptions, labels_from: int | None
    ) -> Conventions:
        """Classes and camera default to the folder's files, and failing that to NYU-Depth v2's."""
        folder = self.rgb.path.parent
        if classes is None:
            own = folder / "classes.txt"
            classes = load_classes(own if own.exists() else "nyu40")
        options = copy(options)
        if options.calibration is None and (camera := find_camera(folder)):
            options.calibration = parse_camera(camera)
        check_numbering(map(self.label.__getitem__, self.splits), classes, labels_from)
        return Conventions(classes, options, 1 if labels_from is None else labels_from)

    def frame(self, name: str, conventions: Conventions) -> Original:
        rgb, depth, label = files = self.files(name)

        def read() -> Frame:
            ids = read_label(label, conventions.classes, conventions.first_label)
            return read_frame(rgb, depth, conventions.options, ids, label)

        return Original(rgb, b"".join(map(file_checksum, files)), conventions.options, read)

    def views(self, name: str, step: int, reach: int, options: DepthOptions) -> dict[int, Original]:
        return {
            place: Original(
                rgb,
                file_checksum(rgb) + file_checksum(depth),
                options,
                partial(read_frame, rgb, depth, options),
            )
            for place, (rgb, depth) in files_around(self.sequences[name], name, step, reach).items()
        }

    def remarks(self) -> list[str]:
        left_out = {
            "In neither train.txt nor test.txt": self.unlisted,
            "Sequences named after no frame": [n for n in self.sequences if n not in self.rgb],
        }
        return [
            f"{why}, so left out: {some_names(names)}." for why, names in left_out.items() if names
        ]


def find_camera(folder: Path) -> Path | None:
    """The camera file that a data set keeps beside its lists, if any."""
    found = sorted(path for path in folder.iterdir() if _CAMERA_FILE.fullmatch(path.name))
    if len(found) > 1:
        raise InputError(
            f"{folder}: {found[0].name} and {found[1].name} are both camera files. "
            "Choose one with --camera."
        )
    return found[0] if found else None


def files_around(folder: Path, frame: str, step: int, reach: int) -> dict[int, tuple[Path, Path]]:
    """The colour and depth of the other frames in the sequence of the labelled `frame`.

    They are every `step`-th, up to `reach` on each side, and keyed by their place among those.
    """
    sequence = FrameSequence.open(folder / "rgb", folder / "depth")
    names, pointer = sequence.names, folder / "target.txt"
    if pointer.exists():
        lines = [line for _, line in read_lines(pointer)]
        target = next(
            (name for name in names if lines in ([name], [sequence.rgb[name].name])), None
        )
        fault = f"{pointer}: it does not name one frame of {folder / 'rgb'}"
    else:
        target = frame if frame in names else None
        fault = f"{folder / 'rgb'}: no frame is called {shorten(frame)}"
    if target is None:
        raise InputError(
            f"{fault}. Put the base name that the labelled frame has there into target.txt."
        )
    places = places_around(names.index(target), len(names), step, reach)
    return {place: sequence.files(names[index]) for place, index in places.items()}


def _list_sequences(folder: Path) -> dict[str, Path]:
    """A link that leads nowhere is listed, so that it is refused and not passed over."""
    entries = folder.iterdir() if folder.is_dir() else ()
    return {p.name: p for p in entries if not p.name.startswith(".") and not p.is_file()}


def _read_scenes(path: Path, known: Folder, frames: dict[str, Split]) -> dict[str, str]:
    """Each frame's room, from lines of `frame room`. Lines about other frames are passed over."""
    if not path.exists():
        return {name: name for name in frames}
    find = NameFinder(known)
    scenes: dict[str, str] = {}
    for number, line in read_lines(path):
        # Either name may hold spaces, so the frame is the longest known start of the line.
        for gap in reversed(list(re.finditer(r"[\s,;]+", line.rstrip(",;")))):
            if name := find(line[: gap.start()]):
                column = re.split(r"[,;\t]", line[gap.end() :])[0]
                scene = " ".join(column.strip("\"'").split())
                if scenes.setdefault(name, scene) != scene:
                    raise InputError(
                        f"{path}, line {number}: {shorten(name)} is in two rooms. Delete one line."
                    )
                break
    if missing := frames.keys() - scenes.keys():
        raise InputError(
            f"{path}: no room for {some_names(missing)}. Give each frame a line with its base "
            "name, a space and its room."
        )
    return scenes
