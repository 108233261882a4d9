"""Downloads, from a server on the loopback interface."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from threading import Event

import pytest
from frame_files import refusal
from official_files import WEB_PAGE, Server

from lsdgf.downloads import fetch
from lsdgf.progress import Progress
from lsdgf.stored import locked

BODY = random.Random(0).randbytes(3_000_000)
BY_HAND = "fetch it yourself"


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def download(server):
    return server.publish("set.zip", BODY)


@pytest.fixture
def partial(tmp_path):
    """What an earlier run left."""
    path = tmp_path / "set.zip.partial"
    path.write_bytes(BODY[:1_200_000])
    return path


class Counting(Progress):
    steps = 0

    @contextmanager
    def task(self, title, total, done=0):
        def advance(status=""):
            self.steps += 1

        self.total, self.done = total, done
        yield advance


@pytest.mark.parametrize("algorithm", ["sha256", "md5"])
def test_it_downloads_once_with_progress(server, tmp_path, algorithm):
    download, progress = server.publish("set.zip", BODY, algorithm), Counting()
    path = fetch(download, tmp_path / "new", BY_HAND, progress)
    assert path.read_bytes() == BODY
    assert (progress.done, progress.steps, progress.total) == (0, 3, 3)
    assert fetch(download, tmp_path / "new", BY_HAND) == path
    assert len(server.requests) == 1
    assert list(path.parent.iterdir()) == [path]


def test_a_broken_connection_is_resumed_while_that_helps(server, download, tmp_path):
    server.cuts = [1_000_000, 500_000, 0]
    message = refusal(fetch, download, tmp_path, BY_HAND)
    assert download.url in message
    assert BY_HAND in message
    assert not (tmp_path / "set.zip").exists()
    progress = Counting()
    assert fetch(download, tmp_path, BY_HAND, progress).read_bytes() == BODY
    assert (progress.done, progress.steps) == (1, 2)
    asked = [asked for _, asked in server.requests]
    assert asked == [None, "bytes=1000000-", "bytes=1500000-", "bytes=1500000-"]


def test_it_resumes_through_a_redirect(server, download, partial):
    moved = replace(download, url=download.url.replace("/set", "/moved/set"))
    assert fetch(moved, partial.parent, BY_HAND).read_bytes() == BODY
    assert server.requests[-1] == ("/set.zip", "bytes=1200000-")


def test_a_server_that_cannot_resume_sends_it_all(server, download, partial):
    server.ranges = False
    assert fetch(download, partial.parent, BY_HAND).read_bytes() == BODY


def test_a_whole_file_that_was_not_yet_renamed_needs_no_server(server, download, partial):
    partial.write_bytes(BODY)
    assert fetch(download, partial.parent, BY_HAND).read_bytes() == BODY
    assert not server.requests


@pytest.mark.parametrize(
    ("fault", "words"),
    [("absent", "404"), ("page", "web page"), ("other", "3,000,000 bytes"), ("down", "failed")],
)
def test_a_failing_server_costs_nothing_that_was_fetched(server, download, partial, fault, words):
    if fault == "absent":
        server.status = 404
    elif fault == "down":
        server.shutdown()
        server.server_close()
    else:
        server.ranges, server.files["/set.zip"] = False, WEB_PAGE
        server.kind = "text/html; charset=utf-8" if fault == "page" else server.kind
    assert words in refusal(fetch, download, partial.parent, BY_HAND)
    assert partial.read_bytes() == BODY[:1_200_000]


@pytest.mark.parametrize("wrong", [BODY[::-1], BODY + b"more"], ids=["other", "longer"])
def test_a_wrong_checksum_is_refused_and_not_kept(server, download, partial, wrong):
    server.files["/set.zip"] = wrong
    assert "wrong checksum" in refusal(fetch, download, partial.parent, BY_HAND)
    assert not list(partial.parent.iterdir())


@pytest.mark.parametrize("there", [BODY[:-1], b"x" + BODY[1:], WEB_PAGE], ids=range(3))
def test_a_wrong_file_in_the_folder_is_refused_and_left_alone(download, tmp_path, there):
    (tmp_path / "set.zip").write_bytes(there)
    assert str(tmp_path / "set.zip") in refusal(fetch, download, tmp_path, BY_HAND)
    assert (tmp_path / "set.zip").read_bytes() == there


def test_it_waits_for_another_download_and_takes_its_file(server, download, tmp_path):
    waiting = Event()

    class Telling(Progress):
        def say(self, message):
            waiting.set()

    with ThreadPoolExecutor(1) as pool:
        with locked(tmp_path):
            second = pool.submit(fetch, download, tmp_path, BY_HAND, Telling())
            assert waiting.wait(30)
            (tmp_path / "set.zip").write_bytes(BODY)
        assert second.result() == tmp_path / "set.zip"
    assert not server.requests
