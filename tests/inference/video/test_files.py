import cv2
import numpy as np
import pytest
import toy
from PIL import Image

import lsdgf


@pytest.fixture
def video(cli, folder):
    def run(*options, rgb="rgb", out="out"):
        paths = folder / rgb, folder / "depth", "--out", folder / out
        return cli("video", *paths, "--model", toy.MODEL, *options)

    return run


def labels_in(out):
    assert len(list((out / "overlays").iterdir())) == len(list((out / "labels").iterdir()))
    return {path.stem: np.asarray(Image.open(path)) for path in sorted((out / "labels").iterdir())}


def assert_labels(out, names, results):
    found = labels_in(out)
    assert list(found) == list(names)
    for labels, result in zip(found.values(), results, strict=True):
        assert np.array_equal(labels, result.labels)


def test_the_command_gives_the_python_calls_labels(video, folder, model, frames, camera):
    done = video("--window", 2, "--ply").succeeded()
    assert "Labelled 9 frames" in done.out
    assert "camera.txt" in done.out + done.err
    assert_labels(folder / "out", "012345678", lsdgf.predict_video(model, frames, camera, window=2))
    assert len(list((folder / "out" / "clouds").iterdir())) == 9


def test_steps_go_through_the_target(video, folder, model, frames, camera):
    video("--step", 3).succeeded()
    assert_labels(folder / "out", "036", lsdgf.predict_video(model, frames[::3], camera))
    video("--step", 3, "--target", "4.png", out="one").succeeded()
    assert_labels(folder / "one", "4", [lsdgf.predict_target(model, frames[1::3], 1, camera)])


@pytest.mark.parametrize("target", [0, 8])
def test_a_target_at_either_end(folder, model, frames, camera, passes, target):
    paths = folder / "rgb", folder / "depth", folder / "out"
    assert lsdgf.predict_sequence(model, *paths, target=str(target), window=3) == (1, 0)
    assert len(passes) == 6
    expected = lsdgf.predict_target(model, frames, target, camera, window=3)
    assert_labels(folder / "out", str(target), [expected])


def test_a_second_run_redoes_only_what_changed(folder, model, frames, camera, passes):
    def run(window=1):
        passes.clear()
        paths = folder / "rgb", folder / "depth", folder / "out"
        return *lsdgf.predict_sequence(model, *paths, window=window), len(passes)

    assert run() == (9, 0, 9)
    assert run() == (0, 9, 0)
    (folder / "out" / "labels" / "0.png").unlink()
    frames[8] = frames[8][0], frames[8][1] * 2
    Image.fromarray(frames[8][1]).save(folder / "depth" / "8.png")
    assert run() == (4, 5, 8)
    assert_labels(folder / "out", "012345678", lsdgf.predict_video(model, frames, camera, window=1))
    assert run(window=2) == (9, 0, 9)


def test_results_of_predict_are_not_taken_for_pooled_ones(cli, video, folder):
    paths = folder / "rgb", folder / "depth", "--out", folder / "out"
    cli("predict", *paths, "--model", toy.MODEL, "--camera", folder / "camera.txt").succeeded()
    assert "Labelled 9 frames." in video("--window", 0).succeeded().out


def test_a_sun3d_sequence_needs_no_options(video, folder, model, frames, camera):
    (folder / "image").mkdir()
    (folder / "camera.txt").rename(folder / "intrinsics.txt")
    names = [f"{index + 1:07d}-{index * 33000:012d}" for index in range(9)]
    for index, (name, (_, depth)) in enumerate(zip(names, frames, strict=True)):
        (folder / "rgb" / f"{index}.png").rename(folder / "image" / f"{name}.png")
        (folder / "depth" / f"{index}.png").unlink()
        rotated = Image.fromarray(depth << 3 | depth >> 13)
        rotated.save(folder / "depth" / f"{index + 1:07d}-{index * 33000 + 900:012d}.png")
    video(rgb="image").succeeded()
    assert_labels(folder / "out", names, lsdgf.predict_video(model, frames, camera))


def test_a_damaged_frame_is_named_and_bridged(video, folder, model, frames, camera):
    (folder / "depth" / "4.png").write_bytes(b"cut off")
    done = video()
    assert done.status == 2
    assert "4.png: not an image" in done.err
    assert "Refused 1 of 9" in done.err
    found = labels_in(folder / "out")
    assert list(found) == list("01235678")
    without = lsdgf.predict_target(model, frames[:4] + frames[5:], 0, camera)
    assert without.views.max() == 8
    assert np.array_equal(found["0"], without.labels)


def test_a_frame_that_exif_turns_on_its_side_is_refused(video, folder, frames):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(frames[4][0]).save(folder / "rgb" / "4.png", exif=exif)
    done = video()
    assert done.status == 2
    assert "4.png: the frame is 48x64" in done.err


def test_unequal_sizes_and_missing_partners_are_refused_before_any_work(video, folder):
    Image.new("RGB", (128, 96)).save(folder / "rgb" / "7.png")
    video().refused("7.png", "128x96", "64x48")
    (folder / "rgb" / "7.png").unlink()
    video().refused("'7'")
    assert not (folder / "out").exists()


@pytest.mark.parametrize(
    "options",
    [
        ("--target", "99"),
        ("--step", "0"),
        ("--window", "-1"),
        ("--max-gap", "-1"),
        ("--overlay-video", "film.gif"),
        ("--fps", "0", "--overlay-video", "film.mp4"),
        ("--depth-scale", "1", "--overlay-video", "film.mp4"),
    ],
)
def test_bad_options_are_refused(video, folder, monkeypatch, options):
    monkeypatch.chdir(folder)
    video(*options).refused(options[1])
    assert {path.name for path in folder.iterdir()} == {"rgb", "depth", "camera.txt"}


def test_no_input_is_overwritten(video, folder):
    (folder / "rgb").rename(folder / "labels")
    video(rgb="labels", out=".").refused("overwrite")


@pytest.mark.parametrize("name", ["a film.mp4", "new/film.AVI"])
def test_the_overlay_video_holds_every_frame_also_of_an_earlier_run(cli, tmp_path, name):
    toy.write_frames(tmp_path, "123", 127, 95)
    paths = tmp_path / "rgb", tmp_path / "depth", "--out", tmp_path / "out"
    command = "video", *paths, "--model", toy.MODEL, "--camera", toy.camera(127, 95)
    cli(*command, "--target", "2").succeeded()
    done = cli(*command, "--overlay-video", tmp_path / name, "--fps", 12).succeeded()
    assert "skipped 1" in done.out
    movie = cv2.VideoCapture(str(tmp_path / name))
    assert movie.get(cv2.CAP_PROP_FPS) == 12
    overlay = cv2.imread(str(tmp_path / "out" / "overlays" / "2.jpg"))
    for _ in range(3):
        assert cv2.absdiff(movie.read()[1][:95, :127], overlay).mean() < 8
    assert not movie.read()[0]
