"""Sequences beside labelled frames: the layout, `prepare` and the store."""

import shutil

import numpy as np
import pytest
import runs
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lsdgf import InputError
from lsdgf.cues.sample import Sample
from lsdgf.frames.dataset import files_around
from lsdgf.synthetic.filmed_rooms import write_filmed_rooms
from lsdgf.training.store import Store
from lsdgf.training.store_sequence import View

NAME = "train_0000"


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filmed") / "rooms"
    write_filmed_rooms(folder, 1, 1, 2, (64, 48))
    shutil.rmtree(folder / "sequences/test_0000")
    return folder


@pytest.fixture
def rooms(filmed, tmp_path):
    return shutil.copytree(filmed, tmp_path / "rooms")


@pytest.fixture
def sequence(rooms):
    return rooms / "sequences" / NAME


@pytest.fixture
def out(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def prepare(cli, rooms, out):
    return lambda *options: cli("prepare", rooms, "--out", out, "--regions", 20, *options)


def test_views_carry_the_targets_ids(prepare, sequence, out):
    assert "Sequences: 1, with 4 further views" in prepare().succeeded().err
    store = Store.open(out)
    assert (store.offsets(NAME), store.offsets("test_0000")) == ([-2, -1, 1, 2], [])
    target, view = store.view(NAME, 0), store.view(NAME, -1)
    assert np.array_equal(view.sample.rgb, Image.open(sequence / "rgb/0001.png"))
    assert view.sample.label is None
    assert np.mean(view.target_regions == target.sample.regions) > 0.5
    seen = view.target_pixels > 0
    shown = target.sample.rgb.reshape(-1, 3)[view.target_pixels[seen] - 1]
    assert seen.mean() > 0.7
    assert np.median(np.abs(shown.astype(int) - view.sample.rgb[seen])) < 10


def test_only_what_has_changed_is_done_again(prepare, sequence, out):
    prepare().succeeded()
    files, fingerprint = runs.listing(out), Store.open(out).fingerprint
    prepare().succeeded()
    assert runs.listing(out) == files

    shutil.copy(sequence / "rgb/0003.png", sequence / "rgb/0004.png")
    assert "Computed 1 frames" in prepare().succeeded().err
    changed = {path.name for path, state in runs.listing(out).items() if files[path] != state}
    assert changed == {f"{NAME}.h5", "manifest.json"}
    assert Store.open(out).fingerprint != fingerprint

    shutil.rmtree(sequence)
    prepare().succeeded()
    assert not list(out.glob("sequences/*"))
    assert "sequence" not in (out / "manifest.json").read_text()


def test_damage_is_refused_and_then_mended(prepare, out):
    prepare().succeeded()
    store, path = Store.open(out), out / f"sequences/{NAME}.h5"
    whole = path.read_bytes()
    at = whole.index(store.view(NAME, 1).sample.rgb.tobytes())
    for damaged in (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], whole[:at]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=f"{NAME}.h5.*prepare"):
            store.view(NAME, 1)
        prepare().succeeded()
        assert path.read_bytes() == whole
    prepare("--regions", 9).succeeded()
    with pytest.raises(InputError, match="changed since the manifest"):
        store.view(NAME, 1)
    path.unlink()
    with pytest.raises(InputError, match=f"lacking '{NAME}'"):
        Store.open(out)


def test_step_and_reach_count_from_the_target(sequence):
    def taken(target, step, reach):
        (sequence / "target.txt").write_text(target)
        return {at: rgb.stem for at, (rgb, _) in files_around(sequence, NAME, step, reach).items()}

    assert taken("0001", 2, 9) == {1: "0003"}
    assert taken("0004.png\r\n", 1, 2) == {-2: "0002", -1: "0003"}
    assert taken("0000", 5, 9) == taken("0002", 1, 0) == {}
    (sequence / "target.txt").unlink()
    assert list(files_around(sequence, "0003", 1, 1)) == [-1, 1]


def test_a_sequence_may_have_its_own_depth_unit(prepare, sequence, out):
    prepare().succeeded()
    expected = Store.open(out).view(NAME, 1).sample.hha.astype(int)
    for path in sequence.glob("depth/*"):
        Image.fromarray(np.asarray(Image.open(path)) * 5).save(path)
    prepare("--sequence-depth-scale", 5000).succeeded()
    assert np.abs(Store.open(out).view(NAME, 1).sample.hha - expected).mean() < 0.1
    prepare("--sequence-depth-scale", "deep").refused("--sequence-depth-scale 'deep'")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda s: (s / "target.txt").unlink(), ["no frame is called", "target.txt"]),
        (lambda s: (s / "target.txt").write_text("0009"), ["target.txt", "does not name one"]),
        (lambda s: (s / "depth/0004.png").unlink(), ["0004"]),
        (lambda s: shutil.rmtree(s / "depth"), ["depth"]),
        (lambda s: (s / "rgb/0000.png").write_bytes(b"\x89PNG"), ["0000.png"]),
        (
            lambda s: [Image.open(p).resize((32, 24), 0).save(p) for p in s.glob("*/0003.png")],
            ["0003.png", "32x24"],
        ),
    ],
)
def test_a_bad_sequence_is_refused_by_name(prepare, sequence, out, spoil, words):
    spoil(sequence)
    prepare().refused(NAME, *words)
    assert (out / "frames/test_0000.h5").exists()
    with pytest.raises(InputError, match="incomplete"):
        Store.open(out)


def test_misnamed_and_misplaced_sequences_are_reported(prepare, rooms, sequence):
    shutil.copytree(sequence, rooms / "sequences/kitchen")
    sequence.rename(rooms / "sequences/test_0000")
    said = prepare().succeeded().err
    assert "left out: 'kitchen'" in said
    assert "Little of the sequences of 'test_0000' matches" in said


@given(st.tuples(*[st.integers(2, 24)] * 2), st.tuples(*[st.integers(2, 24)] * 2))
def test_pixels_stay_matched_at_any_size(stored, size):
    picture = np.zeros((*stored, 3), np.uint8)
    target = View.of_target(Sample(picture, picture, np.ones(stored, np.uint16), None, 1))
    moved = np.pad(target.target_pixels[:, 1:], ((0, 0), (0, 1)))
    ours, theirs = target.ids("pixels", size), View(target.sample, None, moved).ids("pixels", size)
    assert len(np.unique(ours)) == np.prod(np.minimum(stored, size))
    assert np.isin(theirs[theirs > 0], ours).all()
