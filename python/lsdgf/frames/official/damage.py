"""One refusal for a published file that did not arrive whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lsdgf.errors import InputError

HEAD = 512  # bytes


def refuse_web_page(head: bytes, name: object) -> None:
    """A server's error or log-in page is often saved under the name of the file."""
    if head[:HEAD].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise InputError(f"{name}: this is a web page, not the data. Download the file again.")


def check_start(path: Path) -> None:
    with path.open("rb") as file:
        refuse_web_page(file.read(HEAD), path)


@contextmanager
def refusing_damage(name: object, what: str) -> Iterator[None]:
    """The libraries raise all kinds of exception for a bad file, and name it in none."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{name}: {error.strerror}. Check the path.") from None
        raise InputError(f"{name}: cut off, damaged or not {what}. Download it again.") from error
