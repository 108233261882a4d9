"""`lsdgf info`."""


def info() -> None:
    """Show what was built, what this machine can run, and where the caches are."""
    import platform
    from importlib.metadata import version

    from huggingface_hub.constants import HF_HUB_CACHE

    from lsdgf.downloads import cache_folder
    from lsdgf.nets import hub
    from lsdgf.runtime import load_caffe

    caffe = load_caffe()
    build = caffe._caffe.build_info()
    ours = ("GatedFusion", "Interp", "LSAvePooling", "LSUnpooling")
    layers = list(caffe.layer_type_list())
    rows = {
        "lsdgf": f"{version('lsdgf')} on Python {platform.python_version()}",
        "Caffe": f"{caffe.__version__} (BVLC), built by GCC {build['compiler']}",
        "Layers": f"{len(layers)} types, with {', '.join(name for name in ours if name in layers)}",
        "Engine": f"{build['engine']} ({build['instructions']}, oneDNN {build['onednn']})",
        "Threads": build["threads"],
        "Precision": f"{build['precision']} (native bf16: {build['native_bf16']})",
        "CUDA": build["cuda"] or "not compiled in",
        "GPU": ", ".join(caffe._caffe.gpu_names()) or f"none: {caffe._caffe.gpu_obstacle()}",
        "Weights cache": HF_HUB_CACHE,
        "Pretrained": ", ".join(n for n in hub.SOURCES if hub.location(n).is_file()) or "none yet",
        "Source cache": cache_folder() / "sources",
        "Data cache": cache_folder() / "data",
    }
    for name, value in rows.items():
        print(f"{name + ':':15}{value}")
