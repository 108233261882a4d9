import gc
import tracemalloc
from itertools import cycle, islice

import numpy as np
import pytest
import toy

import lsdgf
from lsdgf.synthetic import film


def test_a_single_frame_gets_its_regions_means(model):
    rgb, depth, labels = toy.frame()
    [result] = lsdgf.predict_video(model, [(rgb, depth)], toy.camera())
    toy.assert_right(result.labels, labels)
    assert (result.views == 1).all()
    assert np.array_equal(result.probabilities.argmax(0) + 1, result.labels)
    assert np.allclose(result.probabilities.sum(0), 1)
    assert result.overlay().shape == rgb.shape
    plain = model.predict(rgb, depth, toy.camera()).probabilities
    largest = result.regions == np.bincount(result.regions.ravel()).argmax()
    assert np.allclose(result.probabilities[:, largest].T, plain[:, largest].mean(1), atol=0.03)


def test_the_other_frames_outvote_a_wrong_one(model):
    rgb, depth, labels = toy.frame()
    wrong = np.where(labels == 4, np.float32(2.4), depth)  # The near patch seems far.
    frames = [(rgb, depth)] * 2 + [(rgb, wrong)] + [(rgb, depth)] * 2
    assert np.mean(model.predict(rgb, wrong, toy.camera()).labels[labels == 4] == 4) < 0.1
    toy.assert_right(lsdgf.predict_target(model, frames, 2, toy.camera()).labels, labels)


def test_each_frame_passes_once_and_a_target_equals_its_place_in_the_whole(
    model, frames, camera, passes
):
    whole = list(lsdgf.predict_video(model, iter(frames), camera, window=2))
    assert len(whole) == len(passes) == 9
    assert [result.views.max() for result in whole] == [3, 4, 5, 5, 5, 5, 5, 4, 3]
    for target, needed in ((0, 5), (4, 9), (8, 5)):
        passes.clear()
        alone = lsdgf.predict_target(model, iter(frames), target, camera, window=2)
        assert np.array_equal(alone.probabilities, whole[target].probabilities)
        assert len(passes) == needed


def test_a_stream_pools_over_the_past_alone(model, frames, camera):
    stream = lsdgf.Stream(model, camera, window=3)
    buffer = np.empty_like(frames[0][0])
    results = []
    for rgb, depth in frames[:6]:
        buffer[...] = rgb
        results.append(stream.predict(buffer, depth))
    assert [result.views.max() for result in results] == [1, 2, 3, 4, 4, 4]
    first_alone = lsdgf.predict_target(model, frames[:1], 0, camera)
    assert np.array_equal(results[0].probabilities, first_alone.probabilities)
    assert np.array_equal(results[0].overlay(), first_alone.overlay())
    stream.reset()
    assert stream.predict(*frames[6]).views.max() == 1


def test_a_stream_goes_on_after_a_refused_frame(model, frames, camera):
    stream = lsdgf.Stream(model, camera)
    stream.predict(*frames[0])
    rgb, depth = frames[1]
    with pytest.raises(lsdgf.InputError, match="depth of frame 1: no pixel"):
        stream.predict(rgb, 0 * depth)
    with pytest.raises(lsdgf.InputError, match="frame 2: the frame is 62x48, but frame 0 is 64x48"):
        stream.predict(rgb[:, 2:], depth[:, 2:])
    assert stream.predict(*frames[3]).views.max() == 2


def test_a_scene_cut_parts_the_sequence(model, frames, camera):
    other = [(shot.rgb, shot.depth) for shot in film(3, (64, 48), seed=5)]
    together = lsdgf.predict_video(model, frames[:3] + other, camera)
    apart = [r for part in (frames[:3], other) for r in lsdgf.predict_video(model, part, camera)]
    for first, second in zip(together, apart, strict=True):
        assert np.array_equal(first.probabilities, second.probabilities)


def test_memory_does_not_grow_with_the_length(model, frames, camera):
    results = lsdgf.predict_video(model, cycle(frames + frames[::-1]), camera, window=2)
    held = []
    tracemalloc.start()
    try:
        for _ in range(2):
            for _ in islice(results, 18):
                pass
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[1] < 1.1 * held[0]


def test_bad_arguments_are_refused(model, frames, camera):
    assert list(lsdgf.predict_video(model, [], camera)) == []
    for window in (-1, 1.5, 10**6):
        with pytest.raises(lsdgf.InputError, match="window"):
            lsdgf.predict_video(model, frames, camera, window=window)
    for target in (-1, 2, "0"):
        with pytest.raises(lsdgf.InputError, match="target"):
            lsdgf.predict_target(model, frames[:2], target, camera)
    with pytest.raises(lsdgf.InputError, match="frame 0: not a pair"):
        next(lsdgf.predict_video(model, [frames[0][0]], camera))
