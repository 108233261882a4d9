"""tools/reproduce.py, from its command line."""

import html
import io
import json
import os
import shutil
import signal
from contextlib import contextmanager, redirect_stdout

import numpy as np
import pytest
import reproduce
import runs
from reproduction import plan
from reproduction.lsdgf_tables import Paper
from reproduction.runs import Settings
from reproduction.std2p_study import Study

from lsdgf.nets.weights import read_weights
from lsdgf.progress import Progress
from lsdgf.training.rooms import split_rooms
from lsdgf.training.store import Store

SPEED = plan.Speed({"rgb": 60, "hha": 60, "fusion": 600, "pooling": 1}, 900, 2)


def command(*words):
    with redirect_stdout(io.StringIO()) as printed:
        reproduce.main([str(word) for word in words])
    return printed.getvalue()


def grids(folder):
    """results.md's tables by title, each as its lines by their first cell."""
    found = {}
    for section in (folder / "results.md").read_text().split("\n## ")[1:]:
        title, *lines = section.splitlines()
        cells = [line[2:-2].split(" | ") for line in lines if line.startswith("|")]
        found[title] = {first: rest for first, *rest in cells[2:]}
    return found


def metrics(folder, key):
    return json.loads((folder / f"{key}.json").read_text())


def weights(out, run):
    return read_weights(out / "runs" / run / "model" / "weights.caffemodel")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Table 3, pretrained, and what its command printed."""
    out = tmp_path_factory.mktemp("tables")
    return out, command("table3", "--toy", "--out", out)


@pytest.fixture
def nyu(whole):
    return whole[0] / "toy-nyu"


@pytest.fixture
def unrehearsed(monkeypatch):
    monkeypatch.setattr(plan, "rehearse", lambda *_: SPEED)


@pytest.fixture
def table3(nyu, tmp_path, unrehearsed):
    def table3(*words, out=tmp_path / "out", data=nyu):
        return command("table3", "--toy", "--nyu", data, "--out", out, *words)

    return table3


@pytest.fixture
def refused(capsys):
    @contextmanager
    def refused(words):
        with pytest.raises(SystemExit, match=r"^2$"):
            yield
        assert words in capsys.readouterr().err

    return refused


def test_table_3_has_twelve_models_of_four_streams(whole):
    out, printed = whole
    assert (printed.count("  train "), printed.count("  score ")) == (16, 12)
    assert len(list(out.glob("runs/nyu/*"))) == 12
    rows = [metrics(out / "table3", key) for key in "abcdefghijkl"]
    kinds = [(row["settings"]["decoder"][0], row["settings"]["fusion"][:3]) for row in rows]
    assert " ".join(map("-".join, kinds)) == (
        "o-rgb l-rgb o-hha l-hha o-sum o-pro o-dem o-gat l-sum l-pro l-dem l-gat"
    )
    found = grids(out / "table3")
    for row, (paper, ours, gap, interval, _) in zip(
        rows, found["Ablation on NYU-40"].values(), strict=True
    ):
        assert float(ours) == round(row["mean_iou"], 1)
        assert float(gap) == pytest.approx(float(ours) - float(paper))
        assert " to " in interval
    gain = rows[-1]["mean_iou"] - rows[8]["mean_iou"]
    assert found["Gated beats sum"]["l − i"][:2] == ["+0.6", f"{gain:+.2f}"]
    assert found["IoU of each class"]["wall"][-3:-1] == [
        "78.5",
        f"{rows[-1]['classes'][0]['iou']:.1f}",
    ]
    assert "not run" not in (out / "table3/results.html").read_text()


def test_each_run_starts_from_its_parents(whole):
    out, _ = whole
    for run, parents in {
        "nyu/one-region-hha": ["sun/one-region-hha"],
        "nyu/one-region-gated": ["nyu/one-region-rgb", "nyu/one-region-hha"],
    }.items():
        start = read_weights(out / "runs" / run / "initial.caffemodel")
        inherited = {k: v for parent in parents for k, v in weights(out, parent).items()}
        names = [name for name in inherited if "sun" not in parents[0] or name.startswith("conv")]
        assert len(names) >= 5
        assert all(np.array_equal(start[name][0], inherited[name][0]) for name in names)


def test_a_row_is_what_evaluate_reports(whole, nyu, cli, tmp_path):
    out, _ = whole
    cli("evaluate", out / "runs/nyu/locality-sensitive-gated", nyu, "--out", tmp_path).succeeded()
    ours, theirs = metrics(out / "table3", "l"), metrics(tmp_path, "metrics")
    assert all(ours[key] == theirs[key] for key in ("mean_iou", "boundary_f", "confusion", "model"))


def test_tables_share_their_runs(whole, unrehearsed):
    out, _ = whole
    before = runs.listing(out / "runs")
    assert "Nothing is left" in command("table2", "--toy", "--out", out)
    assert runs.listing(out / "runs") == before
    assert metrics(out / "table2", "deconvnet") == metrics(out / "table3", "e")
    assert grids(out / "table2")["NYU-40"]["LSD-GF"][::3] == ["71.9", "60.7", "45.9", "59.3"]

    assert command("table1", "--toy", "--out", out).count("  train ") == 2
    found, ours = grids(out / "table1"), metrics(out / "table1", "lsd-gf")
    assert found["SUN RGB-D"]["LSD-GF"][:2] == ["58.0", f"{ours['mean_accuracy']:.1f}"]
    assert len(found["Accuracy of each class"]) == 37


def test_std2p_fills_each_table_of_the_poster(nyu, tmp_path):
    words = "std2p", "--toy", "--nyu", nyu, "--out", tmp_path
    assert command(*words).count("  train ") == 8
    found, full = grids(tmp_path / "std2p"), metrics(tmp_path / "std2p", "full")
    assert [title for title in found if "not run" in str(found[title])] == ["SUN3D"]
    assert len(found) == 8
    assert "time window 1" in found["Wider is better"]
    [_, line] = found["NYU, 13 classes"].values()
    assert line[:2] == ["75.8", f"{full['tasks']['nyu13']['pixel_accuracy']:.1f}"]

    command(*words, "--sun3d", nyu)
    labelled = [one["iou"] for one in full["classes"] if one["pixels"]]
    *_, line = grids(tmp_path / "std2p")["SUN3D"].values()
    assert line[6:8] == ["32.9", f"{np.mean(labelled):.1f}"]


def test_no_time_window_is_narrower_than_the_step_between_views(nyu, tmp_path, monkeypatch):
    store = Store.open(nyu)
    monkeypatch.setattr(store, "offsets", lambda name: [-12, -3, 3, 6])
    rows = Study(store, Settings("std2p"), tmp_path).rows()
    assert [row.scoring.time_window for row in rows if "window" in row.key] == [3, 6]


def test_the_plan_adds_up_what_is_left_and_writes_nothing(table3, whole, tmp_path):
    start = whole[0] / "runs/nyu/one-region-sum"
    cached = (f"--set={change}" for change in (f"weights={start}", "frozen_blocks=3", "views=1"))
    printed = table3("--plan", "--rows=a,e", "--set=iterations=5", *cached)
    # Two caches of 2 frames, two streams and a fusion of 5 steps, and 10 frames at 1 s and at 2 s.
    assert printed.splitlines()[-1] == "2:00:30  in all, by estimate"
    assert not (tmp_path / "out").exists()


def test_a_stopped_table_resumes_to_the_same_figures(table3, whole, tmp_path, monkeypatch):
    class Stopping(Progress):
        @contextmanager
        def task(self, title, total, done=0):
            stop = title == "Training fusion"
            yield lambda status="": stop and os.kill(os.getpid(), signal.SIGTERM)

    start = whole[0] / "runs/nyu/one-region-sum"
    changes = f"weights={start}", "frozen_blocks=3", "views=2", "iterations=2"
    words, out = ["--rows=b,l", *(f"--set={change}" for change in changes)], tmp_path / "out"
    with monkeypatch.context() as patch:
        patch.setattr(reproduce, "ConsoleProgress", Stopping)
        with pytest.raises(SystemExit, match="143"):
            table3(*words)
    found = grids(out / "table3")
    assert [
        row[0] for row, cells in found["Ablation on NYU-40"].items() if "not run" not in cells
    ] == ["b"]
    assert {verdict for verdict, _ in found["The paper's claims"].values()} == {"not run"}
    assert len(list((out / "features").iterdir())) == 8

    printed = table3(*words)
    assert "cache" not in printed
    assert "0:10:00  train nyu/locality-sensitive-gated: 1 iteration," in printed
    table3(*words, out=tmp_path / "unbroken")
    ours, theirs = (metrics(each / "table3", "l") for each in (out, tmp_path / "unbroken"))
    assert ours["model"] == theirs["model"]
    assert not list(out.glob("runs/nyu/.*"))


def test_validation_never_reads_the_test_split(table3, nyu, tmp_path):
    data = shutil.copytree(nyu, tmp_path / "<b>|*my* [data]&")
    for frame in data.glob("frames/test_*"):
        frame.write_bytes(b"")
    table3("--validation-rooms=1", "--rows=a", "--plain=switches", data=data)
    folder = tmp_path / "out/table3-switches"
    row = metrics(folder, "a")
    assert (row["split"], row["settings"]["decoder"]) == ("validation", "switches")
    assert [frame["name"] for frame in row["per_frame"]] == split_rooms(Store.open(data), 1)[1]
    text, page = ((folder / name).read_text() for name in ("results.md", "results.html"))
    assert r"\<b\>\|\*my\* \[data\]\&" in text
    assert html.escape(data.name) in page
    assert all("not the test split" in each and "no pretraining" in each for each in (text, page))


@pytest.mark.parametrize("rooms", [0, 1])
def test_pretraining_leaves_out_the_nyu_frames_that_are_scored(nyu, tmp_path, rooms):
    def store(frames):
        manifest = Store.open(nyu).manifest
        entry = next(iter(manifest.frames.values()))
        entries = {n: entry.model_copy(update={"split": s, "scene": n}) for n, s in frames.items()}
        return Store(nyu, manifest.model_copy(update={"frames": entries}))

    ours = store({"0001": "test", "0002": "train", "0003": "train"})
    names = ["kv2_other_0001", *(f"kv1_NYUdata_NYU000{n}" for n in (1, 2, 3))]
    settings = Settings("tiny", (f"validation_rooms={rooms}",))
    paper = Paper(tmp_path, settings, "one-region", ours, store(dict.fromkeys(names, "train")))
    scoring = paper.table3().rows[0].scoring
    [pretraining] = scoring.run.parents
    learned, _ = split_rooms(pretraining.store, pretraining.recipe.validation_rooms)
    assert set(names) - set(learned) == {f"kv1_NYUdata_NYU{name}" for name in scoring.frames}
    assert pretraining.name == "sun-for-nyu/one-region-rgb"  # not Table 1's


def test_results_are_not_mixed_or_written_over(table3, tmp_path, refused):
    out = tmp_path / "out"
    table3("--rows=a")
    before = runs.listing(out)
    with refused("seed = 0, not 1"):
        table3("--rows=b", "--set=seed=1")
    assert runs.listing(out) == before
    shutil.rmtree(out / "runs")
    with refused("a.json"):
        table3("--rows=b")
    assert runs.listing(out / "table3").items() <= before.items()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("table1 --nyu NYU", "needs --sun"),
        ("table1 --sun NYU", "--classes sun37"),
        ("table3 --nyu NYU --sun3d NYU", "no use"),
        ("table3 --nyu NYU --rows a,m", "no row 'm'"),
        ("table3 --nyu NYU --set fusion=sum", "each row sets"),
        ("table3 --nyu NYU --validation-rooms 2", "Hold out fewer"),
        ("table2 --nyu NYU --recipe std2p", "not the paper's nets"),
        ("std2p --nyu NYU --set views=1", "two or more"),
        ("std2p --nyu NYU --sun3d NYU --validation-rooms 1", "test set"),
    ],
)
def test_unfit_input_is_refused_before_any_work(nyu, tmp_path, refused, words, message):
    with refused(message):
        command(*(nyu if w == "NYU" else w for w in words.split()), "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_several_ranks_are_refused(table3, refused, monkeypatch):
    monkeypatch.setattr(reproduce.ranks, "launched_as", lambda: (0, 2))
    with refused("mpirun"):
        table3()
