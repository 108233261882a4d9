"""Pretrained weights: downloaded once into Hugging Face's cache, and checked at every use."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import constants

from lsdgf.downloads import MB, Download, counting_bytes
from lsdgf.errors import InputError
from lsdgf.progress import SILENT, Progress

FOLDER_VARIABLE = "LSDGF_PRETRAINED"
FILE = "model.safetensors"

_LONGEST_WAIT = 24 * 3600  # seconds. From 25 days on, the HTTP client overflows as it connects.


@dataclass(frozen=True)
class Source:
    repository: str
    revision: str
    sha256: str
    size: int

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{FILE}"

    @property
    def in_cache(self) -> Path:
        """By the cache's documented layout: the library's own look-up takes 0.2 s to import."""
        folder = "--".join(["models", *self.repository.split("/")])
        return Path(constants.HF_HUB_CACHE, folder, "snapshots", self.revision, FILE)

    def is_in(self, path: Path) -> bool:
        return Download(self.url, self.size, self.sha256).is_in(path)


SOURCES = {
    "dinov2-small": Source(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        88_249_960,
    ),
    "dinov2-base": Source(
        "facebook/dinov2-base",
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
        346_345_912,
    ),
    "dinov2-large": Source(
        "facebook/dinov2-large",
        "47b73eefe95e8d44ec3623f8890bd894b6ea2d6c",
        "399fba97a95f22c36834418bc69373364a99af3a1153da1c0fb31db567c92e23",
        1_217_522_888,
    ),
    "vgg16": Source(
        "timm/vgg16.tv_in1k",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        553_432_986,
    ),
}


def fetch(name: str, progress: Progress = SILENT, folder: Path | None = None) -> Path:
    """The local file of the weights called `name`, with its checksum checked.

    With a `folder`, or one in $LSDGF_PRETRAINED, the file must be there: nothing is downloaded.
    """
    if name not in SOURCES:
        raise InputError(f"{name!r}: no such pretrained weights. Known: {', '.join(SOURCES)}.")
    source, path = SOURCES[name], location(name, folder)
    if path != source.in_cache:
        if not path.is_file():
            raise InputError(f"{path}: no such file. Download {source.url} to there.")
        if not source.is_in(path):
            raise InputError(f"{path}: damaged, or other weights. Download {source.url} to there.")
        return path
    if path.is_file():
        if source.is_in(path):
            return path
        progress.say(f"{path} is damaged: downloading it again.")
        path.resolve().unlink()  # A link into the cache's blobs, which would be linked anew.
    _download(name, progress)
    if not source.is_in(path):
        path.resolve().unlink()
        raise InputError(f"{name}: the download has the wrong checksum. {_by_hand(name)}")
    return path


def location(name: str, folder: Path | None = None) -> Path:
    """Where `fetch` looks. A named folder has a subfolder for each name, or is that subfolder."""
    source = SOURCES[name]
    named = folder or os.environ.get(FOLDER_VARIABLE)
    if not named:
        return source.in_cache
    below, direct = Path(named, name, FILE), Path(named, FILE)
    fits = direct.is_file() and direct.stat().st_size == source.size
    return direct if fits and not below.exists() else below


def _by_hand(name: str) -> str:
    return (
        f"Try again, or save {SOURCES[name].url} as FOLDER/{name}/{FILE} "
        f"and set {FOLDER_VARIABLE}=FOLDER."
    )


def _download(name: str, progress: Progress) -> None:
    import httpx2
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from tqdm import tqdm

    source = SOURCES[name]
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    progress.say(f"Downloading {source.repository} ({source.size // MB} MB), once.")
    with counting_bytes(progress, name, source.size) as reached:

        class Relay(tqdm):  # type: ignore[misc]
            """Passes the count on. The library may keep two, of bytes received and written."""

            def __init__(self, **options: Any) -> None:
                super().__init__(**options | {"file": io.StringIO(), "disable": False})

            def update(self, n: float | None = 1) -> None:
                super().update(n)
                reached(self.n)

        try:
            # Without a network this fails at once, where the download would retry for long.
            url = hf_hub_url(source.repository, FILE, revision=source.revision)
            get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
            hf_hub_download(source.repository, FILE, revision=source.revision, tqdm_class=Relay)
        except (OSError, httpx2.HTTPError) as error:
            if isinstance(error, OSError) and error.errno:  # The disk's fault, not the network's.
                raise
            raise InputError(
                f"{name}: not in the cache, and the download failed ({type(error).__name__}).\n"
                + _by_hand(name)
            ) from None
