"""The intervals of tools/reproduce.py, and the papers' figures that it has on record."""

import json
from statistics import fmean
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reproduction.bootstrap import FEWEST_ROOMS, Estimate, resampled, room_counts
from reproduction.claims import claim_grids
from reproduction.scoring import CountingScores
from reproduction.tables import PUBLISHED

from lsdgf.evaluation.metrics import Scores, compare
from lsdgf.frames.classes import Classes

CLASSES = Classes.named(list("abcdef"))


def rooms_of(count, seed, spoiled=0.0):
    """Rooms of one to three frames, some far harder than others. One seed gives one truth."""
    random, rooms = np.random.default_rng(seed), {}
    for room in range(count):
        wrong, top = random.uniform(0, 0.8) + spoiled, random.integers(3, 8)
        for frame in range(random.integers(1, 4)):
            truth = random.integers(top, size=(12, 12), dtype=np.uint8)
            guess = np.where(random.random(truth.shape) < wrong, truth % 6 + 1, truth.clip(1))
            rooms.setdefault(f"{room:03d}", {})[f"{room:03d}/{frame}"] = compare(truth, guess, 6)
    return rooms


def metrics_of(rooms):
    scores = CountingScores(CLASSES)
    for frames in rooms.values():
        for name, frame in frames.items():
            scores.add(name, frame)
    store = SimpleNamespace(scene=lambda name: name[:3])
    return json.loads(scores.to_json(rooms=scores.rooms(store)))


@settings(max_examples=10)
@given(st.integers(FEWEST_ROOMS, 16), st.integers(0), st.integers(0, 999))
def test_a_draw_scores_as_those_rooms_would(count, seed, draw):
    rooms, scores = rooms_of(count, seed), Scores(CLASSES)
    for frames, times in zip(rooms.values(), room_counts(count)[draw], strict=True):
        for name, frame in [*frames.items()] * int(times):
            scores.add(name, frame)
    for key, estimate in resampled(metrics_of(rooms)).items():
        assert estimate.draws[draw] == pytest.approx(scores.summary()[key])


def test_pairing_finds_a_gain_that_the_rows_own_intervals_hide():
    better, worse = (resampled(metrics_of(rooms_of(30, 0, s)))["mean_iou"] for s in (0, 0.02))
    assert better.interval[0] < worse.value < better.value < worse.interval[1]
    verdicts = [gain.verdict for gain in (better - worse, worse - better, better - better)]
    assert verdicts == ["holds", "reversed", "undecided"]


def test_an_interval_is_as_wide_as_theory_says():
    values = np.random.default_rng(0).normal(size=200)
    low, high = Estimate(0, room_counts(200) @ values / 200).interval
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 200**0.5, rel=0.03)


def test_too_few_rooms_decide_nothing():
    better, worse = (resampled(metrics_of(rooms_of(FEWEST_ROOMS - 1, 0, s))) for s in (0, 0.2))
    gain = better["mean_iou"] - worse["mean_iou"]
    assert (gain.value > 5, gain.interval, gain.verdict) == (True, None, "undecided")


@pytest.mark.parametrize(
    ("changed", "verdicts"),
    [
        ({}, "holds holds holds holds"),
        ({"k": 45.9}, "holds holds holds undecided"),
        ({"e": 43.3}, "holds holds reversed holds"),
        ({"h": None}, "not run not run not run not run"),
    ],
)
def test_a_claim_is_as_good_as_its_worst_difference(changed, verdicts):
    paper = PUBLISHED["table3"] | {"e": {"mean_iou": 42.7}, "l": {"mean_iou": 45.9}}
    values = {key: row["mean_iou"] for key, row in paper.items()} | changed
    estimates = {
        key: dict.fromkeys(("mean_iou", "boundary_f"), Estimate(value, np.full(9, value)))
        for key, value in values.items()
        if value
    }
    overview, *_ = claim_grids(estimates, paper)
    assert " ".join(overview.columns[1][1:]) == verdicts


def test_the_copied_classes_give_the_published_means():
    for row in (PUBLISHED["table2"]["deconvnet"], PUBLISHED["std2p"]["full"]):
        assert len(row["iou"]) == 40
        assert fmean(row["iou"]) == pytest.approx(row["mean_iou"], abs=0.1)
