from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsdgf._native import match_step
from lsdgf.cues.correspondence import Linked, _link, match_regions, walk
from lsdgf.cues.flow import Motion, find_motion, pull, to_grey
from lsdgf.cues.pixel_correspondence import match_pixels
from lsdgf.cues.regions import regions
from lsdgf.synthetic import film, true_flow


@pytest.fixture(scope="module")
def shots():
    return list(film(21, (160, 120), seed=7))


def ids_of(shots):
    return [regions(shot.rgb, shot.depth / np.float32(1000), shot.camera) for shot in shots]


def still(*rows):
    """Frames of one row of regions each, seen by a camera that does not move."""
    maps = [np.array([row], np.uint16) for row in rows]
    rest = Motion(*np.zeros((2, *maps[0].shape, 2), np.float32))
    return [
        Linked(int(ids.max()), [_link(old, rest, ids) for old in maps[:index][::-1][:3]])
        for index, ids in enumerate(maps)
    ]


def test_the_flow_is_near_the_true_one(shots):
    motion = find_motion(to_grey(shots[0].rgb), to_grey(shots[2].rgb))
    for found, pair in ((motion.forward, shots[0:3:2]), (motion.backward, shots[2::-2])):
        truth, visible = true_flow(*pair)
        assert np.abs(found - truth)[visible].mean() < 0.2 * np.abs(truth[visible]).mean()


@pytest.mark.parametrize("size", [(16, 16), (16, 3000), (3000, 17), (481, 641)])
def test_any_size_has_a_flow(size):
    rgb = np.random.default_rng(0).integers(0, 255, (*size, 3), np.uint8)
    ids = np.ones(size, np.uint16)
    assert match_regions([rgb, rgb], [ids, ids], 0)[1].all()
    assert np.array_equal(*match_pixels([rgb, rgb], 0))


def test_an_iou_must_be_above_the_threshold():
    target = [1] * 10 + [2] * 10
    half, two_fifths = [1] * 5 + [2] * 15, [1] * 4 + [2] * 16
    assert walk(still(target, half), 0)[1].tolist() == [0, 1, 2]
    assert walk(still(target, two_fifths), 0)[1].tolist() == [0, 0, 2]


def test_the_smaller_of_the_two_ious_counts():
    ids = np.array([0, 1], np.uint16)
    for in_near, expected in ((9, 1), (3, 0)):
        rows = np.array([[1, 0, 0, 10 - in_near], [1, 1, 10, in_near]], np.int32)
        assert match_step([(ids, rows)], 2, 0.4, True).tolist() == [0, expected]


def test_the_pieces_of_a_region_match_as_a_group():
    frames = still([1] * 12, [1, 2, 3, 4] * 3)
    assert walk(frames, 0)[1].tolist() == [0, 1, 1, 1, 1]
    assert list(walk(frames, 0, groups=False)) == [0]
    assert list(walk(frames, 1)) == [1]  # No piece is like the whole.


@pytest.mark.parametrize(("hidden", "found"), [(2, True), (3, False)])
def test_a_region_is_remembered_for_three_frames(hidden, found):
    clear = [1] * 2 + [2] * 10
    frames = still(clear, *[[1] * 12] * hidden, clear)
    assert (walk(frames, 0)[hidden + 1][1] == 1) == found
    assert (walk(frames, hidden + 1)[0][1] == 1) == found


@given(st.lists(st.lists(st.integers(1, 4), min_size=9, max_size=9), min_size=1, max_size=6))
def test_without_groups_the_walk_is_the_papers(rows):
    tables = walk(still(*rows), 0, groups=False)
    labelled = [np.array(rows[0])]
    for index, row in enumerate(np.array(rows[1:]), 1):
        labelled.append(tables[index][row] if index in tables else 0 * row)
        for region in set(row):
            ious = [
                (np.sum((old == id) & (row == region)) / np.sum((old == id) | (row == region)), id)
                for old in labelled[:-1][-3:]
                for id in range(1, 5)
            ]
            best = max(ious)[0]
            winners = {id for iou, id in ious if iou == best} if best > 0.4 else {0}
            assert labelled[-1][row == region][0] in winners


@pytest.mark.parametrize(
    "rows", [[[2, 1, 1, 1]], [[1, 2, 1, 1]], [[-1, 1, 1, 1]], [[1, 1, 1, 1], [1, 0, 1, 1]]]
)
def test_the_native_step_checks_its_tables(rows):
    with pytest.raises(ValueError, match="overlap"):
        match_step([(np.array([0, 1], np.uint16), np.array(rows, np.int32))], 2, 0.4, True)


@pytest.mark.parametrize("target", [0, 10, 20])
def test_matched_pixels_lie_on_the_same_object(shots, target):
    ids = ids_of(shots)
    maps = match_regions([shot.rgb for shot in shots], ids, target)
    assert np.array_equal(maps[target], ids[target])
    votes = np.zeros((ids[target].max() + 1, 256))
    np.add.at(votes, (ids[target], shots[target].view.objects), 1)
    for shot, matched in zip(shots, maps, strict=True):
        assert np.mean(matched > 0) > 0.4
        assert np.mean((votes.argmax(1)[matched] == shot.view.objects)[matched > 0]) > 0.95


def test_pixels_are_followed_to_where_they_truly_are(shots):
    maps = match_pixels([shot.rgb for shot in shots[5:16]], 5)
    assert np.array_equal(maps[5].ravel(), np.arange(1, 160 * 120 + 1))
    for index in (0, 10):
        truth = pull(maps[5], true_flow(shots[5 + index], shots[10])[0])
        both = (maps[index] > 0) & (truth > 0)
        miss = np.subtract(*(np.divmod(ids[both] - 1, 160) for ids in (maps[index], truth)))
        assert both.mean() > 0.5
        assert np.mean(np.hypot(*miss) < 3) > 0.9


def test_nothing_is_matched_across_a_scene_cut(shots):
    cut = [*shots[:3], *film(3, (160, 120), seed=8)]
    rgb = [shot.rgb for shot in cut]
    for target, seen in ((1, [True] * 3 + [False] * 3), (3, [False] * 3 + [True] * 3)):
        assert [ids.any() for ids in match_regions(rgb, ids_of(cut), target)] == seen
        assert [ids.any() for ids in match_pixels(rgb, target)] == seen


def test_different_rooms_are_cuts_and_black_is_one():
    greys = [to_grey(next(film(1, (64, 48), seed)).rgb) for seed in range(20)]
    assert not any(find_motion(*pair) for pair in pairwise([*greys, 0 * greys[0]]))
