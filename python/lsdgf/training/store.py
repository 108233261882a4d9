"""Prepared data: a manifest and an HDF5 file for each frame or sequence. The folder can move."""

import hashlib
import statistics
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from lsdgf.cues.sample import Sample
from lsdgf.cues.settings import CueSettings
from lsdgf.errors import InputError
from lsdgf.frames.classes import Classes
from lsdgf.frames.listing import some_names
from lsdgf.frames.source import SPLITS, Split
from lsdgf.stored import Card, Strict
from lsdgf.training import hdf5
from lsdgf.training.store_sequence import SequenceEntry, View, read_view, sequence_path

FRAMES = "frames"
INCOMPLETE = "INCOMPLETE.txt"  # is there for as long as the frames may differ from the manifest

_ARRAYS = ("rgb", "hha", "regions", "label")


class Entry(Strict):
    split: Split
    scene: str
    focal: float = Field(gt=0)
    digest: str
    sequence: SequenceEntry | None = Field(default=None, exclude_if=lambda entry: entry is None)


class Manifest(Card):
    FILE: ClassVar[str] = "manifest.json"
    FORMAT: ClassVar[str] = "prepared data set"
    VERSION: ClassVar[int] = 1

    classes: Classes
    cues: CueSettings
    crop: str | None
    frames: dict[Annotated[str, Field(pattern=r"^[^/\x00]+$")], Entry] = Field(min_length=1)


class Store:
    """A complete prepared data set. Any number of threads may read it."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self.classes = manifest.classes
        self.cues = manifest.cues
        self.crop = manifest.crop
        self.splits: dict[str, list[str]] = {
            split: [name for name, entry in manifest.frames.items() if entry.split == split]
            for split in SPLITS
        }
        self.focal = statistics.median(entry.focal for entry in manifest.frames.values())

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        folder = Path(folder)
        if (folder / INCOMPLETE).exists():
            raise InputError(f"{folder}: this prepared data set is incomplete. {hdf5.AGAIN}")
        if (folder / "rgb").is_dir() and not (folder / Manifest.FILE).exists():
            raise InputError(
                f"{folder}: these frames are not prepared. Run `lsdgf prepare` on them first, and "
                "give its --out here."
            )
        manifest = Manifest.read(folder)
        if missing := [
            name
            for name, entry in manifest.frames.items()
            if not frame_path(folder, name).is_file()
            or (entry.sequence and not sequence_path(folder, name).is_file())
        ]:
            raise InputError(
                f"{folder}: this prepared data set is incomplete, lacking {some_names(missing)}. "
                f"{hdf5.AGAIN}"
            )
        return cls(folder, manifest)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal contents, wherever and whenever they were prepared."""
        whole = hashlib.sha256(repr(self.classes.names).encode())
        for name, entry in self.manifest.frames.items():
            whole.update(repr((name, entry.split, entry.scene, entry.digest)).encode())
            if entry.sequence:
                whole.update(entry.sequence.digest.encode())
        return whole.hexdigest()

    def scene(self, name: str) -> str:
        """The room that a frame shows. Without `scenes.txt`, each frame is a room of its own."""
        return self.manifest.frames[name].scene

    def read(self, name: str) -> Sample:
        path = frame_path(self.folder, name)
        sample, _ = read_sample(path)
        if digest(sample) != self.manifest.frames[name].digest:
            raise hdf5.changed(path)
        return sample

    def offsets(self, name: str) -> list[int]:
        """Where the other views of a frame lie in its sequence. Without one, there are none."""
        sequence = self.manifest.frames[name].sequence
        return sequence.offsets if sequence else []

    def view(self, name: str, offset: int) -> View:
        """The view at one of a frame's `offsets`; at 0, the labelled frame itself."""
        if not offset:
            return View.of_target(self.read(name))
        sequence = self.manifest.frames[name].sequence
        assert sequence
        return read_view(sequence_path(self.folder, name), sequence, offset)


def frame_path(folder: Path, name: str) -> Path:
    return folder / FRAMES / f"{name}.h5"


def digest(sample: Sample) -> str:
    facts = sample.rgb.shape, float(sample.focal)
    return hdf5.checksum(facts, (getattr(sample, name) for name in _ARRAYS))


def write_sample(path: Path, sample: Sample, note: str) -> None:
    """`note` is the writer's own record of where the sample came from."""
    with hdf5.created(path) as file:
        file.attrs.update(
            version=Manifest.VERSION, focal=sample.focal, note=np.bytes_(note.encode())
        )
        hdf5.put(file, {name: getattr(sample, name) for name in _ARRAYS})


def read_sample(path: Path) -> tuple[Sample, str]:
    """A frame file's sample and note."""
    with hdf5.opened(path) as file:
        rgb, hha, regions, label = (file[name][()] for name in _ARRAYS)
        sample = Sample(rgb, hha, regions, label, float(file.attrs["focal"]))
        return sample, file.attrs["note"].decode()
