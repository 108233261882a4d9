"""When frames were taken: time stamps in their names, or in TUM's `rgb.txt` and `depth.txt`."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from lsdgf.errors import InputError
from lsdgf.frames.listing import read_lines
from lsdgf.frames.text import shorten

SUN3D_NAME = re.compile(r"\d+-(\d+)", re.ASCII)
"""The frame's number, and its time in microseconds."""

TUM_NAME = re.compile(r"\d+\.\d+", re.ASCII)
"""Its time in seconds."""

_SINCE_1970 = re.compile(r"[1-9]\d{9}(\d{3}){1,3}", re.ASCII)  # in ms, µs or ns
_ENTRY = re.compile(
    r"""["']? ([-+.\deE]++) (?!,\d+[\s,;"']) ["']?  # the time, which has no decimal comma
    [\s,;]+ ["']? (.*?\.[A-Za-z]\w*) ["']?          # the file
    [\s,;]* (\#.*)?""",
    re.VERBOSE,
)
_COMMENT = re.compile(r"#(?![A-Z][A-Z/])")  # but not a spreadsheet's #VALUE! or #N/A


def times_in_names(stems: Iterable[str]) -> dict[str, float] | None:
    """Each frame's time in seconds, if all the names hold one. A plain count is not a time."""
    times = {}
    for stem in stems:
        if TUM_NAME.fullmatch(stem):
            times[stem] = float(stem)
        elif _SINCE_1970.fullmatch(stem):
            times[stem] = int(stem) / 10 ** (len(stem) - 10)
        elif match := SUN3D_NAME.fullmatch(stem):
            times[stem] = int(match[1]) / 1e6
        else:
            return None
    return times


def read_times(path: Path) -> tuple[dict[str, Path], dict[str, float]]:
    """The files and the times, by stem, of a list with lines of `seconds file`."""
    files: dict[str, Path] = {}
    times: dict[str, float] = {}
    for number, line in read_lines(path):
        if _COMMENT.match(line) or (not files and re.match(r"\W*time", line, re.IGNORECASE)):
            continue
        seconds, name = _entry(line, f"{path}, line {number}")
        file = path.parent / name.replace("\\", "/")
        if file.stem in files:
            raise InputError(
                f"{path}, line {number}: {shorten(file.stem)} is listed twice. Delete one."
            )
        if not file.is_file():
            raise InputError(
                f"{path}, line {number}: there is no file {shorten(name)} beside the list. Add it, "
                "or delete the line."
            )
        files[file.stem], times[file.stem] = file, seconds
    if not files:
        raise InputError(f"{path}: no frames are listed. Give lines of seconds and a file name.")
    return files, times


def _entry(line: str, place: str) -> tuple[float, str]:
    match = _ENTRY.fullmatch(line)
    try:
        if match and math.isfinite(seconds := float(match[1])):
            return seconds, match[2]
    except ValueError:
        pass
    raise InputError(
        f"{place}: {shorten(line)} is not a time in seconds and a file name. Write it like "
        "1305031102.175 rgb/0001.png."
    )
