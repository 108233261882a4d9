"""`prepare`'s SOURCE -> a Source: a user's folder, official files, or their name to fetch them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lsdgf.downloads import cache_folder, fetch
from lsdgf.errors import InputError
from lsdgf.frames.dataset import DataSet
from lsdgf.frames.official.nyuv2 import NyuDepthV2
from lsdgf.frames.official.sunrgbd import SunRgbd
from lsdgf.frames.source import SPLITS, Source
from lsdgf.progress import SILENT, Progress

type Kind = type[NyuDepthV2 | SunRgbd]

KINDS: dict[str, Kind] = {"nyuv2": NyuDepthV2, "sunrgbd": SunRgbd}


class Request:
    """What SOURCE and its options ask for. Nothing is opened or downloaded before `open`."""

    def __init__(
        self,
        source: str,
        out: Path,
        downloads: Path | None = None,
        raw: Path | None = None,
        leave_out: Sequence[str] = (),
    ) -> None:
        self._path, self._raw, self._leave_out = Path(source), raw, leave_out
        self._downloads = downloads or cache_folder() / "data"
        self._fetches = source in KINDS and self._is_free(out)
        self.kind = KINDS[source] if self._fetches else _kind_at(self._path)
        """Which official data set it is. None for a user's folder."""
        if self._fetches and self._downloads.resolve().is_relative_to(out.resolve()):
            raise InputError(f"{out}: the downloads would lie in it. Choose another --out.")
        if raw and self.kind is not NyuDepthV2:
            raise InputError(
                f"--raw: {source} is not NYU-Depth v2's labelled file. A folder of your own keeps "
                "its videos in sequences/."
            )
        if raw and not raw.is_dir():
            raise InputError(f"--raw {raw}: not a folder. Give the raw dump, unpacked.")
        if leave_out and not self.kind:
            raise InputError(
                f"--leave-out: {source} is not an official data set. Take the frames off its lists."
            )

    def _is_free(self, out: Path) -> bool:
        """Whether the name is no local path, other than one that this same command has made."""
        if self._path.resolve() == self._downloads.resolve():
            return not _is_own_folder(self._path)
        if not self._path.exists(follow_symlinks=False):
            return True
        made = any(p.resolve().is_relative_to(self._path.resolve()) for p in (out, self._downloads))
        return made and not _has_lists(self._path) and not _kind_at(self._path)

    @contextmanager
    def open(self, progress: Progress = SILENT) -> Iterator[Source]:
        if not self.kind:
            yield DataSet.open(self._path)
            return
        path = self._fetch(self.kind, progress) if self._fetches else self._path
        with ExitStack() as closing:
            data = self.kind(path, closing)
            data.leave_out(self._leave_out)
            if self._raw and isinstance(data, NyuDepthV2):
                data.add_raw(self._raw)
            yield data

    def _fetch(self, kind: Kind, progress: Progress) -> Path:
        names = " and ".join(download.name for download in kind.DOWNLOADS)
        by_hand = f"save {names} in one folder and give that as SOURCE"
        main, *_ = [fetch(each, self._downloads, by_hand, progress) for each in kind.DOWNLOADS]
        return main


def _has_lists(path: Path) -> bool:
    return any((path / f"{split}.txt").exists() for split in SPLITS)


def _is_own_folder(path: Path) -> bool:
    return (path / "rgb").is_dir() and _has_lists(path)


def _kind_at(path: Path) -> Kind | None:
    if not path.exists() or _is_own_folder(path):
        return None
    kinds = [kind for kind in KINDS.values() if kind.is_at(path)]
    if len(kinds) > 1:
        files = " or ".join(str(path / kind.DOWNLOADS[0].name) for kind in kinds)
        raise InputError(f"{path}: it holds both official data sets. Give {files}.")
    return kinds[0] if kinds else None
