#!/usr/bin/env python3
"""Time lsdgf against PyTorch and stock Caffe, and time its commands. Prints Markdown tables.

It needs the `bench` extra and a quiet machine. docs/performance.md explains the method.
"""

import argparse
import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path

from benchmarks import commands, models, races, ranks, std2p, video

SECTIONS = {
    "stream": races.stream,
    "layers": races.layers,
    "whole": races.whole,
    "shapes": races.shapes,
    "std2p": std2p.layers,
    "vit": models.vit,
    "models": models.models,
    "onnx": models.onnx,
    "video": video.video,
    "ranks": ranks.ranks,
    "cues": commands.cues,
    "commands": commands.commands,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="default: all")
    parser.add_argument("--data", type=Path, required=True, help="NYU-Depth v2 as a folder")
    parser.add_argument("--rounds", type=int, default=3, help="the fewest timed rounds of a race")
    parser.add_argument("--eager", action="store_true", help="leave out torch.compile")
    parser.add_argument(
        "--models",
        nargs="+",
        default=["fast", "default"],
        help="for vit, models, onnx, video",
    )
    arguments = parser.parse_args()

    from lsdgf.runtime import load_caffe

    build = load_caffe()._caffe.build_info()
    print(
        f"{os.process_cpu_count()} cores, {build['instructions']}, oneDNN {build['onednn']}, "
        f"PyTorch {version('torch')}, Python {platform.python_version()}"
    )
    with tempfile.TemporaryDirectory(prefix="lsdgf-benchmark-") as scratch:
        setting = races.Setting(
            arguments.data,
            Path(scratch),
            arguments.rounds,
            not arguments.eager,
            tuple(arguments.models),
        )
        for name in arguments.sections or SECTIONS:
            print(f"\n## {name}\n")
            SECTIONS[name](setting)


if __name__ == "__main__":
    main()
