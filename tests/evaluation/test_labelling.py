"""`lsdgf evaluate --pooling`, with the toy model on frames whose right answers are known."""

import json
import shutil

import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import lsdgf
from lsdgf.cli import main
from lsdgf.evaluation.labelling import WAYS, Labeller, spread
from lsdgf.inference.model import Model
from lsdgf.nets.pooling import Pooling
from lsdgf.training.store import Store


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A still scene. In the labelled frame alone, a flash turns the first red patch green."""
    source = tmp_path_factory.mktemp("pooling") / "source"
    toy.write_frames(source, ["2", "still"])
    toy.write_frames(source / "sequences/2", "01234")
    flashed = toy.frame()[0]
    flashed[:32, :32] = 20, 140, 20
    Image.fromarray(flashed).save(source / "rgb/2.png")
    (source / "test.txt").write_text("2")
    (source / "train.txt").write_text("still")
    (source / "classes.txt").write_text("\n".join(toy.NAMES))
    out = source.with_name("data")
    assert main(["prepare", str(source), "--out", str(out), "--camera", toy.camera()]) == 0
    return out


@pytest.fixture
def evaluate(cli, data, tmp_path):
    def evaluate(*options):
        printed = cli("evaluate", toy.MODEL, data, "--out", tmp_path, *options).succeeded().out
        return json.loads((tmp_path / "metrics.json").read_text()), printed

    return evaluate


@given(st.integers(0, 30), st.integers(0, 30), st.integers(1, 12), st.integers(0, 40))
def test_test_views_are_distinct_and_span_the_window(before, after, views, window):
    offsets = [at for at in range(-before, after + 1) if at]
    near = [at for at in offsets if abs(at) <= window]
    picked = spread(offsets, Pooling(views=views, time_window=window))
    assert len(set(picked)) == len(picked) == min(views - 1, len(near))
    assert set(picked) <= set(near)
    if views > 2 and near:
        assert max(map(abs, picked)) == max(map(abs, near))


def test_the_papers_eleven_views():
    assert spread([*range(-50, 0), *range(1, 51)], Pooling()) == [
        *range(-50, 0, 10),
        *range(10, 51, 10),
    ]


def test_other_views_outvote_a_flash(evaluate, tmp_path):
    plain, _ = evaluate()
    metrics, printed = evaluate("--pooling")
    figures = metrics["pooling"]["figures"]
    assert plain["pooling"] is None
    assert plain["confusion"] == metrics["confusion"]
    assert figures["none"]["mean_iou"] == plain["mean_iou"]
    assert figures["one_view"]["pixel_accuracy"] < 93 < 97 < figures["sequence"]["pixel_accuracy"]
    page = (tmp_path / "report.html").read_text()
    for way, title in WAYS.items():
        shown = f"{figures[way]['pixel_accuracy']:.2f}"
        assert f"{title}</th><td>{shown}</td>" in page
        assert any(line.startswith(title) and shown in line for line in printed.splitlines())


@pytest.mark.parametrize(
    "options", [["--views", 1], ["--time-window", 0], ["--pooling", "--split", "train"]]
)
def test_without_other_views_there_is_no_sequence_row(evaluate, options):
    assert [*evaluate(*options)[0]["pooling"]["figures"]] == ["none", "one_view"]


def test_one_view_gives_each_region_its_likeliest_class_on_average(data, tmp_path):
    store, folder = Store.open(data), shutil.copytree(toy.MODEL, tmp_path / "model")
    card = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(card | {"focal": store.focal}))
    model, sample = lsdgf.load(folder), store.read("2")
    probabilities = model.predict_sample(sample).probabilities
    [(_, labels)] = Labeller(model, store)(["2"], ["one_view"])
    for region in np.unique(sample.regions):
        inside = sample.regions == region
        assert (labels["one_view"][inside] == probabilities[:, inside].mean(1).argmax() + 1).all()


def test_each_view_passes_through_the_net_once(data, monkeypatch):
    passes, maps = [], Model.maps
    monkeypatch.setattr(Model, "maps", lambda *given: passes.append(1) or maps(*given))
    list(Labeller(lsdgf.load(toy.MODEL), Store.open(data))(["2", "still"], WAYS))
    assert len(passes) == 5 + 1
