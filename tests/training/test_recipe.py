import re
from pathlib import Path

import corruption
import pytest
import runs
from hypothesis import given
from hypothesis import strategies as st

from lsdgf import InputError
from lsdgf.training.recipe import BUILT_IN, load_recipe
from lsdgf.training.recipes.aspp import AsppRecipe


def written(tmp_path, content):
    path = tmp_path / "mine.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def test_a_file_holds_what_differs_from_the_paper(tmp_path):
    assert load_recipe("paper") == AsppRecipe()
    assert load_recipe(written(tmp_path, "batch = 2")) == AsppRecipe(batch=2)


def test_a_file_may_build_on_another_recipe_and_set_wins(tmp_path):
    recipe = load_recipe(written(tmp_path, 'base = "tiny"\nseed = 1\nbatch = 6'), ["seed=2"])
    assert recipe == load_recipe("tiny").model_copy(update={"seed": 2, "batch": 6})


def test_a_file_from_windows(tmp_path):
    assert load_recipe(written(tmp_path, "\ufeff# é\r\nbatch = 2\r\n\r\n")) == AsppRecipe(batch=2)


def test_set_reads_toml_values_and_bare_words():
    changes = ["base_lr=1e-4", "precision=bf16", "mirror = false", 'validation_rooms=["a=b"]']
    assert load_recipe("paper", changes) == AsppRecipe(
        base_lr=1e-4, precision="bf16", mirror=False, validation_rooms=("a=b",)
    )


@pytest.mark.parametrize("name", BUILT_IN)
def test_iterations_shortens_every_stage(name):
    recipe = load_recipe(name, ["iterations=3"])
    assert {recipe.length(stage) for stage in recipe.stages} == {3}


def test_weights_count_from_where_they_were_named(tmp_path, monkeypatch):
    path = written(tmp_path, 'weights = "a"')
    monkeypatch.chdir("/")
    assert load_recipe(path).weights_path == tmp_path / "a"
    assert load_recipe(path, ["weights=2027"]).weights_path == Path("/2027")


@given(st.integers(1, 64), st.integers(1, 64))
def test_passes_share_the_batch_evenly(batch, iter_size):
    passes = AsppRecipe(batch=batch, iter_size=iter_size).passes
    assert batch % passes == 0
    assert passes == iter_size if batch % iter_size == 0 else passes < iter_size


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("iteration = 5", "iteration: unknown key"),
        ("[solver]\nbatch = 2", "solver"),
        ("batch = true", "batch"),
        ('batch = "2"', "batch"),
        ("batch = 0", "batch"),
        ("batch = 2027-01-05", "batch"),
        ("base_lr = nan", "base_lr"),
        ("base_lr = 0,001", "line 1"),
        ("crop_size = 416", "8k+1"),
        ("window = 4", "odd"),
        ("rates = [6, 6]", "rates"),
        ("widths = [8, 8, 8, 8, 8]", "scratch"),
        ('fusion = "max"', "dempster-shafer"),
        ("train_streams = false", "set weights"),
        ('train_streams = false\nfusion = "rgb"\nweights = "a"', "nothing else"),
        ('frozen_blocks = 1\nweights = "scratch"', "stay random"),
        ("views = 2", "frozen_blocks"),
        ('base = "huge"', "huge"),
        ('"a\\nb\\nc" = 1', "unknown key"),
        ("batch: 2", "TOML"),
        ("batch = 2".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_is_refused(cli, tmp_path, content, words):
    path = written(tmp_path, content)
    cli("train", "data", "--recipe", path, "--out", tmp_path / "run").refused(path, words)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("change", ["iterations", "=3", "speed=3", "iterations=many", "seed=-1"])
def test_a_bad_change_is_refused(cli, tmp_path, change):
    outcome = cli(*runs.arguments("data", "tiny", tmp_path / "run", change))
    outcome.refused("--set", change.partition("=")[0])


def test_an_unknown_name_lists_the_known_ones(cli, tmp_path):
    cli(*runs.arguments("data", "small", tmp_path / "run")).refused("small", "paper", "tiny")


@pytest.mark.parametrize("seed", range(corruption.count(20)))
def test_a_corrupt_recipe_trains_or_is_refused(cli, data, tmp_path, seed):
    path = written(tmp_path, corruption.corrupt(runs.MICRO.encode(), seed))
    try:
        sizes = load_recipe(path).widths
    except InputError:
        sizes = ()
    if sizes == AsppRecipe().widths:  # All that is left is `paper`, which is sound, and slow.
        return
    outcome = cli(*runs.arguments(data, path, tmp_path / "run", "iterations=1"))
    if outcome.status:
        outcome.refused(path)
        assert not (tmp_path / "run").exists()
    else:
        assert runs.weights(tmp_path / "run")


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[2] / "docs" / "training.md").read_text()
    listed = set(re.findall(r"^\| `(\w+)` \|", manual, re.MULTILINE))
    assert listed >= set(AsppRecipe.model_fields)
