"""MATLAB's two formats. Version 7.3 is HDF5, in which an array's axes come in reverse order."""

import io
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray

from lsdgf.frames.official.damage import check_start, refuse_web_page, refusing_damage

MAX_BYTES = 200_000_000  # of a file in the older format, which is read whole


def read_variables(data: bytes, name: object, *variables: str) -> list[NDArray[Any]]:
    """From a file in the older format, each flattened."""
    from scipy.io import loadmat

    refuse_web_page(data, name)
    with refusing_damage(name, f"a MAT file with {' and '.join(variables)}"):
        found = loadmat(io.BytesIO(data), variable_names=variables)
        return [found[variable].ravel() for variable in variables]


def open_hdf5(path: Path, name: object) -> h5py.File:
    with refusing_damage(name, "a MAT 7.3 file"):
        check_start(path)
        return h5py.File(path, "r", locking=False)


def read_texts(file: h5py.File, variable: str) -> list[str]:
    """A cell array of text, which is kept as references to arrays of character codes."""
    cells = file[variable][()].ravel()
    return ["".join(map(chr, file[cell][()].ravel().tolist())) for cell in cells]
