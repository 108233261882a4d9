"""Image files -> arrays, in the order in which the file stores its pixels."""

import ctypes
import hashlib
import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError, _imaging

from lsdgf.atomic import whole_file
from lsdgf.errors import InputError
from lsdgf.frames.colour import image_pixels
from lsdgf.frames.orientation import Orientation
from lsdgf.limits import MAX_IMAGE_BYTES, MAX_PIXELS, check_pixels

_FORMATS = ("PNG", "JPEG", "JPEG2000", "TIFF", "PPM", "BMP", "WEBP", "GIF")

# A damaged file is reported once, by name. The decoders would add nameless remarks of their own.
warnings.filterwarnings("ignore", module=r"PIL\.")
logging.getLogger("PIL").addHandler(logging.NullHandler())
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
with suppress(AttributeError):  # a Pillow built without libtiff
    ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler(None)

# NumPy's default float makes 64-bit TIFFs, which Pillow can unpack but does not list.
TiffImagePlugin.OPEN_INFO.setdefault((TiffImagePlugin.II, 1, (3,), 1, (64,), ()), ("F", "F;64F"))


@dataclass(frozen=True)
class InMemory:
    """A file that has been read already, such as a member of an archive."""

    name: str
    data: bytes

    def __str__(self) -> str:
        return self.name

    def read_bytes(self) -> bytes:
        return self.data


@contextmanager
def _decoding(path: Path | InMemory) -> Iterator[None]:
    """Refuse `path` by name, whichever of their many exceptions the decoders raise."""
    try:
        if isinstance(path, Path):
            _check_file(path)
        yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(
            f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
        ) from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path}: not an image that can be read. Give a whole PNG, JPEG, TIFF, JPEG 2000, "
            "PNM, PFM, BMP or WebP file."
        ) from None
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{path}: {error.strerror}. Check the path.") from None
        raise InputError(
            f"{path}: the file is cut off, damaged or not what its name says. "
            "Copy or export it again."
        ) from error


def _check_file(path: Path) -> None:
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise InputError(
            f"{path}: over the limit of {MAX_IMAGE_BYTES // 10**6} MB. Give one frame a file."
        )
    if not path.is_file():
        raise InputError(f"{path}: a folder or a pipe, not a file. Give one picture's file.")


def file_checksum(path: Path) -> bytes:
    with _decoding(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@contextmanager
def _opened(path: Path | InMemory) -> Iterator[tuple[Image.Image, Orientation]]:
    """The image, not yet decoded, once its header is within the limits and its checksums hold."""
    file = path if isinstance(path, Path) else io.BytesIO(path.data)  # Pillow rewinds it.
    with _decoding(path):
        with Image.open(file, formats=_FORMATS) as image:
            check_pixels(image.height, image.width, path)
            image.verify()
        with Image.open(file, formats=_FORMATS) as image:
            yield image, Orientation.from_exif(image.getexif().get(ExifTags.Base.Orientation))


def _as_stored(pixels: NDArray[Any], image: Image.Image, orientation: Orientation) -> NDArray[Any]:
    """Both decoders turn a TIFF upright unasked, and no other format."""
    return orientation.stored(pixels) if image.format == "TIFF" else pixels


def pixel_count(path: Path) -> int:
    """From the header. It is 0 for a bad file, which is refused when it is read."""
    with suppress(InputError), _opened(path) as (image, _):
        return image.width * image.height
    return 0


def stored_size(path: Path) -> tuple[int, int] | None:
    """Height and width, without reading further. None for a file that has no such header."""
    with suppress(InputError), _decoding(path), Image.open(path, formats=_FORMATS) as image:
        return image.height, image.width
    return None


def read_colour(path: Path | InMemory) -> tuple[NDArray[Any], Orientation]:
    with _opened(path) as (image, orientation):
        return _as_stored(image_pixels(image), image, orientation), orientation


def read_values(path: Path | InMemory, what: str) -> NDArray[Any]:
    """The exact numbers in a depth or label file: a palette's indices, and all 16 bits."""
    if isinstance(path, Path) and path.suffix.lower() == ".npy":
        return _read_npy(path)
    with _opened(path) as (image, orientation):
        if image.format in ("JPEG", "MPO"):
            raise InputError(
                f"{path}: JPEG is lossy and 8-bit, so it cannot hold {what}. "
                "Export the original as PNG."
            )
        # Pillow stretches PGM and JPEG 2000 values to the full range, and cuts colour to 8 bits.
        stretched = image.format in ("PPM", "JPEG2000") and image.mode not in ("F", "1")
        if stretched or image.mode in ("RGB", "RGBA"):
            pixels = _read_with_opencv(path, image)
        else:
            pixels = np.asarray(image)
        return _as_stored(pixels, image, orientation)


def _read_with_opencv(path: Path | InMemory, image: Image.Image) -> NDArray[Any]:
    if image.format != "JPEG2000":
        image.load()  # Pillow finds damage in silence; OpenCV's libpng would print.
    data = _bare_png(path.read_bytes()) if image.format == "PNG" else path.read_bytes()
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("OpenCV cannot decode it")
    return pixels if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def _bare_png(data: bytes) -> bytes:
    """Only the header and the pixels, since libpng prints remarks on colour profiles and such."""
    kept, start = [data[:8]], 8
    while (kind := data[start + 4 : start + 8]) not in (b"IEND", b""):
        end = start + 12 + int.from_bytes(data[start : start + 4])
        if kind in (b"IHDR", b"IDAT"):
            kept.append(data[start:end])
        start = end
    return b"".join([*kept, b"\0\0\0\0IEND\xaeB`\x82"])


def _read_npy(path: Path) -> NDArray[Any]:
    with _decoding(path):
        mapped = np.lib.format.open_memmap(path, mode="r").squeeze()
        if mapped.ndim not in (2, 3) or mapped[0, 0].size > 4 or mapped.dtype.kind not in "biuf":
            raise InputError(
                f"{path}: an array of {mapped.dtype} and shape {mapped.shape} is not a picture. "
                "Save one frame a file, as height x width numbers."
            )
        check_pixels(mapped.shape[0], mapped.shape[1], path)
        return np.array(mapped)


def check_png_name(path: Path) -> None:
    if path.suffix.lower() != ".png" or path.is_dir():
        raise InputError(f"{path}: the output is a PNG file. Give a file name that ends in .png.")


def write_png(path: Path, pixels: NDArray[Any] | Image.Image) -> None:
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    with whole_file(path) as temporary:
        image.save(temporary, "PNG", compress_level=3)
