"""`lsdgf predict` on folders: bad frames, reruns, and care for other files."""

import errno
import shutil

import numpy as np
import pytest
import toy
from PIL import Image

import lsdgf
from lsdgf.stored import locked

NAMES = ["1", "2", "10"]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "set"
    toy.write_frames(folder, NAMES)
    shutil.copytree(toy.MODEL, folder / "model")
    return folder


@pytest.fixture
def predict(cli, folder):
    def predict(*options, root=folder, out="out"):
        usual = ["--out", root / out, "--model", root / "model", "--camera", toy.camera()]
        return cli("predict", root / "rgb", root / "depth", *usual, *options)

    return predict


def files(folder):
    """Each file under `folder`, and what changes when it is written again."""
    return {
        str(path.relative_to(folder)): (path.stat().st_ino, path.stat().st_mtime_ns)
        for path in folder.rglob("*")
        if path.is_file()
    }


def outputs(*names):
    return {path for name in names for path in (f"labels/{name}.png", f"overlays/{name}.jpg")}


def rewritten(folder, before):
    return {name for name, stamp in files(folder).items() if before.get(name) != stamp}


def test_each_frame_gets_a_label_and_an_overlay(predict, folder, cli):
    for junk in (".DS_Store", "._1.png", "Thumbs.db"):
        (folder / "rgb" / junk).write_bytes(b"\0")
    assert "Labelled 3 frames" in predict().succeeded().out
    assert set(files(folder / "out")) == outputs(*NAMES)
    label = Image.open(folder / "out/labels/10.png")
    assert label.mode == "P"
    toy.assert_right(np.asarray(label))
    assert Image.open(folder / "out/overlays/10.jpg").size == label.size
    (folder / "classes.txt").write_text("\n".join(toy.NAMES))
    masks = folder / "out/labels", folder / "label"
    cli("score", *masks, "--classes", folder / "classes.txt").succeeded()


def test_one_bad_frame_costs_no_other(predict, folder):
    good = (folder / "depth/2.png").read_bytes()
    (folder / "depth/2.png").write_bytes(good[:80])
    outcome = predict()
    assert outcome.status == 2
    assert "depth/2.png" in outcome.err
    before = files(folder / "out")
    assert set(before) == outputs("1", "10")
    (folder / "depth/2.png").write_bytes(good)
    assert "skipped 2" in predict().succeeded().out
    assert rewritten(folder / "out", before) == outputs("2")


def test_a_dangling_link_is_one_bad_frame(predict, folder):
    (folder / "rgb/2.png").unlink()
    (folder / "rgb/2.png").symlink_to("nowhere.png")
    assert predict().status == 2
    assert set(files(folder / "out")) == outputs("1", "10")


def test_finished_work_is_skipped_even_after_a_move(predict, folder):
    predict().succeeded()
    before = files(folder / "out")
    moved = folder.rename(folder.with_name("moved"))
    assert "skipped 3" in predict(root=moved).succeeded().out
    assert files(moved / "out") == before


def cut_off(path):
    path.write_bytes(path.read_bytes()[:-50])


def flip(path):
    Image.fromarray(np.asarray(Image.open(path))[::-1]).save(path)


@pytest.mark.parametrize(
    ("change", "path"),
    [
        (flip, "rgb/2.png"),
        (flip, "depth/2.png"),
        (cut_off, "out/labels/2.png"),
        (cut_off, "out/overlays/2.jpg"),
        (lambda path: path.unlink(), "out/labels/2.png"),
        (lambda path: path.unlink(), "out/overlays/2.jpg"),
    ],
)
def test_a_changed_input_or_damaged_output_is_labelled_again(predict, folder, change, path):
    predict().succeeded()
    before = files(folder / "out")
    change(folder / path)
    predict().succeeded()
    assert rewritten(folder / "out", before) == outputs("2")


@pytest.mark.parametrize(
    "options",
    [
        ["--depth-scale", "2000"],
        ["--gravity", "0,0,1"],
        ["--camera", "90,90,64,48"],
    ],
)
def test_other_options_label_everything_again(predict, options):
    predict().succeeded()
    assert "Labelled 3 frames." in predict(*options).succeeded().out


def test_another_precision_labels_again_only_if_this_cpu_has_it(predict):
    predict().succeeded()
    count = 3 if lsdgf.load(toy.MODEL, precision="bf16").precision == "bf16" else 0
    assert f"Labelled {count} frames" in predict("--precision", "bf16").succeeded().out


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("model.json", b'"far"', b'"distant"'),
        ("deploy.prototxt", b"pool: MAX", b"pool: AVE"),
        ("weights.caffemodel", np.float32(4).tobytes(), np.float32(3).tobytes()),
    ],
)
def test_another_model_labels_everything_again(predict, folder, name, old, new):
    predict().succeeded()
    path = folder / "model" / name
    path.write_bytes(path.read_bytes().replace(old, new))
    assert "Labelled 3 frames." in predict().succeeded().out


def test_a_mistyped_option_costs_no_earlier_result(predict, folder):
    predict().succeeded()
    before = files(folder / "out")
    assert predict("--depth-scale", "1").status == 2
    assert files(folder / "out") == before


def test_a_frame_that_turned_bad_loses_its_old_result(predict, folder):
    predict().succeeded()
    cut_off(folder / "rgb/2.png")
    assert predict().status == 2
    assert set(files(folder / "out")) == outputs("1", "10")


@pytest.mark.parametrize("side", ["rgb", "depth"])
def test_a_frame_without_its_partner_is_refused(predict, folder, side):
    (folder / side / "10.png").unlink()
    predict().refused(side, "10")
    assert not (folder / "out").exists()


def test_two_frames_with_one_base_name_are_refused(predict, folder):
    Image.open(folder / "rgb/2.png").save(folder / "rgb/2.jpg")
    predict().refused("2.jpg", "2.png")


@pytest.mark.parametrize("name", ["labels", "overlays"])
@pytest.mark.parametrize("side", ["rgb", "depth"])
def test_input_folders_are_never_written_to(predict, folder, side, name):
    (folder / name).symlink_to(side)
    before = files(folder)
    predict(out=".").refused("overwrite")
    assert files(folder) == before


def test_an_input_file_is_never_overwritten(cli, folder):
    depth = (folder / "depth").rename(folder / "labels") / "1.png"
    options = ["--out", folder, "--model", toy.MODEL, "--camera", toy.camera()]
    cli("predict", folder / "rgb/1.png", depth, *options).refused("labels/1.png", "overwrite")


def test_out_that_is_a_file_or_in_use_is_refused(predict, folder):
    predict(out="rgb/1.png").refused("1.png")
    (folder / "out").mkdir()
    with locked(folder / "out"):
        predict().refused("another process")


def test_a_full_disk_leaves_whole_frames_and_the_rerun_finishes(predict, folder, monkeypatch):
    save = Image.Image.save

    def save_until_full(image, path, *arguments, **options):
        save(image, path, *arguments, **options)
        if path.name.endswith("2.jpg"):
            raise OSError(errno.ENOSPC, "No space left on device", str(path))

    with monkeypatch.context() as patch:
        patch.setattr(Image.Image, "save", save_until_full)
        assert predict().status == 1
    assert set(files(folder / "out")) in (outputs("1"), outputs("1", "10"))
    (folder / "out/labels/.partial-1-2.png").write_bytes(b"left by kill -9")
    predict().succeeded()
    assert set(files(folder / "out")) == outputs(*NAMES)
