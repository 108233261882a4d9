import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lsdgf.cues.flow import Motion
from lsdgf.inference.video.pooling import Pooled
from lsdgf.inference.video.steadying import PooledFrame, Steadied


def moving(step):
    """To the right by `step` of a flow's pixels, which are twice the size of the frame's."""
    forward = np.zeros((2, 16, 2), np.float32)
    forward[..., 0] = step
    return Motion(forward, -forward)


def parted_at(column, motion):
    """Class 1 to the left of the column, and class 2 from there on."""
    regions = np.tile(np.arange(32) >= column, (4, 1)).astype(np.uint16) + 1
    return PooledFrame(regions, Pooled(np.eye(2, dtype=np.float32), np.ones(2)), motion)


def border(frames, index):
    labels = Steadied(frames, index).labels()
    assert (np.diff(labels.astype(int)) >= 0).all()
    return np.sum(labels[0] == 1)


def test_a_border_that_jumps_is_put_back_and_one_that_moves_is_not_held():
    frames = [parted_at(column, moving(1)) for column in (10, 12, 20, 16, 18)]
    assert [border(frames, index) for index in range(5)] == [10, 12, 14, 16, 18]


def test_frames_beyond_a_cut_and_pixels_that_do_not_return_have_no_say():
    for motion in (None, Motion(moving(1).forward, moving(1).forward)):
        frames = [parted_at(8, moving(0))] * 2 + [parted_at(20, motion), parted_at(8, motion)]
        assert border(frames, 2) == 20


@given(st.integers(0, 2**32), st.integers(1, 5))
def test_labels_are_the_likeliest_classes(seed, count):
    rng = np.random.default_rng(seed)
    frames = [
        PooledFrame(
            rng.integers(1, 7, (4, 32), np.uint16),
            Pooled(rng.dirichlet(np.ones(3), 6).T.astype(np.float32), np.ones(6)),
            moving(rng.integers(-3, 4)),
        )
        for _ in range(count)
    ]
    steadied = Steadied(frames, rng.integers(count))
    assert np.allclose(steadied.probabilities().sum(0), 1)
    assert np.array_equal(steadied.labels(), steadied.probabilities().argmax(0) + 1)
