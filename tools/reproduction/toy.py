"""Stand-ins for the data and the recipes. A table then takes seconds, and means nothing."""

from pathlib import Path

from lsdgf.cues.settings import CueSettings
from lsdgf.frames.classes import load_classes
from lsdgf.progress import Progress
from lsdgf.synthetic.filmed_rooms import write_filmed_rooms
from lsdgf.training.prepare import prepare
from lsdgf.training.store import Store
from reproduction.bootstrap import FEWEST_ROOMS

_SHARED = ("iterations=1", "batch=1", "widths=[4,4,4,4,4]", "depths=[1,1,1,1,1]", "crop_size=33")
CHANGES = {
    "tiny": (*_SHARED, "branch_width=4", "rates=[1]"),
    "std2p-tiny": (*_SHARED, "fc_width=4"),
}


def toy_data(out: Path, name: str, preset: str, progress: Progress) -> Store:
    """Rendered rooms, whose seven labels pass for the first of the classes `preset`."""
    rooms = out / "toy-rooms"
    if not rooms.exists():
        write_filmed_rooms(rooms, 2, FEWEST_ROOMS, 2, (32, 24), progress=progress)
    cues = CueSettings(region_count=12)
    return prepare(rooms, out / f"toy-{name}", load_classes(preset), cues=cues, progress=progress)
