"""Flip and multi-scale testing."""

from dataclasses import replace

import numpy as np
import pytest
import toy

import lsdgf
from lsdgf.cues.sample import make_sample
from lsdgf.frames.frame import from_arrays


@pytest.fixture(scope="module")
def sample():
    frame = from_arrays(*toy.frame()[:2], toy.camera())
    return make_sample(frame, lsdgf.load(toy.MODEL).card.cues)


def test_flip_is_the_mean_of_a_frame_and_its_mirror_image(sample):
    mirrored = replace(
        sample, **{k: getattr(sample, k)[:, ::-1] for k in ("rgb", "hha", "regions")}
    )
    plain, flipping = lsdgf.load(toy.MODEL), lsdgf.load(toy.MODEL, flip=True)
    first, second = plain.predict_sample(sample), plain.predict_sample(mirrored)
    both = flipping.predict_sample(sample)
    for name in ("probabilities", "gate"):
        mean = (getattr(first, name) + getattr(second, name)[..., ::-1]) / 2
        np.testing.assert_allclose(getattr(both, name), mean, atol=1e-6)
    assert not np.allclose(both.probabilities, first.probabilities, atol=1e-3)
    assert np.array_equal(flipping.label(flipping.prepare(sample)), both.labels)


def test_scales_are_relative_to_the_models_own(sample):
    model = lsdgf.load(toy.MODEL, flip=True, scales=[0.5, 1, 2])
    sizes = [one.scaled_size for one in model.prepare(sample).passes]
    assert sizes == [(192, 256)] * 2 + [(96, 128)] * 2 + [(48, 64)] * 2
    result = model.predict_sample(sample)
    toy.assert_right(result.labels)
    np.testing.assert_allclose(result.probabilities.sum(0), 1, atol=1e-4)
    assert str(model.views) == "scales 0.5, 1, 2, with flips"


@pytest.mark.parametrize("scales", ["", "a", "0", "nan", "1,100", [], None, 2, [1] * 9])
def test_bad_scales_are_refused(scales):
    with pytest.raises(lsdgf.InputError, match="--scales"):
        lsdgf.load(toy.MODEL, scales=scales)


def test_other_views_make_a_finished_frame_out_of_date(cli, tmp_path):
    toy.write_frames(tmp_path, ["a"])
    command = "predict", tmp_path / "rgb", tmp_path / "depth", "--out", tmp_path / "out"
    command += "--model", toy.MODEL, "--camera", toy.camera()
    for options in ([], ["--flip"], ["--flip", "--scales", "0.75,1"]):
        assert "Labelled 1 frame" in cli(*command, *options).succeeded().out
        assert "skipped 1" in cli(*command, *options).succeeded().out
