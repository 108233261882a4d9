"""SUN RGB-D, zipped and unpacked."""

import re
import shutil
import tempfile
from contextlib import ExitStack
from zipfile import ZipFile

import numpy as np
import pytest
from frame_files import contents, load
from official_files import (
    SUN_SIZES,
    SUN_TEST,
    SUN_TRAIN,
    WEB_PAGE,
    mat73,
    put_cells,
    sun_frame,
    write_sun_split,
    write_toolbox,
    zip_sun,
)
from scipy.io import loadmat

from lsdgf.frames.official.archive import Unpacked
from lsdgf.frames.official.sunrgbd import LABELS, META, SPLIT, SunRgbd, read_split
from lsdgf.frames.options import DepthOptions
from lsdgf.synthetic.dataset import camera_for


def named(folder):
    return folder.replace("/", "_")


def test_each_frame_gets_its_own_files_label_camera_and_split(sun, prepared):
    store = prepared(sun)
    assert len(store.classes) == 37
    assert store.splits == {"train": [*map(named, SUN_TRAIN)], "test": [*map(named, SUN_TEST)]}
    for folder, size in SUN_SIZES.items():
        sample = store.read(named(folder))
        assert np.array_equal(sample.rgb, load(sun / "SUNRGBD" / folder / "image/0001.jpg"))
        assert np.array_equal(sample.label, sun_frame(folder)[2])
        assert sample.focal == camera_for(*size).fx
    rooms = [store.scene(name) for name in store.splits["train"]]
    assert rooms == ["kv1_NYUdata_NYU0003", "xtion_sun3ddata_hotel", "xtion_sun3ddata_hotel"]


def test_depth_is_the_filled_one_unrotated_and_capped(sun):
    with ExitStack() as closing:
        data = SunRgbd(sun, closing)
        conventions = data.conventions(None, DepthOptions(), None)
        frame = data.frame(named(SUN_TEST[0]), conventions).read()
    assert np.allclose(frame.depth, np.minimum(sun_frame(SUN_TEST[0])[1], 8000) / 1000)
    assert frame.depth[0, 0] == 8


@pytest.mark.parametrize("given", ["", "SUNRGBD.zip", "SUNRGBDtoolbox.zip"])
def test_the_zip_files_give_the_same_frames(sun, tmp_path, prepare, given):
    prepare(sun).succeeded()
    zipped = zip_sun(sun, tmp_path / "SUNRGBD")
    assert "Computed 0 frames; 5 were up" in prepare(zipped / given).succeeded().err


def test_either_part_may_be_given_and_either_be_zipped(sun, tmp_path, prepare, monkeypatch):
    prepare(sun / "SUNRGBDtoolbox").succeeded()
    shutil.move(zip_sun(sun, tmp_path / "zips") / "SUNRGBDtoolbox.zip", sun)
    shutil.rmtree(sun / "SUNRGBDtoolbox")
    assert "Computed 0" in prepare(sun / "SUNRGBD").succeeded().err
    monkeypatch.chdir(sun / "SUNRGBD")
    assert "Computed 0" in prepare(".").succeeded().err


def test_an_archive_writes_nothing(sun, tmp_path, prepare, out, monkeypatch):
    zipped, temporary = zip_sun(sun, tmp_path / "a/b"), tmp_path / "a/temporary"
    temporary.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    monkeypatch.chdir(zipped)
    for part in ("SUNRGBD", "SUNRGBDtoolbox"):
        with ZipFile(zipped / f"{part}.zip", "a") as archive:
            for name in ("../up.txt", f"{part}/../../up.txt", str(tmp_path / "absolute.txt")):
                archive.writestr(name, "text")
    before = contents(tmp_path)
    prepare(zipped).succeeded()
    shutil.rmtree(out)
    assert contents(tmp_path) == before


def test_a_path_that_leaves_the_tree_is_refused(sun, prepare):
    records = [("kv1/../../elsewhere", "a.jpg", "a.png", np.eye(3), np.zeros((48, 64)))]
    write_toolbox(sun, records, [records[0][0]], [])
    prepare(sun).refused("SUNRGBDMeta.mat", "no frame of SUNRGBD/")


@pytest.mark.parametrize("fault", ["web page", "cut off"])
@pytest.mark.parametrize("name", ["SUNRGBD.zip", "SUNRGBDtoolbox.zip", META, LABELS, SPLIT])
def test_a_bad_file_is_refused_by_name(sun, prepare, out, name, fault):
    path = zip_sun(sun, sun) / name if name.endswith(".zip") else sun / "SUNRGBDtoolbox" / name
    path.write_bytes(WEB_PAGE if fault == "web page" else path.read_bytes()[:-30])
    prepare(sun).refused(path, fault)
    assert not out.exists()


