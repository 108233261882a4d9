import numpy as np
import pytest
import toy
from PIL import Image

import lsdgf
from lsdgf.synthetic import film


@pytest.fixture(scope="session")
def model():
    return lsdgf.load(toy.MODEL)


@pytest.fixture(scope="session")
def shots():
    return list(film(9, (64, 48), seed=3))


@pytest.fixture
def frames(shots):
    return [(shot.rgb, shot.depth) for shot in shots]


@pytest.fixture
def camera(shots):
    return shots[0].camera


@pytest.fixture
def passes(model, monkeypatch):
    """One entry for each pass through `model`'s net."""
    made, forward = [], model._network.forward
    monkeypatch.setattr(model._network, "forward", lambda blobs: made.append(1) or forward(blobs))
    return made


@pytest.fixture
def folder(tmp_path, frames, camera):
    """`frames` as the files 0 to 8, with their camera."""
    for kind, pictures in zip(("rgb", "depth"), zip(*frames, strict=True), strict=True):
        (tmp_path / kind).mkdir()
        for index, picture in enumerate(pictures):
            Image.fromarray(picture).save(tmp_path / kind / f"{index}.png")
    np.savetxt(tmp_path / "camera.txt", [camera.fx, camera.fy, camera.cx, camera.cy])
    return tmp_path
