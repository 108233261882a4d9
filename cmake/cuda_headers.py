"""Build requirements that depend on the machine: NVIDIA's headers, where nvcc comes without them.

scikit-build-core calls the two hooks. Run as a script, it prints the same requirements, or with
`--folders` the header folders of the installed wheels.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

HEADER_WHEELS = {
    "cublas_v2.h": "nvidia-cublas>=13,<14",
    "curand.h": "nvidia-curand>=10.4,<11",
    "cudnn_graph.h": "nvidia-cudnn-cu13>=9.19,<10",
}


def missing_headers() -> list[str]:
    nvcc = shutil.which(os.environ.get("CUDACXX", "nvcc"))
    if not nvcc or os.environ.get("LSDGF_CUDA", "").upper() in {"OFF", "0", "NO", "FALSE"}:
        return []
    plan = subprocess.run([nvcc, "--dryrun", "-E", "-x", "cu", "-"], capture_output=True, text=True)
    folders = [Path(folder) for folder in re.findall(r'"-I([^"]+)"', plan.stderr)]
    return [
        wheel
        for header, wheel in HEADER_WHEELS.items()
        if not any((folder / header).exists() for folder in folders)
    ]


def get_requires_for_dynamic_metadata(settings: Mapping[str, Any]) -> list[str]:
    return missing_headers()


def dynamic_metadata(settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, Any]:
    return {}


if __name__ == "__main__":
    if "--folders" in sys.argv:
        print(*(f for entry in sys.path for f in Path(entry).glob("nvidia/cu*/include")), sep=";")
    else:
        print(*missing_headers(), sep="\n")
