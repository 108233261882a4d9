"""Frames from a rolled camera."""

import math
from dataclasses import replace

import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

import lsdgf
from lsdgf.cues.arrays import resize_smooth
from lsdgf.cues.sample import Sample, make_sample
from lsdgf.cues.settings import CueSettings
from lsdgf.frames.frame import from_arrays
from lsdgf.inference.levelling import LEAST_ROLL, Levelling
from lsdgf.nets.blobs import Normalisation
from lsdgf.nets.front_end import FrontEnd


def gravity(roll):
    return math.sin(math.radians(roll)), math.cos(math.radians(roll)), 0.2


def sample(down):
    return make_sample(from_arrays(*toy.frame()[:2], toy.camera(), down), CueSettings())


@given(
    roll=st.floats(LEAST_ROLL, 180) | st.floats(-180, -LEAST_ROLL), scale=st.sampled_from([1, 2])
)
def test_down_becomes_down_and_maps_return_to_their_place(roll, scale):
    rows, columns = np.indices((60, 80))
    x, y, _ = gravity(roll)
    ramp = np.round(128 + 2 * (x * (columns - 39.5) + y * (rows - 29.5))).astype(np.uint8)
    picture = np.dstack([ramp] * 3)
    rolled = Sample(picture, picture, np.ones((60, 80), np.uint16), None, 50, roll)
    levelling = Levelling.of(rolled)
    level = levelling.apply(rolled, Normalisation())
    assert int(level.regions.sum()) == pytest.approx(60 * 80, rel=0.03)
    height, width = level.regions.shape
    middle = level.hha[height // 2 - 10 :, width // 2 - 10 :, 0][:20, :20].astype(int)
    assert np.ptp(middle, axis=1).max() <= 2
    assert (middle[-1] - middle[0]).min() > 35

    maps = resize_smooth(level.hha[..., 0].astype(np.float32), height * scale, width * scale)
    [back] = levelling.undo(maps[None])
    assert back.shape == (60 * scale, 80 * scale)
    assert abs(resize_smooth(back, 60, 80) - ramp)[3:-3, 3:-3].max() < 1.5


def test_level_frames_and_views_of_the_floor_are_left_alone():
    assert sample(gravity(-20)).roll == pytest.approx(-20)
    for down in (None, gravity(LEAST_ROLL - 1), (0.2, 0.1, 1)):
        assert Levelling.of(sample(down)) is None


@pytest.mark.parametrize("flip", [False, True])
def test_only_a_model_with_a_front_end_levels(flip):
    model, rolled = lsdgf.load(toy.MODEL, flip=flip), sample(gravity(25))
    unlevelled = model.predict_sample(replace(rolled, roll=0.0)).probabilities
    assert np.array_equal(model.predict_sample(rolled).probabilities, unlevelled)

    model.card = model.card.model_copy(update={"front_end": FrontEnd(size="small", blocks=(1,))})
    net_input, result = model.prepare(rolled), model.predict_sample(rolled)
    assert net_input.passes[0].scaled_size == (141, 157)
    toy.assert_right(result.labels)
    assert np.array_equal(model.label(net_input), result.labels)
    np.testing.assert_allclose(result.probabilities.sum(0), 1, atol=1e-4)
    assert result.gate.shape == (5, 96, 128)
