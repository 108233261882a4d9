"""The Python API."""

import gc
import json
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import toy

import lsdgf
from lsdgf.cues.sample import make_sample
from lsdgf.frames.frame import from_arrays
from lsdgf.inference.views import MAX_NET_PIXELS


@pytest.fixture(scope="module")
def model():
    return lsdgf.load(str(toy.MODEL))


def predict(model, *size):
    return model.predict(*toy.frame(*size)[:2], toy.camera(*size))


def sample(model, width, height, camera=None):
    frame = from_arrays(*toy.frame(width, height)[:2], camera or toy.camera(width, height))
    return make_sample(frame, model.card.cues)


@pytest.mark.parametrize("size", [(128, 96), (200, 150)])
def test_result(model, size):
    rgb, metres, _ = toy.frame(*size)
    camera = lsdgf.Camera(*map(float, toy.camera(*size).split(",")))
    result = model.predict(rgb, metres, camera=camera)
    toy.assert_right(result.labels)
    assert result.labels.dtype == np.uint8
    assert result.classes.names == toy.NAMES
    assert result.probabilities.shape == result.gate.shape == (5, *metres.shape)
    np.testing.assert_allclose(result.probabilities.sum(0), 1, atol=1e-5)
    assert np.array_equal(result.probabilities.argmax(0) + 1, result.labels)
    assert result.winning_gate[10, 10] > 0.9  # on red, the colour stream is sure
    assert result.winning_gate[10, -10] == pytest.approx(0.525, abs=0.01)  # sigmoid(0.1) on grey
    assert result.overlay().shape == rgb.shape


def test_a_result_outlives_later_frames_its_input_and_its_model():
    model = lsdgf.load(toy.MODEL)
    rgb, metres, _ = toy.frame(129, 97)  # no padding to cut off, and no scaling
    camera = "102.4,102.4,64,48"
    first, twin = (model.predict(rgb, metres, camera) for _ in range(2))
    expected = twin.probabilities.copy(), twin.gate.copy(), twin.overlay()
    rgb[:] = 0
    model.predict(rgb, metres, camera)
    del model
    gc.collect()
    for found, wanted in zip(
        (first.probabilities, first.gate, first.overlay()), expected, strict=True
    ):
        assert np.array_equal(found, wanted)


def test_threads_share_a_model_and_sizes_can_alternate(model):
    sizes = [(128, 96), (64, 64), (200, 90)] * 3
    expected = [predict(lsdgf.load(toy.MODEL), *size).probabilities for size in sizes[:3]] * 3
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda size: predict(model, *size), sizes)
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(result.probabilities, wanted, atol=1e-6)


def test_each_model_keeps_its_precision(model):
    expected = predict(model).probabilities
    toy.assert_right(predict(lsdgf.load(toy.MODEL, precision="bf16")).labels)
    assert np.array_equal(predict(model).probabilities, expected)
    with pytest.raises(lsdgf.InputError, match="fp8"):
        lsdgf.load(toy.MODEL, precision="fp8")


@pytest.mark.parametrize("size", [(64, 48), (128, 96), (640, 480)])
def test_frames_are_scaled_to_the_models_focal_length(model, size):
    assert model.prepare(sample(model, *size)).passes[0].blobs["rgb"].shape == (1, 3, 97, 129)


def test_a_4096x3072_result_holds_no_full_size_maps(model):
    rgb, metres, expected = toy.frame(4096, 3072)
    tracemalloc.start()
    result = model.predict(rgb, metres, toy.camera(4096, 3072))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    toy.assert_right(result.labels, expected)
    assert held < 9 * expected.size  # colour, depth and labels are eight bytes a pixel


@pytest.mark.parametrize("focal", [1e-300, 1e6, 1e308])
def test_an_absurd_focal_length_keeps_the_net_within_bounds(tmp_path, focal):
    card = shutil.copytree(toy.MODEL, tmp_path / "model") / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"focal": focal}))
    model = lsdgf.load(card.parent)
    net_input = model.prepare(sample(model, 128, 96, "26,26,64,48"))
    assert 1 <= net_input.passes[0].blobs["affinity"].size < 1.02 * MAX_NET_PIXELS
    assert net_input.frame_size == (96, 128)


@pytest.mark.parametrize(
    ("rgb", "cause"),
    [(np.zeros((96, 128, 3)), "float64"), (np.zeros((3, 96, 128), np.uint8), "shape")],
)
def test_bad_arrays_are_refused(model, rgb, cause):
    with pytest.raises(lsdgf.InputError, match=cause):
        model.predict(rgb, toy.frame()[1], toy.camera())
