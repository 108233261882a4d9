"""Every family of nets, through every command, gives on a GPU what it gives on the CPU."""

import json

import numpy as np
import pytest
import runs
from PIL import Image
from safetensors.numpy import save_file

from lsdgf.cues.settings import CueSettings
from lsdgf.nets import hub
from lsdgf.runtime import load_caffe
from lsdgf.synthetic.filmed_rooms import write_filmed_rooms
from lsdgf.training.prepare import prepare

OBSTACLE = load_caffe()._caffe.gpu_obstacle()
pytestmark = pytest.mark.skipif(bool(OBSTACLE), reason=OBSTACLE)

SHORT = ("batch=2", "iterations=4", "precision=fp32")
RECIPES = {
    "tiny": ("crop_size=33", "dropout=0.25"),
    "std2p-tiny": ("crop_size=33", "views=3", "dropout=0.25", "pooling_lr=1e-2"),
    "dinov2-fast": ("blocks=[1, 2]", "width=16", "detail_width=8", "focal=80", "crop_size=49"),
}


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filmed")
    write_filmed_rooms(folder / "rooms", 3, 2, 2, (64, 48))
    prepare(folder / "rooms", folder / "data", cues=CueSettings(region_count=20))
    return folder


@pytest.fixture(autouse=True)
def random_front_end(tmp_path, monkeypatch):
    """Two blocks in the form of DINOv2-small's, since a GPU node often has no network."""
    width, random = 384, np.random.default_rng(0)
    layers = {"embeddings.patch_embeddings.projection": (width, 3, 14, 14)}
    shapes = {"embeddings.position_embeddings": (1, 1370, width), "embeddings.cls_token": (width,)}
    for at in ("encoder.layer.0", "encoder.layer.1"):
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            layers[f"{at}.attention.{part}"] = (width, width)
        layers |= {f"{at}.mlp.fc1": (4 * width, width), f"{at}.mlp.fc2": (width, 4 * width)}
        layers |= {f"{at}.norm{n}": (width,) for n in (1, 2)}
        shapes |= {f"{at}.layer_scale{n}.lambda1": (width,) for n in (1, 2)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    arrays = {
        name: random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    save_file(arrays, tmp_path / "front-end")
    monkeypatch.setattr(hub, "fetch", lambda *_: tmp_path / "front-end")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield
    load_caffe(precision="fp32")


def labels_in(out):
    return np.stack([Image.open(path) for path in sorted((out / "labels").iterdir())])


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_commands_follow_the_cpu(cli, rooms, tmp_path, recipe):
    film = [rooms / "rooms/sequences/test_0000" / kind for kind in ("rgb", "depth")]
    model = ("--model", tmp_path / "cpu/run", "--camera", rooms / "rooms/camera.txt")

    def work(out, *device):
        changes = (*SHORT, *RECIPES[recipe])
        cli(*runs.arguments(rooms / "data", recipe, out / "run", *changes), *device).succeeded()
        cli("evaluate", model[1], rooms / "data", "--out", out / "report", *device).succeeded()
        for command in ("predict", "video"):
            cli(command, *film, *model, "--out", out / command, *device).succeeded()
        return (
            [record["loss"] for record in runs.log(out / "run")],
            json.loads((out / "report/metrics.json").read_text())["pixel_accuracy"],
            np.stack([labels_in(out / command) for command in ("predict", "video")]),
        )

    losses, accuracy, labels = work(tmp_path / "cpu")
    gpu_losses, gpu_accuracy, gpu_labels = work(tmp_path / "gpu", "--gpu")
    np.testing.assert_allclose(gpu_losses, losses, rtol=5e-3)
    assert gpu_accuracy == pytest.approx(accuracy, abs=0.2)
    assert np.mean(gpu_labels == labels) > 0.998
