"""Fetching pretrained weights, from a hub on the loopback interface."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from lsdgf import InputError
from lsdgf.nets import hub
from lsdgf.progress import Progress

WEIGHTS = bytes(range(250)) * 12_000  # 3 MB
SOURCE = hub.Source("maker/net", "a" * 40, hashlib.sha256(WEIGHTS).hexdigest(), len(WEIGHTS))


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path))
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", SOURCE.revision)
        self.send_header("ETag", SOURCE.sha256)
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.body, server.status = [], WEIGHTS, 200
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**9)  # meant as "no limit"
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setitem(hub.SOURCES, "net", SOURCE)
        monkeypatch.delenv(hub.FOLDER_VARIABLE, raising=False)
        yield server
        server.shutdown()


class Counting(Progress):
    steps = 0

    @contextmanager
    def task(self, title, total, done=0):
        def advance(status=""):
            self.steps += 1

        self.total = total
        yield advance


def test_it_downloads_the_pinned_revision_once_with_progress(server, capfd):
    progress = Counting()
    path = hub.fetch("net", progress)
    assert path.read_bytes() == WEIGHTS
    assert progress.steps == progress.total == 3
    assert ("GET", f"/maker/net/resolve/{SOURCE.revision}/model.safetensors") in server.requests
    assert capfd.readouterr() == ("", "")
    server.requests.clear()
    assert hub.fetch("net") == path
    assert not server.requests


def test_a_wrong_download_is_refused_and_not_kept(server):
    server.body = WEIGHTS[::-1]
    with pytest.raises(InputError, match="wrong checksum"):
        hub.fetch("net")
    server.body = WEIGHTS
    assert hub.fetch("net").read_bytes() == WEIGHTS


def test_one_changed_byte_in_the_cache_brings_a_new_download():
    with hub.fetch("net").open("r+b") as file:
        file.seek(1_000_001)
        file.write(b"\xff")
    assert hub.fetch("net").read_bytes() == WEIGHTS


@pytest.mark.parametrize("fault", ["refused", "offline", 403, 503])
def test_without_the_hub_it_says_what_to_download(server, monkeypatch, fault):
    if fault == "refused":
        server.shutdown()
        server.server_close()
    elif fault == "offline":
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    else:
        server.status = fault
    with pytest.raises(InputError) as caught:
        hub.fetch("net")
    for words in (SOURCE.url, "FOLDER/net/model.safetensors", hub.FOLDER_VARIABLE):
        assert words in str(caught.value)


def test_a_named_folder_is_checked_and_never_changed(server, tmp_path, monkeypatch):
    path = tmp_path / "mine" / "net" / "model.safetensors"
    with pytest.raises(InputError, match=f"{path}: no such file. Download {SOURCE.url}"):
        hub.fetch("net", folder=tmp_path / "mine")
    path.parent.mkdir(parents=True)
    path.write_bytes(WEIGHTS)
    assert hub.fetch("net", folder=path.parent) == path
    monkeypatch.setenv(hub.FOLDER_VARIABLE, str(tmp_path / "mine"))
    assert hub.fetch("net") == path
    path.write_bytes(WEIGHTS[:-1])
    with pytest.raises(InputError, match="damaged"):
        hub.fetch("net")
    assert path.read_bytes() == WEIGHTS[:-1]
    assert not server.requests


def test_an_unknown_name_is_refused():
    with pytest.raises(InputError, match="dinov2-base"):
        hub.fetch("../net")