def test_a_missing_part_is_refused_with_its_address(sun, prepare):
    shutil.rmtree(sun / "SUNRGBDtoolbox")
    for given in (sun, sun / "SUNRGBD"):
        prepare(given).refused(sun / "SUNRGBDtoolbox.zip", SunRgbd.DOWNLOADS[1].url)


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("fault", ["absent", "cut off"])
def test_a_bad_frame_is_named_and_can_be_left_out(sun, prepare, prepared, zipped, fault):
    member = "SUNRGBD/kv1/NYUdata/NYU0003/depth_bfx/0002_abs.png"
    whole = (sun / member).read_bytes()
    (sun / member).unlink()
    if fault == "cut off":
        (sun / member).write_bytes(whole[:200])
    if zipped:
        zip_sun(sun, sun)
    prepare(sun).refused(member, "--leave-out kv1_NYUdata_NYU0003", "Refused 1 of 5")
    assert len(prepared(sun, "--leave-out", "kv1_NYUdata_*").manifest.frames) == 4


def test_a_changed_byte_in_a_zip_file_is_noticed(sun, prepare):
    member = f"SUNRGBD/{SUN_TEST[0]}/image/0001.jpg"
    with ZipFile(zip_sun(sun, sun) / "SUNRGBD.zip") as archive:
        place = archive.getinfo(member).header_offset + 500
    data = bytearray((sun / "SUNRGBD.zip").read_bytes())
    data[place] ^= 1
    (sun / "SUNRGBD.zip").write_bytes(data)
    prepare(sun).refused(member, "damaged")


def test_lists_and_labels_must_match_the_frames(sun, prepare):
    with mat73(sun / "SUNRGBDtoolbox" / LABELS) as file:
        put_cells(file, "SUNRGBD2Dseg/seglabel", [np.zeros((64, 48))] * 4, (-1, 1))
    prepare(sun).refused(LABELS, "4 labels for the 5 frames")
    write_sun_split(sun, SUN_TRAIN, SUN_TEST[:1])
    prepare(sun).refused(SPLIT, named(SUN_TEST[1]))


def test_the_official_split_keeps_nyus_test_frames_out_of_training(real_data, tmp_path):
    (tmp_path / SPLIT).parent.mkdir()
    (tmp_path / SPLIT).symlink_to(real_data / "sunrgbd-sample/allsplit.mat")
    train, test = read_split(Unpacked(tmp_path))
    assert (len(train), len(test)) == SunRgbd.COUNTS
    assert len({name.casefold() for name in train + test}) == 10_335
    nyu = loadmat(real_data / "nyuv2-meta/splits.mat")
    for names, key in ((train, "trainNdxs"), (test, "testNdxs")):
        numbers = re.findall(r"kv1_NYUdata_NYU(\d+)", " ".join(names))
        assert sorted(map(int, numbers)) == sorted(nyu[key].ravel())


def test_real_frames_prepare_as_their_folders_do(real_data, tmp_path, cli, prepared):
    folders = ["kv1/b3dodata/img_0063", "kv2/align_kv2/2014-12-18_11-31-54_260595134347"]
    records = []
    for folder in folders:
        frame = real_data / "sunrgbd-sample" / folder.rpartition("/")[2]
        (tmp_path / "sun/SUNRGBD" / folder).parent.mkdir(parents=True)
        (tmp_path / "sun/SUNRGBD" / folder).symlink_to(frame)
        (colour,), (depth,) = (frame / "image").iterdir(), (frame / "depth").iterdir()
        label = np.ones(load(depth).shape, np.uint8)
        records.append(
            (folder, colour.name, depth.name, np.loadtxt(frame / "intrinsics.txt"), label)
        )
    write_toolbox(tmp_path / "sun", records, folders[:1], folders[1:])
    store = prepared(tmp_path / "sun")

    frame, hha = tmp_path / "sun/SUNRGBD" / folders[0], tmp_path / "hha.png"
    options = "--depth-scale", "sun", "--camera", frame / "intrinsics.txt"
    cli("hha", frame / "depth_bfx" / records[0][2], "--out", hha, *options).succeeded()
    assert np.array_equal(store.read(named(folders[0])).hha, load(hha))
    assert store.read(named(folders[1])).focal == 529.5
