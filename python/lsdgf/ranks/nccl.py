"""Summing gradients from GPU to GPU, with NVIDIA's NCCL. Names and types are those of nccl.h."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lsdgf.errors import InputError, RunError
from lsdgf.ranks.team import Team

LIBRARY = "libnccl.so.2"
CONSTANTS = {"ncclSuccess": 0, "ncclInvalidUsage": 5, "ncclSum": 0, "ncclFloat32": 7}

_DEFAULT_STREAM = None  # Caffe's, so the sums follow the backward pass and precede the update.


class UniqueId(ctypes.Structure):
    _fields_ = (("internal", ctypes.c_ubyte * 128),)


# Each function's result, and then its parameters.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "ncclGetUniqueId": (c_int, POINTER(UniqueId)),
    "ncclCommInitRank": (c_int, POINTER(c_void_p), c_int, UniqueId, c_int),
    "ncclCommFinalize": (c_int, c_void_p),
    "ncclCommDestroy": (c_int, c_void_p),
    "ncclGroupStart": (c_int,),
    "ncclGroupEnd": (c_int,),
    "ncclAllReduce": (c_int, c_void_p, c_void_p, c_size_t, c_int, c_int, c_void_p, c_void_p),
    "ncclGetErrorString": (c_char_p, c_int),
    "ncclGetLastError": (c_char_p, c_void_p),
}


def wheel_file(name: str) -> Path | None:
    """A file of NVIDIA's wheel, if that is installed."""
    spec = find_spec("nvidia")
    paths = (Path(root, "nccl", name) for root in (spec and spec.submodule_search_locations) or ())
    return next(filter(Path.exists, paths), None)


def load() -> Any:
    """As for NVIDIA's other libraries, the wheel comes first, and then the system's search path."""
    try:
        library = ctypes.CDLL(wheel_file(f"lib/{LIBRARY}") or LIBRARY)
    except OSError as error:
        raise InputError(
            f"Training on several GPUs needs NCCL ({error}). Install lsdgf's `gpu` extra."
        ) from None
    for name, (result, *parameters) in PROTOTYPES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


class Communicator:
    """The current devices of a team's ranks, connected."""

    def __init__(self, team: Team) -> None:
        self.nccl, self.handle = load(), c_void_p()
        self.operation = CONSTANTS["ncclSum"]
        shared = UniqueId.from_buffer_copy(team.lead(self._new_id))
        result = self.nccl.ncclCommInitRank(byref(self.handle), team.size, shared, team.rank)
        if result == CONSTANTS["ncclInvalidUsage"]:
            raise InputError(
                f"NCCL refused these {team.size} ranks ({self._cause(result)}).\n"
                "Start no more ranks on a machine than it has GPUs."
            )
        self._check(result)

    def add_up(self, blobs: Sequence[Any]) -> None:
        """Queue the sums of the blobs' gradients, as one operation. Nothing is copied."""
        buffers = [(blob._gpu_diff_ptr, blob.count) for blob in blobs]
        how = CONSTANTS["ncclFloat32"], self.operation, self.handle, _DEFAULT_STREAM
        self._check(self.nccl.ncclGroupStart())
        for address, count in buffers:
            self._check(self.nccl.ncclAllReduce(address, address, count, *how))
        self._check(self.nccl.ncclGroupEnd())

    def close(self) -> None:
        self._check(self.nccl.ncclCommFinalize(self.handle))
        self._check(self.nccl.ncclCommDestroy(self.handle))

    def _new_id(self) -> bytes:
        self._check(self.nccl.ncclGetUniqueId(byref(made := UniqueId())))
        return bytes(made)

    def _check(self, result: int) -> None:
        if result != CONSTANTS["ncclSuccess"]:
            raise RunError(f"NCCL failed ({self._cause(result)}).")

    def _cause(self, result: int) -> str:
        words = self.nccl.ncclGetErrorString(result), self.nccl.ncclGetLastError(self.handle)
        text = b": ".join(filter(None, words)).decode(errors="replace")
        return " ".join(text.split()).rstrip(".")
