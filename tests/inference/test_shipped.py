"""Models by name, and the precision that they report."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import toy

import lsdgf
from lsdgf.frames.dataset import DataSet
from lsdgf.frames.labels import read_label
from lsdgf.frames.reading import DepthOptions, read_frame
from lsdgf.inference import shipped
from lsdgf.inference.model import read_card
from lsdgf.runtime import load_caffe


def test_every_name_has_its_files():
    assert sorted(path.name for path in shipped.FOLDER.iterdir()) == sorted(shipped.NAMES)
    for name in shipped.NAMES:
        assert (shipped.FOLDER / name / "README.md").is_file()
        assert read_card(shipped.FOLDER / name).front_end


@pytest.fixture
def models(tmp_path, monkeypatch):
    """Stand-ins for the shipped models, and an empty working folder."""
    for name in shipped.NAMES:
        shutil.copytree(toy.MODEL, tmp_path / "models" / name)
    monkeypatch.setattr(shipped, "FOLDER", tmp_path / "models")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return tmp_path / "models"


def test_names_and_the_default(models, cli):
    assert lsdgf.load().folder == models / "default"
    Path("fast").mkdir()  # no model, but perhaps an earlier --out
    for name in shipped.NAMES:
        assert lsdgf.load(name).folder == models / name
    toy.write_frames(Path(), ["a"])
    command = "predict", "rgb", "depth", "--camera", toy.camera(), "--out", "out"
    assert "Labelled 1" in cli(*command).succeeded().out
    cli(*command, "--model", "fastest").refused("fastest", "fast, default")


def test_a_users_model_of_the_same_name_wins_and_says_so(models, capfd):
    shutil.copytree(toy.MODEL, "default/model")
    assert lsdgf.load("default").folder == Path("default/model")
    assert "not the shipped model" in capfd.readouterr().err
    assert lsdgf.load("./default").folder == Path("default/model")
    assert lsdgf.load().folder == models / "default"
    assert not capfd.readouterr().err


def test_a_path_never_names_a_shipped_model(models):
    for path in (Path("fast"), "./fast"):
        with pytest.raises(lsdgf.InputError, match="fast"):
            lsdgf.load(path)


def test_the_precision_is_the_one_that_runs(monkeypatch):
    for wanted in ("bf16", "tf32", "fp32"):
        model = lsdgf.load(toy.MODEL, precision=wanted)
        assert model.precision == load_caffe()._caffe.build_info()["precision"]
    monkeypatch.setenv("LSDGF_ENGINE", "caffe")
    assert lsdgf.load(toy.MODEL, precision="bf16").precision == "fp32"


def test_a_cpu_without_bf16_reports_fp32():
    code = "import lsdgf, sys; print(lsdgf.load(sys.argv[1], precision='bf16').precision)"
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    command = [sys.executable, "-c", code, toy.MODEL]
    assert subprocess.check_output(command, env=environment, text=True) == "fp32\n"


@pytest.mark.parametrize("name", shipped.NAMES)
def test_each_labels_a_real_frame_upright_and_on_its_side(real_data, name):
    """A training frame: this checks the way from pixels to labels, not the model's quality."""
    rgb, depth, label = DataSet.open(real_data / "nyuv2").files("0100")
    frame, model = read_frame(rgb, depth, DepthOptions()), lsdgf.load(name)
    truth = read_label(label, model.classes)
    upright = model.predict(frame.rgb, frame.depth, frame.camera).labels
    turned = model.predict(np.rot90(frame.rgb), np.rot90(frame.depth), "519,519,254,313", (1, 0, 0))
    for labels in (upright, np.rot90(turned.labels, -1)):
        assert np.mean(labels[truth > 0] == truth[truth > 0]) > 0.9
