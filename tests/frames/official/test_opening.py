"""What SOURCE means, and the downloads behind `nyuv2` and `sunrgbd`."""

import os

import pytest
from official_files import zip_sun

from lsdgf.frames.official.opening import KINDS
from lsdgf.parallel import workers_within_memory
from lsdgf.synthetic import write_rooms
from lsdgf.training import prepare as preparing
from lsdgf.training.store import Store


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def publish(server, monkeypatch):
    def publish(name, folder):
        files = (folder / each.name for each in KINDS[name].DOWNLOADS)
        downloads = tuple(server.publish(file.name, file.read_bytes()) for file in files)
        monkeypatch.setattr(KINDS[name], "DOWNLOADS", downloads)

    return publish


def test_both_names_download_once_into_the_cache(nyu, sun, publish, server, prepared, tmp_path):
    publish("nyuv2", nyu)
    publish("sunrgbd", zip_sun(sun, sun))
    server.cuts = [1000]
    for _ in range(2):
        assert prepared("nyuv2").manifest == prepared(nyu).manifest
        assert prepared("sunrgbd").manifest == prepared(sun).manifest
    assert [asked for _, asked in server.requests] == [None, "bytes=1000-", None, None, None]
    assert len(list((tmp_path / "cache/lsdgf/data").iterdir())) == 4


@pytest.mark.parametrize(
    "options",
    [
        ("--out", "nyuv2"),
        ("--out", "nyuv2/data"),
        ("--out", "data", "--downloads", "nyuv2"),
        ("--out", "nyuv2/data", "--downloads", "nyuv2/files"),
    ],
)
def test_a_folder_that_the_command_made_does_not_hide_the_name(nyu, publish, server, cli, options):
    publish("nyuv2", nyu)
    server.cuts = [1000, 0]
    cli_run = lambda: cli("prepare", "nyuv2", *options)  # noqa: E731
    assert cli_run().status == 2
    cli_run().succeeded()
    assert "3 were up to date" in cli_run().succeeded().err


def test_a_local_folder_goes_before_the_name(tmp_path, server, prepare, cli, out):
    write_rooms(tmp_path / "nyuv2", train=2, test=1, size=(64, 48), seed=0)
    (tmp_path / "nyuv2/splits.mat").touch()
    prepare("nyuv2").succeeded()
    assert len(Store.open(out).classes) == 7
    cli("prepare", "nyuv2", "--out", "nyuv2/data").succeeded()
    (tmp_path / "sunrgbd").mkdir()
    prepare("sunrgbd").refused("no train.txt")
    assert not server.requests


def test_a_path_is_never_a_name(server, prepare):
    for source in ("./nyuv2", "nyuv2/", "nyu2", "absent.mat"):
        prepare(source).refused("not a folder", "nyuv2 or sunrgbd")
    assert not server.requests


@pytest.mark.parametrize(
    "arguments",
    [
        ("nyuv2", "--depth-scale", "1000"),
        ("nyuv2", "--labels-from", "0"),
        ("nyuv2", "--sequence-depth-scale", "1000"),
        ("nyuv2", "--raw", "absent"),
        ("nyuv2", "--classes", "two.txt"),
        ("sunrgbd", "--camera", "nyuv2"),
        ("sunrgbd", "--crop", "nyuv2"),
        ("sunrgbd", "--raw", "."),
        (".", "--leave-out", "0001"),
    ],
)
def test_a_wrong_option_is_refused_before_any_download(tmp_path, server, prepare, arguments):
    (tmp_path / "two.txt").write_text("wall\nfloor\n")
    prepare(*arguments).refused(arguments[1])
    assert not server.requests


def test_a_wrong_out_is_refused_before_any_download(server, prepare, out):
    prepare("nyuv2", "--downloads", out / "files").refused(out, "--out")
    out.mkdir()
    (out / "thesis.tex").touch()
    prepare("nyuv2").refused(out, "--out")
    assert not server.requests


def test_options_that_agree_with_the_files_change_nothing(nyu, sun, prepared):
    said = "--camera", "nyuv2", "--classes", "nyu40", "--labels-from", "1"
    assert prepared(nyu, *said).manifest == prepared(nyu).manifest
    assert prepared(sun, "--depth-scale", "sun").manifest == prepared(sun).manifest


def test_leaving_out_nothing_or_everything_is_refused(nyu, prepare):
    prepare(nyu, "--leave-out", "3").refused("'3'", "like 0001")
    prepare(nyu, "--leave-out", "*").refused("every frame")


def test_a_folder_with_both_data_sets_is_refused(nyu, sun, prepare):
    prepare(zip_sun(sun, nyu)).refused("nyu_depth_v2_labeled.mat", "SUNRGBD.zip")


def test_many_cores_do_not_take_more_memory(sun, prepare, monkeypatch):
    chosen = []

    def recording(bytes_each, limit):
        chosen.append(workers_within_memory(bytes_each, limit))
        return 1

    monkeypatch.setattr(os, "process_cpu_count", lambda: 256)
    monkeypatch.setattr(preparing, "workers_within_memory", recording)
    prepare(sun).succeeded()
    assert 8 <= chosen[0] <= 16  # Each takes over 60 MB, beside 0.5 GB of lists.
