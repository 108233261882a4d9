"""The versioned JSON file at the top of each stored folder: prepared data, a run or a model."""

import fcntl
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from lsdgf.atomic import write_text
from lsdgf.errors import InputError


class Strict(BaseModel):
    """Immutable settings that refuse unknown keys and numbers that are not finite."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def describe(error: ValidationError) -> str:
    """The first fault of a failed validation, as `key: cause`."""
    fault = error.errors()[0]
    key = repr(".".join(map(str, fault["loc"]))[:200])[1:-1]  # It is the user's: keep it one line.
    cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
    return f"{key}: {cause}" if key else cause


class Card(Strict):
    """Subclasses name their file, their format and the newest version that they can read."""

    FILE: ClassVar[str]
    FORMAT: ClassVar[str]
    VERSION: ClassVar[int]

    def write(self, folder: Path) -> None:
        fields = {"format": self.FORMAT, "version": self.VERSION} | self.model_dump(mode="json")
        write_text(folder / self.FILE, json.dumps(fields, indent=1) + "\n")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / cls.FILE
        advice = f"Give the folder of a whole {cls.FORMAT}."
        try:
            fields = json.loads(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. {advice}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: not valid JSON ({error}). {advice}") from None
        if not isinstance(fields, dict) or fields.pop("format", None) != cls.FORMAT:
            raise InputError(f"{path}: its format is not '{cls.FORMAT}'. {advice}")
        version = fields.pop("version", None)
        if isinstance(version, int) and version > cls.VERSION:
            raise InputError(
                f"{path}: {cls.FORMAT} version {version} is newer than this release reads "
                f"({cls.VERSION}). Upgrade lsdgf."
            )
        if version != cls.VERSION:
            raise InputError(f"{path}: {version!r} is not a format version. {advice}")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"{path}: {describe(error)}. {advice}") from None


@contextmanager
def locked(folder: Path, waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """Hold `folder` for this process alone. The lock ends with the process, however it dies.

    If another has it, that is refused; or `waiting` is called, and the other is awaited.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not waiting:
                raise InputError(
                    f"{folder}: another process is writing here. Wait for it, or choose another "
                    "--out."
                ) from None
            waiting()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
