import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsdgf import InputError
from lsdgf.cues.sample import Sample
from lsdgf.training import sampling
from lsdgf.training.feed import Feed
from lsdgf.training.recipe import load_recipe
from lsdgf.training.recipes.shared import Augmentation
from lsdgf.training.rooms import split_rooms
from lsdgf.training.sampling import Sampler, augment
from lsdgf.training.store import Store


@pytest.fixture
def sampler(data, micro):
    def make(*changes, stage="rgb"):
        return Sampler(Store.open(data), Feed.of(load_recipe(str(micro), changes), 7, stage, ""))

    return make


def blobs(batch):
    samples, labelled = batch
    joined = {name: np.concatenate([each[name] for each in samples]) for name in samples[0]}
    return joined | {"labelled": labelled}


def same(one, other):
    return all(np.array_equal(one[name], other[name]) for name in one)


def test_a_batch_does_not_depend_on_those_before_it_or_on_the_cache(sampler, monkeypatch):
    used = sampler()
    batches = [used.batch(iteration) for iteration in range(6)]
    monkeypatch.setattr(sampling, "CACHE_BYTES", 0)
    assert same(blobs(sampler().batch(5)), blobs(batches[5]))


def test_seed_stage_and_iteration_each_change_the_batch(sampler):
    first = blobs(sampler().batch(0))
    for other in (sampler("seed=1").batch(0), sampler(stage="hha").batch(0), sampler().batch(1)):
        assert not np.array_equal(first["rgb"], blobs(other)["rgb"])
        assert not np.array_equal(first["keys"], blobs(other)["keys"])


def test_each_epoch_visits_each_training_frame_once(sampler):
    one = sampler()
    order = [one.frame_at(iteration, slot) for iteration in range(3) for slot in range(4)]
    assert sorted(order[:6]) == sorted(order[6:]) == one.store.splits["train"]
    assert order[:6] != order[6:]


def test_held_out_rooms_are_never_sampled(sampler):
    one = sampler('validation_rooms=["train_room_0001"]')
    seen = {one.frame_at(iteration, slot) for iteration in range(6) for slot in range(4)}
    assert seen == {"train_0000", "train_0001", "train_0004", "train_0005"}


def test_a_batch_counts_its_labelled_pixels(sampler):
    batch = blobs(sampler("iter_size=2", "crop_size=33").batch(0))
    labelled = np.count_nonzero(batch["label"] != 255)
    assert 0 < labelled < batch["label"].size
    assert batch["labelled"] == labelled


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 1000))
def test_all_maps_share_one_crop_and_mirror(height, width, seed):
    marks = np.random.default_rng(seed).integers(256, size=(height, width), dtype=np.uint8)
    picture = np.dstack([marks] * 3)
    sample = Sample(picture, picture, marks.astype(np.uint16), marks, 100.0)
    cut = augment(sample, Augmentation(crop_size=17), np.random.default_rng(seed))
    assert cut.label.shape == (min(height, 17), min(width, 17))
    for other in (cut.rgb[..., 0], cut.hha[..., 2], cut.regions):
        assert np.array_equal(other, cut.label)


def test_crops_reach_both_ends_and_mirror_only_when_asked():
    columns = np.tile(np.arange(12, dtype=np.uint8), (9, 1))
    sample = Sample(*[np.dstack([columns] * 3)] * 2, columns.astype(np.uint16), columns, 100.0)

    def first_columns(mirror):
        settings, random = Augmentation(crop_size=9, mirror=mirror), np.random.default_rng(0)
        return {int(augment(sample, settings, random).label[0, 0]) for _ in range(100)}

    assert first_columns(mirror=False) == {0, 1, 2, 3}
    assert first_columns(mirror=True) == {0, 1, 2, 3, 8, 9, 10, 11}


@pytest.mark.parametrize("count", [0, 1, 2])
def test_rooms_are_held_out_whole(data, count):
    store = Store.open(data)
    training, validation = split_rooms(store, count)
    assert sorted(training + validation) == store.splits["train"]
    assert len({*map(store.scene, validation)}) == count
    assert {*map(store.scene, training)}.isdisjoint(map(store.scene, validation))


@pytest.mark.parametrize(
    ("rooms", "words"), [(3, "none of its 3"), (99, "none"), (("test_room_0000",), "test_room")]
)
def test_impossible_validation_rooms_are_refused(data, rooms, words):
    with pytest.raises(InputError, match=words):
        split_rooms(Store.open(data), rooms)
