"""A published tree of files, zipped or unpacked.

A zip file is read in place. No member is ever written under its own name, so none can write
outside a folder.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from zipfile import ZipFile, ZipInfo

from lsdgf.errors import InputError
from lsdgf.frames.images import InMemory
from lsdgf.frames.official.damage import check_start, refusing_damage
from lsdgf.frames.text import read_bytes

_PIECE = 2**22


class Unpacked:
    def __init__(self, path: Path) -> None:
        self.path = path

    def name(self, member: str) -> str:
        return str(self.path / member)

    def read(self, member: str, limit: int) -> InMemory:
        return InMemory(self.name(member), read_bytes(self.path / member, limit))

    @contextmanager
    def on_disk(self, member: str, limit: int) -> Iterator[Path]:
        yield self.path / member


class Zipped:
    """Members are named from below `top`, the folder that the archive unpacks to."""

    def __init__(self, path: Path, top: str, closing: ExitStack) -> None:
        self.path = path
        self._top = top
        self._lock = threading.Lock()
        with refusing_damage(path, "a zip file"):
            check_start(path)
            self._zip = closing.enter_context(ZipFile(path))

    def name(self, member: str) -> str:
        return f"{self.path}/{self._top}/{member}"

    def read(self, member: str, limit: int) -> InMemory:
        with self._lock:
            return InMemory(self.name(member), b"".join(self._pieces(member, limit)))

    @contextmanager
    def on_disk(self, member: str, limit: int) -> Iterator[Path]:
        """A temporary copy, for a reader that seeks. Once open, it outlives the block."""
        with NamedTemporaryFile(prefix="lsdgf-") as copy:
            copy.writelines(self._pieces(member, limit))
            copy.flush()
            yield Path(copy.name)

    def _pieces(self, member: str, limit: int) -> Iterator[bytes]:
        entry = self._entry(member, limit)
        with refusing_damage(self.name(member), "as published"), self._zip.open(entry) as file:
            while piece := file.read(_PIECE):
                yield piece

    def _entry(self, member: str, limit: int) -> ZipInfo:
        try:
            entry = self._zip.getinfo(f"{self._top}/{member}")
        except KeyError:
            raise InputError(
                f"{self.path}: it holds no {self._top}/{member}. Download it again."
            ) from None
        if entry.file_size > limit:
            raise InputError(
                f"{self.name(member)}: over the limit of {limit:,} bytes. Is it the right file?"
            )
        return entry


def open_tree(path: Path, top: str, closing: ExitStack) -> Unpacked | Zipped:
    return Unpacked(path) if path.is_dir() else Zipped(path, top, closing)
