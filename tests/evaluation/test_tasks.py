"""NYU-Depth v2's 13- and 4-class tasks."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import loadmat

from lsdgf.evaluation import report
from lsdgf.evaluation.metrics import Scores, compare
from lsdgf.evaluation.tasks import NYU4, NYU13, tasks_of
from lsdgf.frames.classes import NYU40, Classes, load_classes


def scored(truth, prediction, names):
    scores = Scores(Classes.named(list(names)))
    scores.add("frame", compare(truth.astype(np.uint8), prediction.astype(np.uint8), len(names)))
    return scores


@pytest.mark.parametrize(("task", "file"), [(NYU13, "13"), (NYU4, "04")])
def test_the_tasks_are_the_official_ones(real_data, task, file):
    fine, coarse = (
        loadmat(real_data / f"nyuv2-meta/classMapping{name}.mat", simplify_cells=True)
        for name in ("40", file)
    )
    assert np.array_equal(task.labels[fine["mapClass"]], coarse["mapClass"])
    assert task in tasks_of(Classes.named(list(fine["className"])))


@given(st.integers(0, 1000), st.sampled_from([NYU13, NYU4]))
def test_merging_equals_relabelling(seed, task):
    truth, prediction = np.random.default_rng(seed).integers(0, 41, (2, 9, 11))
    merged = scored(truth, prediction, NYU40).task_summaries()[task.title]
    relabelled = scored(task.labels[truth], task.labels[prediction], task.members).summary()
    assert merged == pytest.approx({key: relabelled[key] for key in merged})
    assert task.labels[1:].all()


def test_only_nyu40_has_tasks():
    assert tasks_of(Classes.named([name.replace(" ", "_").title() for name in NYU40]))
    assert not tasks_of(load_classes("sun37"))
    assert not tasks_of(Classes.named(NYU40[::-1]))


def test_score_and_the_report_show_them(cli, tmp_path):
    # Right; wrong only among the 40; wrong among the 13 too; wrong everywhere.
    pairs = [("wall", "wall"), ("desk", "table"), ("bed", "sofa"), ("floor", "lamp")]
    truth, prediction = (
        np.array([[NYU40.index(name) + 1 for name in side]], np.uint8)
        for side in zip(*pairs, strict=True)
    )
    for name, labels in (("found", prediction), ("true", truth)):
        (tmp_path / name).mkdir()
        Image.fromarray(labels).save(tmp_path / name / "a.png")
    command = ["score", tmp_path / "found", tmp_path / "true", "--classes", "nyu40"]
    tasks = json.loads(cli(*command, "--json").succeeded().out)["tasks"]
    assert [tasks[key]["pixel_accuracy"] for key in ("nyu13", "nyu4")] == [50, 75]
    assert tasks["nyu4"]["classes"][3] == {"name": "prop", "accuracy": None, "iou": 0}
    assert cli(*command).out.splitlines()[-1].split()[:3] == ["4", "classes", "75.00"]
    page = report.render(scored(truth, prediction, NYU40), {"Model": "m"}, [], [])
    assert "13 classes</th><td>50.00</td>" in page
