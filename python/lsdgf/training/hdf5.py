"""The HDF5 files of a prepared store: written whole, and read with one refusal for any damage."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from lsdgf.atomic import whole_file
from lsdgf.errors import InputError

AGAIN = "Run the same `lsdgf prepare` again."


@contextmanager
def created(path: Path) -> Iterator[h5py.File]:
    # HDF5 builds the file in memory, because it cannot recover from a full disk. Format 1.10 is
    # the oldest that has checksums on all its structures.
    with h5py.File.in_memory(libver=("v110", "v110")) as file:
        yield file
        file.flush()
        image = file.id.get_file_image()
    with whole_file(path) as temporary:
        temporary.write_bytes(image)


def put(group: h5py.Group, arrays: Mapping[str, NDArray[Any]]) -> None:
    for name, array in arrays.items():
        # Maps of ids shrink some fifty times. Pictures hardly do, and would be slow to read.
        packed = {"chunks": array.shape, "compression": 1} if array.ndim == 2 else {}
        group.create_dataset(name, data=array, shuffle=array.itemsize > 2, **packed)


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except OSError, LookupError, ValueError, TypeError, RuntimeError:
        raise InputError(f"{path}: missing, cut off or damaged. {AGAIN}") from None


def checksum(facts: object, arrays: Iterable[NDArray[Any]]) -> str:
    """Of the contents themselves, and not of the way in which HDF5 lays them out."""
    whole = hashlib.sha256(repr(facts).encode())
    for array in arrays:
        whole.update(np.ascontiguousarray(array))
    return whole.hexdigest()[:32]


def changed(path: Path) -> InputError:
    return InputError(f"{path}: damaged, or changed since the manifest was read. {AGAIN}")
