"""Large published files: fetched with progress, resumed where they broke off, and checked."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lsdgf.errors import InputError
from lsdgf.progress import SILENT, Progress
from lsdgf.stored import locked

MB = 10**6
_PATIENCE = 60.0  # seconds of silence from the server


@dataclass(frozen=True)
class Download:
    url: str
    size: int
    checksum: str
    algorithm: str = "sha256"

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def is_in(self, path: Path) -> bool:
        if path.stat().st_size != self.size:
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, self.algorithm).hexdigest() == self.checksum


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lsdgf")


@contextmanager
def counting_bytes(
    progress: Progress, title: str, size: int, done: int = 0
) -> Iterator[Callable[[float], None]]:
    """Yields a function that is told how many bytes are there by now, and shows megabytes."""
    shown = done // MB
    with progress.task(f"{title}, MB", size // MB, shown) as advance:

        def reached(count: float) -> None:
            nonlocal shown
            while shown < min(count, size) // MB:
                shown += 1
                advance()

        yield reached


def fetch(download: Download, folder: Path, by_hand: str, progress: Progress = SILENT) -> Path:
    """The checked file in `folder`. `by_hand` is the way out if the server does not give it."""
    path = folder / download.name
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder, lambda: progress.say(f"Waiting for another download into {folder}.")):
            if not path.exists():
                _download(download, path, by_hand, progress)
                return path
    progress.say(f"Checking {path}.")
    if not download.is_in(path):  # It may be the user's own copy, so it stays.
        raise InputError(
            f"{path}: cut off, damaged or not the published file. Delete it to download it again."
        )
    return path


def _download(download: Download, path: Path, by_hand: str, progress: Progress) -> None:
    import httpx2

    partial = path.with_name(f"{path.name}.partial")
    partial.touch()
    done = furthest = partial.stat().st_size
    progress.say(f"{'Resuming' if done else 'Downloading'} {download.url} into {path.parent}.")
    with counting_bytes(progress, download.name, download.size, done) as reached:
        while furthest < download.size:
            try:
                _receive(download, partial, reached)
                fault = "the server ended it early"
            except (httpx2.HTTPError, _WrongAnswer) as error:
                fault = str(error).rstrip(".") or type(error).__name__
            # A broken connection is opened again for as long as that gets further.
            if partial.stat().st_size <= furthest:
                raise InputError(
                    f"{download.url}: the download failed ({fault}).\n"
                    f"Run the same command again to resume it, or {by_hand}."
                )
            furthest = partial.stat().st_size
    if not download.is_in(partial):
        partial.unlink()
        raise InputError(
            f"{download.url}: the download has the wrong checksum, and was deleted.\n"
            f"Run the same command again, or {by_hand}."
        )
    partial.replace(path)


class _WrongAnswer(Exception):
    pass


def _receive(download: Download, partial: Path, reached: Callable[[float], None]) -> None:
    """One request for the rest. What is there is kept unless the answer is the whole file."""
    import httpx2

    start = partial.stat().st_size
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with httpx2.stream(
        "GET", download.url, headers=headers, follow_redirects=True, timeout=_PATIENCE
    ) as answer:
        if answer.status_code == httpx2.codes.OK:
            start = 0
        elif answer.status_code != httpx2.codes.PARTIAL_CONTENT:
            raise _WrongAnswer(f"the server answered {answer.status_code} {answer.reason_phrase}")
        elif not answer.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
            raise _WrongAnswer("the server sent another part than was asked for")
        if answer.headers.get("Content-Type", "").startswith("text/html"):
            raise _WrongAnswer("the server sent a web page in place of the file")
        if not start and answer.headers.get("Content-Length") not in (None, str(download.size)):
            raise _WrongAnswer(f"the server's file does not have the {download.size:,} bytes")
        with partial.open("ab" if start else "wb") as file:
            for piece in answer.iter_raw():
                file.write(piece)
                reached(file.tell())
                if file.tell() > download.size:
                    return
