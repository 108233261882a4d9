"""How the depth of a whole run was understood."""

import statistics
from array import array

from lsdgf.frames.frame import Reading


class ReadingSummary:
    """Gathers frames' readings, and prints like one: the units, the middle median, the cameras."""

    def __init__(self) -> None:
        self._units: dict[str, None] = {}
        self._cameras: dict[str, None] = {}
        self._medians = array("f")

    def __bool__(self) -> bool:
        return bool(self._medians)

    def add(self, reading: Reading) -> None:
        self._units[reading.unit] = self._cameras[reading.camera] = None
        self._medians.append(reading.median)

    def __str__(self) -> str:
        first, *others = self._cameras
        camera = f"{first}, and {len(others)} more for other frames" if others else first
        return str(Reading(" and ".join(self._units), statistics.median(self._medians), camera))
