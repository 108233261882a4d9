import numpy as np
import pytest
from frame_files import LABEL, METRES, RGB
from official_files import Server, write_nyu, write_sun

from lsdgf.frames.official.opening import KINDS
from lsdgf.training.store import Store


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """No test can reach the data sets' real addresses, or the user's cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with Server() as server:
        for kind in KINDS.values():
            stand_ins = tuple(server.publish(each.name, b"stand-in") for each in kind.DOWNLOADS)
            monkeypatch.setattr(kind, "DOWNLOADS", stand_ins)
        yield server


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def prepare(cli, out):
    return lambda source, *options: cli("prepare", source, "--out", out, *options)


@pytest.fixture
def prepared(prepare, out):
    def prepared(source, *options):
        prepare(source, *options).succeeded()
        return Store.open(out)

    return prepared


@pytest.fixture
def nyu(tmp_path):
    """Three frames of 64x48. Their labels are the last of the 894 values, and 0, 21, 11 and 8."""
    label = LABEL.astype(np.uint16) + 887
    label[0, :4] = 0, 21, 11, 8
    frames = ((RGB // number, METRES, label) for number in (1, 2, 3))
    scenes = ["cafe_0001a", "nyu_office_0", "cafe_0001b"]
    return write_nyu(tmp_path / "nyu", frames, scenes, train=[3, 1], test=[2])


@pytest.fixture
def sun(tmp_path):
    return write_sun(tmp_path / "sun")
