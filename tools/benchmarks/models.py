"""The shipped models: against PyTorch and ONNX Runtime, and from files to labels."""

import pickle
import statistics
import time
from dataclasses import replace
from pathlib import Path

import lsdgf
from benchmarks.commands import measure
from benchmarks.harness import table_head, table_row
from benchmarks.races import Setting, compare_row, head_row, layers_of
from benchmarks.workloads import ModelWork
from lsdgf.cues.sample import make_sample
from lsdgf.frames.dataset import DataSet
from lsdgf.frames.reading import DepthOptions, read_frame
from lsdgf.nets.blobs import at_focal
from lsdgf.runtime import load_caffe

_FRAMES = 11


def vit(setting: Setting) -> None:
    """Each whole net, with its own weights, from a real frame's blobs to `prob` and `gate`."""
    from lsdgf.inference.network import read_net

    head_row()
    for name in setting.models:
        model = lsdgf.load(name)
        folder, card = model.folder, model.card
        precisions = dict.fromkeys(["fp32", model.precision])  # bf16 only if it is used here
        blobs = model.prepare(make_sample(setting.frame, card.cues)).passes[0].blobs
        del model
        definition, layers = read_net(folder, card)
        weights = setting.scratch / "weights.pickle"
        with weights.open("wb") as file:
            pickle.dump(dict(layers), file)
        size = "×".join(map(str, blobs["rgb"].shape[2:]))
        for precision in precisions:
            work = ModelWork(folder, layers_of(definition), weights, blobs, precision)
            compare_row(f"`{name}`, {size}, {precision}", "model", work, setting)


def models(setting: Setting) -> None:
    """Seconds for a 640×480 frame, with HHA and regions. The front end is cached beforehand."""
    source = setting.subset(_FRAMES)
    folders = source / "rgb", source / "depth"
    pairs = list(zip(*(sorted(folder.iterdir()) for folder in folders), strict=True))
    table_head(
        "Model",
        "Precision",
        "`Model.predict`",
        "`predict`, each further frame",
        "`predict`, start to first label",
        "Peak MB",
    )
    for index, name in enumerate(setting.models):
        precision, in_python = _in_python(name, pairs)
        out = setting.scratch / f"model-{index}"
        starts = [
            measure("lsdgf", "predict", *pairs[0], "--model", name, "--out", out / str(turn))[0]
            for turn in range(3)
        ]
        whole, megabytes = measure("lsdgf", "predict", *folders, "--model", name, "--out", out)
        start = statistics.median(starts)
        times = in_python, (whole - start) / (len(pairs) - 1), start
        table_row(f"`{name}`", precision, *(f"{each:.2f} s" for each in times), f"{megabytes:.0f}")


def onnx(setting: Setting) -> None:
    """How closely ONNX Runtime follows Caffe in fp32, on frames from across the training split."""
    from onnxruntime import InferenceSession, SessionOptions

    from lsdgf.export.model import export

    source, file = DataSet.open(setting.data), setting.scratch / "model.onnx"
    names = [name for name, split in source.splits.items() if split == "train"]
    names = names[:: len(names) // setting.rounds][: setting.rounds]
    options = SessionOptions()
    options.intra_op_num_threads = int(load_caffe()._caffe.build_info()["threads"])
    table_head("Model", "File", "Frames", "Equal labels", "Largest difference of a probability")
    for name in setting.models:
        model, shares, differences = lsdgf.load(name, precision="fp32"), [], []
        export(model.folder, file)
        session = InferenceSession(file, options)
        for stem in names:
            frame = read_frame(*source.files(stem)[:2], DepthOptions())
            sample = at_focal(make_sample(frame, model.card.cues), model.card.focal)
            ours = model.predict_sample(replace(sample, focal=model.card.focal))
            inputs = {"rgb": sample.rgb, "hha": sample.hha, "regions": sample.regions.astype("i4")}
            labels, probabilities = session.run(["labels", "probabilities"], inputs)
            shares.append((labels == ours.labels).mean())
            differences.append(abs(probabilities - ours.probabilities).max())
        size, equal = f"{file.stat().st_size / 1e6:,.0f} MB", f"{statistics.mean(shares):.4%}"
        table_row(f"`{name}`", size, len(names), equal, f"{max(differences):.0e}")


def _in_python(name: str, pairs: list[tuple[Path, Path]]) -> tuple[str, float]:
    model, times = lsdgf.load(name), []
    for pair in pairs:
        frame = read_frame(*pair, DepthOptions())
        started = time.perf_counter()
        model.predict(frame.rgb, frame.depth, frame.camera)
        times.append(time.perf_counter() - started)
    return model.precision, statistics.median(times[1:])
