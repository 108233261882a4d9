"""NYU-Depth v2's labelled file."""

import os

import h5py
import numpy as np
import pytest
from frame_files import METRES, RGB, contents
from official_files import WEB_PAGE, mat73, write_nyu_split, write_real_nyu
from scipy.io import loadmat

from lsdgf.frames.official.nyu_classes import TO_NYU40
from lsdgf.frames.official.nyuv2 import LABELLED, SPLIT, NyuDepthV2
from lsdgf.training.store import Store


def test_the_file_prepares_to_the_same_store_as_the_folder(real_data, tmp_path, cli, prepared):
    names = [f"{n + 1:04d}" for n in range(1449 if os.environ.get("LSDGF_SLOW") else 4)]
    folder, shared = tmp_path / "folder", real_data / "nyuv2"
    folder.mkdir()
    for entry in ("rgb", "depth", "label", "scenes.txt"):
        (folder / entry).symlink_to(shared / entry)
    for listing in ("train.txt", "test.txt"):
        listed = set((shared / listing).read_text().split())
        (folder / listing).write_text("\n".join(listed.intersection(names)))
    cli("prepare", folder, "--out", tmp_path / "theirs", "--crop", "nyuv2").succeeded()
    theirs = Store.open(tmp_path / "theirs")

    ours = prepared(write_real_nyu(real_data, tmp_path / "official", names), "--crop", "nyuv2")
    assert sorted(ours.manifest.frames) == names
    assert ours.manifest == theirs.manifest  # It holds a checksum of each frame's arrays.
    assert ours.fingerprint == theirs.fingerprint


def test_the_class_table_is_the_published_one(real_data):
    published = loadmat(real_data / "nyuv2-meta/classMapping40.mat")["mapClass"]
    assert TO_NYU40.tolist() == [0, *published.ravel()]


@pytest.mark.parametrize("given", ["", LABELLED, SPLIT])
def test_frames_are_upright_with_their_classes_rooms_and_split(nyu, prepared, given):
    store = prepared(nyu / given)
    assert store.splits == {"train": ["0001", "0003"], "test": ["0002"]}
    rooms = [store.scene(name) for name in ("0001", "0002", "0003")]
    assert rooms == ["cafe_0001", "nyu_office_0", "cafe_0001"]
    sample = store.read("0002")
    assert np.array_equal(sample.rgb, RGB // 2)
    assert sample.label[0, :4].tolist() == [0, 1, 2, 38]
    assert np.abs(sample.hha[..., 0] - np.minimum(310 / METRES, 255)).max() <= 1
    assert sample.focal == pytest.approx(51.88579)
    assert len(store.classes) == 40


def test_sun37_leaves_the_last_three_classes_unlabelled(nyu, prepared):
    assert prepared(nyu, "--classes", "sun37").read("0001").label[0, :4].tolist() == [0, 1, 2, 0]


def test_only_a_changed_frame_is_computed_again(nyu, prepare):
    prepare(nyu).succeeded()
    with h5py.File(nyu / LABELLED, "r+") as file:
        file["labels"][1, 5, 5] = 21
    assert "Computed 1 frames; 2 were up to date" in prepare(nyu).succeeded().err


@pytest.mark.parametrize("name", [LABELLED, SPLIT])
@pytest.mark.parametrize("fault", ["web page", "cut off", "damaged", "no such file"])
def test_a_bad_file_is_refused_by_name(nyu, prepare, out, name, fault):
    whole = (nyu / name).read_bytes()
    (nyu / name).unlink()
    if fault != "no such file":
        bad = {"web page": WEB_PAGE, "cut off": whole[:-20], "damaged": b""}
        (nyu / name).write_bytes(bad[fault])
    prepare(nyu).refused(nyu / name, fault)
    assert not out.exists()


def test_another_mat_file_is_refused(nyu, prepare):
    with mat73(nyu / "other.mat") as file:
        file["images"] = np.zeros((2, 3, 64, 48), np.uint8)
    prepare(nyu / "other.mat").refused("other.mat", "not NYU-Depth v2's labelled file")


@pytest.mark.parametrize(
    ("train", "test", "words"),
    [
        ([0, 1], [2], "'0000'"),  # counted from 0
        ([1, 3, 4], [2], "'0004'"),
        ([1], [2], "'0003'"),
        ([1, 2, 3], [2], "each frame once"),
    ],
)
def test_the_split_must_share_out_the_frames(nyu, prepare, train, test, words):
    write_nyu_split(nyu, train, test)
    prepare(nyu).refused(SPLIT, words)


def test_the_counts_are_checked(nyu, prepare, monkeypatch):
    assert "the official split has 795 and 654" in prepare(nyu).succeeded().err
    monkeypatch.setattr(NyuDepthV2, "COUNTS", (2, 1))
    assert "official split" not in prepare(nyu).succeeded().err
    write_nyu_split(nyu, [1], [2, 3])
    prepare(nyu).refused(SPLIT, "1 training and 2 test", "has 2 and 1")


def test_a_bad_frame_is_named_and_can_be_left_out(nyu, prepare, prepared):
    with h5py.File(nyu / LABELLED, "r+") as file:
        file["labels"][2, 0, 0] = 895
    prepare(nyu).refused(LABELLED, "frame 0003", "895", "--leave-out 0003")
    assert prepared(nyu, "--leave-out", "0003").splits == {"train": ["0001"], "test": ["0002"]}


def test_damage_inside_the_file_costs_only_its_frame(nyu, prepare):
    with h5py.File(nyu / LABELLED) as file:
        chunk = file["images"].id.get_chunk_info_by_coord((1, 0, 0, 0))
        _, packed = file["images"].id.read_direct_chunk(chunk.chunk_offset)
    whole = (nyu / LABELLED).read_bytes()
    (nyu / LABELLED).write_bytes(whole.replace(packed, packed[:50] + bytes(len(packed) - 50)))
    prepare(nyu).refused("frame 0002", "damaged", "Refused 1 of 3")


def test_the_source_is_only_read(nyu, prepare):
    before = contents(nyu)
    prepare(nyu).succeeded()
    assert contents(nyu) == before
