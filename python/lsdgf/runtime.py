"""Loading Caffe for our own use: quiet, on the chosen device, at the chosen precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from tempfile import NamedTemporaryFile
from typing import Any

from lsdgf import ranks
from lsdgf.errors import InputError

_GLOG_FATAL = 3


def _import_caffe() -> Any:
    import caffe

    # Failures arrive as exceptions, so Caffe's log only repeats them unless the user asks for it.
    if "GLOG_minloglevel" not in os.environ:
        caffe._caffe.set_log_level(_GLOG_FATAL)
    return caffe


def check_gpu() -> None:
    """Refuse, with the reason, unless a GPU can be used."""
    if obstacle := _import_caffe()._caffe.gpu_obstacle():
        raise InputError(f"No usable GPU: {obstacle} Leave out --gpu to run on the CPU.")


@cache
def _gpu_count() -> int:
    return len(_import_caffe()._caffe.gpu_names())


def load_caffe(gpu: bool = False, precision: str | None = None) -> Any:
    """Return pycaffe. The device holds for the calling thread, the precision for the process."""
    caffe = _import_caffe()
    if gpu:
        check_gpu()
        caffe.set_mode_gpu()
        if (team := ranks.current()).size > 1:
            caffe.set_device(team.place % _gpu_count())
    else:
        caffe.set_mode_cpu()
    try:
        if precision is not None:
            caffe.set_precision(precision)
        caffe._caffe.build_info()  # reads LSDGF_ENGINE and LSDGF_PRECISION
    except RuntimeError as error:
        raise InputError(str(error)) from None
    return caffe


@contextmanager
def as_prototxt(message: Any) -> Iterator[str]:
    """The name of a file that holds a net or a solver. Caffe reads them only from files."""
    with NamedTemporaryFile("w", encoding="utf-8", suffix=".prototxt") as file:
        print(message, file=file, flush=True)
        yield file.name
