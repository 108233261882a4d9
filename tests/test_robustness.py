"""tools/robustness.py."""

import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import toy

import lsdgf
from lsdgf.cues.gravity import estimate_gravity
from lsdgf.cues.surface import fit_surface
from lsdgf.frames.frame import Frame


@pytest.fixture(scope="module")
def tool():
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[1] / "tools" / "robustness.py"))


@pytest.fixture(scope="module")
def room():
    """A level camera, 1.2 m above the floor and 3 m from a wall."""
    down = np.indices((240, 320))[0] - 119.5
    depth = np.minimum(3, 1.2 * 200 / down.clip(1e-3)).astype(np.float32)
    label = np.where(depth < 3, 2, 1).astype(np.uint8)
    camera = lsdgf.Camera(200, 200, 159.5, 119.5)
    return Frame(np.dstack([100 * label] * 3), depth, camera, label=label)


def test_a_rolled_frame_has_its_gravity_turned_and_the_same_things_labelled(tool, room):
    changes = tool.rolled, tool.level
    rolled, level = (change(room, np.random.default_rng(0)) for change in changes)
    for frame, expected in ((rolled, tool.ROLL), (level, 0)):
        assert frame.depth.all()
        x, y, _ = estimate_gravity(fit_surface(frame.depth, frame.camera))
        assert abs(np.degrees(np.arctan2(x, y))) == pytest.approx(expected, abs=1)
    areas = (np.bincount(frame.label.ravel()) for frame in (rolled, level))
    np.testing.assert_allclose(*areas, rtol=0.05)


def test_the_sensor_leaves_a_shadow_and_errs_more_at_a_distance(tool, room):
    depth = np.full((240, 320), 4, np.float32)
    depth[:, 100:200] = 1
    found = tool.sensed(replace(room, depth=depth), np.random.default_rng(0)).depth
    assert np.mean(found[:, 202:208] == 0) > 0.95
    near, far = (part[part > 0] for part in (found[:, 110:190], found[:, 230:]))
    assert near.size > 0.6 * 240 * 80
    assert 0 < 8 * near.std() < far.std()
    assert far.mean() == pytest.approx(4, abs=0.05)


def test_only_the_held_out_rooms_are_scored(tool, tmp_path):
    data, run = tmp_path / "data", tmp_path / "run"
    toy.write_frames(data, "abc")
    texts = {"train": "a\nb", "test": "c", "scenes": "a x\nb y\nc y", "camera": toy.camera()}
    for name, text in texts.items():
        (data / f"{name}.txt").write_text(text)
    shutil.copytree(toy.MODEL, run / "model")
    with pytest.raises(lsdgf.InputError, match="validation_rooms"):
        tool.measure(run, data, ["half"])
    (run / "validation.json").write_text(json.dumps({"rooms": ["y"]}))
    scores = tool.measure(run, data, list(tool.TRIALS))
    assert len(scores) == 5
    for each in scores.values():
        assert [frame.name for frame in each.per_frame] == ["b"]
        assert each.summary()["pixel_accuracy"] > 80
