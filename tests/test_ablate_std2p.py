"""tools/ablate_std2p.py."""

import runpy
from pathlib import Path

import pytest
import runs

import lsdgf

main = runpy.run_path(Path(__file__).parents[1] / "tools/ablate_std2p.py")["main"]


def test_every_row_is_trained_and_scored_once(tmp_path, capsys):
    main(["--toy", "--out", str(tmp_path)])
    table = capsys.readouterr().out
    assert table == (tmp_path / "results.md").read_text()
    head, _, *rows = table.splitlines()
    assert "Synthetic" in head
    assert len(rows) == 10
    assert all(0 <= float(cell) <= 100 for row in rows for cell in row.split("|")[2:-1])
    trained = {lsdgf.load(run).card.pooling for run in tmp_path.glob("runs/*")}
    assert len(trained) == 8

    files = runs.listing(tmp_path)
    main(["--toy", "--out", str(tmp_path)])
    assert (capsys.readouterr().out, runs.listing(tmp_path / "runs")) == (
        table,
        {path: state for path, state in files.items() if path.is_relative_to(tmp_path / "runs")},
    )


@pytest.mark.parametrize(
    ("recipe", "words"), [("tiny", "not an STD2P recipe"), ("std2p-tiny", "Add sequences/")]
)
def test_unfit_input_is_refused_before_any_training(tmp_path, capsys, recipe, words):
    data = runs.make_data(tmp_path, 1, 1)
    with pytest.raises(SystemExit, match="2"):
        main(["--data", str(data), "--recipe", recipe, "--out", str(tmp_path / "out")])
    assert words in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
