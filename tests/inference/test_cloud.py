"""Point clouds, as another library reads them."""

import numpy as np
import pytest
import toy
from PIL import ExifTags, Image
from plyfile import PlyData

import lsdgf
from lsdgf.frames.classes import Classes
from lsdgf.inference.cloud import write_cloud

CAMERA = 100, 110, 60, 50


def assert_cloud(path, metres, labels):
    points = PlyData.read(path)["vertex"]
    rows, columns = np.nonzero(metres)
    fx, fy, cx, cy = CAMERA
    depth = metres[rows, columns]
    np.testing.assert_allclose(points["z"], depth, atol=1e-5)
    np.testing.assert_allclose(points["x"], (columns - cx) / fx * depth, atol=1e-5)
    np.testing.assert_allclose(points["y"], (rows - cy) / fy * depth, atol=1e-5)
    assert np.array_equal(points["label"], labels[rows, columns])
    colours = np.array(lsdgf.load(toy.MODEL).classes.palette)[points["label"]]
    assert np.array_equal(np.c_[points["red"], points["green"], points["blue"]], colours)


@pytest.fixture
def predict(cli, tmp_path):
    toy.write_frames(tmp_path, ["a"])
    command = "predict", tmp_path / "rgb", tmp_path / "depth", "--out", tmp_path / "out"
    command += "--model", toy.MODEL, "--camera", ",".join(map(str, CAMERA))
    return lambda *options: cli(*command, *options)


def test_a_result_writes_each_measured_pixel(tmp_path):
    rgb, metres, _ = toy.frame()
    metres[20:30, 40:90] = 0
    given = metres.copy()
    result = lsdgf.load(toy.MODEL).predict(rgb, given, lsdgf.Camera(*CAMERA))
    given[:] = 1
    result.write_ply(str(tmp_path / "a.ply"))
    assert_cloud(tmp_path / "a.ply", metres, result.labels)


@pytest.mark.parametrize("tag", range(1, 9))
def test_the_cloud_is_in_the_stored_cameras_axes(predict, tmp_path, tag):
    rgb, metres, _ = toy.frame()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = tag
    Image.fromarray(rgb).save(tmp_path / "rgb/a.png", exif=exif)
    predict("--ply").succeeded()
    labels = np.array(Image.open(tmp_path / "out/labels/a.png"))
    assert_cloud(tmp_path / "out/clouds/a.ply", metres, labels)


def test_reruns_keep_clouds_in_step_with_labels(predict, tmp_path):
    cloud = tmp_path / "out/clouds/a.ply"
    predict().succeeded()
    assert not cloud.parent.exists()
    assert "Labelled 1" in predict("--ply").out
    whole = cloud.read_bytes()
    assert "skipped 1" in predict("--ply").out
    assert "skipped 1" in predict().out
    cloud.write_bytes(whole[:-5])
    assert "Labelled 1" in predict("--ply").out
    assert cloud.read_bytes() == whole
    predict("--flip").succeeded()
    assert not cloud.exists()


def test_a_users_own_cloud_is_not_taken_for_an_old_result(predict, tmp_path):
    predict().succeeded()
    (cloud := tmp_path / "out/clouds/a.ply").parent.mkdir()
    cloud.write_text("ply")
    predict("--flip").succeeded()
    assert cloud.read_text() == "ply"


def test_any_class_name_stays_a_comment(tmp_path):
    classes = Classes.named(["Tür\nend_header", "😀" * 500])
    ones = np.ones((2, 2), np.uint8)
    write_cloud(tmp_path / "a.ply", ones.astype(np.float32), lsdgf.Camera(*CAMERA), ones, classes)
    cloud = PlyData.read(tmp_path / "a.ply")
    assert cloud.comments[1] == r'label 1 "T\u00fcr\nend_header"'
    assert len(cloud.comments[2]) < 1000
    assert cloud["vertex"].count == 4
