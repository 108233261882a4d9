"""tools/ablate_std2p.py."""

import pytest
import runs
from ablate_std2p import Settings, Study, main, rendered, table

import lsdgf
from lsdgf.progress import SILENT


def test_every_row_is_trained_and_scored_once(tmp_path, capsys):
    main(["--toy", "--out", str(tmp_path)])
    text = capsys.readouterr().out
    assert text == (tmp_path / "results.md").read_text()
    head, _, *rows = text.splitlines()
    assert "Synthetic" in head
    assert len(rows) == 10
    assert all(0 <= float(cell) <= 100 for row in rows for cell in row.split("|")[2:-1])
    trained = {lsdgf.load(run).card.pooling for run in tmp_path.glob("runs/*")}
    assert len(trained) == 8

    kept = [runs.listing(tmp_path / folder) for folder in ("data", "runs")]
    main(["--toy", "--out", str(tmp_path)])
    assert capsys.readouterr().out == text
    assert kept == [runs.listing(tmp_path / folder) for folder in ("data", "runs")]


def test_held_out_rooms_replace_the_test_split(tmp_path):
    store = rendered(tmp_path, True, SILENT)
    study = Study(store, Settings("std2p-tiny", ("validation_rooms=1",)), tmp_path)
    assert set(study.rows()[0].scoring.frames) < set(store.splits["train"])
    assert "1 validation frames" in table(study, {})


@pytest.mark.parametrize(
    ("recipe", "words"), [("tiny", "not an STD2P recipe"), ("std2p-tiny", "Add sequences/")]
)
def test_unfit_input_is_refused_before_any_training(tmp_path, capsys, recipe, words):
    data = runs.make_data(tmp_path, 1, 1)
    with pytest.raises(SystemExit, match="2"):
        main(["--data", str(data), "--recipe", recipe, "--out", str(tmp_path / "out")])
    assert words in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
