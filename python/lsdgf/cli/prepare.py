from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lsdgf import ranks
from lsdgf.cli.console import ConsoleProgress
from lsdgf.cli.options import (
    CameraOption,
    CropOption,
    DepthScaleOption,
    GravityOption,
    LabelsFromOption,
)


def prepare(
    source: Annotated[
        str,
        Argument(
            metavar="SOURCE",
            help="A folder with rgb/, depth/, label/, train.txt and test.txt, and optionally "
            "scenes.txt, classes.txt, a camera file and sequences/. Or NYU-Depth v2's or SUN "
            "RGB-D's official files, or nyuv2 or sunrgbd to download those.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DATA", help="The folder to fill or bring up to date.")],
    classes: Annotated[
        str | None,
        Option(
            metavar="nyu40|sun37|FILE",
            help="FILE has one name a line. The default is SOURCE/classes.txt or an official "
            "set's own, or else nyu40.",
        ),
    ] = None,
    crop: CropOption = None,
    labels_from: LabelsFromOption = None,
    camera: CameraOption = None,
    depth_scale: DepthScaleOption = None,
    gravity: GravityOption = None,
    regions: Annotated[
        int | None, Option(min=1, max=65535, metavar="N", help="Regions in each frame.")
    ] = None,
    sequence_step: Annotated[
        int, Option(min=1, metavar="N", help="Take every N-th frame of each sequence.")
    ] = 1,
    sequence_reach: Annotated[
        int, Option(min=0, metavar="N", help="Take up to N on each side of its labelled frame.")
    ] = 50,
    sequence_depth_scale: Annotated[
        str | None,
        Option(metavar="UNITS_PER_METRE|sun", help="As --depth-scale, if the sequences' differs."),
    ] = None,
    raw: Annotated[
        Path | None,
        Option(metavar="DIR", help="NYU-Depth v2's raw dump, unpacked: the frames' sequences."),
    ] = None,
    leave_out: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Go without this official frame. Wildcards and repeats work."),
    ] = None,
    downloads: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where downloads are kept. By default, ~/.cache/lsdgf/data."),
    ] = None,
) -> None:
    """Check a labelled data set and compute its cues, for training.

    The same command again does only what is missing or has changed.
    """
    from lsdgf.cues.settings import CueSettings
    from lsdgf.errors import InputError
    from lsdgf.frames.classes import load_classes
    from lsdgf.frames.crops import find_crop
    from lsdgf.frames.official.opening import Request
    from lsdgf.frames.options import DepthOptions
    from lsdgf.training.prepare import check_out
    from lsdgf.training.prepare import prepare as prepare_store
    from lsdgf.training.prepare_sequence import SequenceOptions

    chosen = None if classes is None else load_classes(classes)
    window, options = find_crop(crop), DepthOptions(camera, depth_scale, gravity)
    sequences = SequenceOptions(sequence_step, sequence_reach, sequence_depth_scale)
    request = Request(source, out, downloads, raw, leave_out or ())
    if request.kind:  # Refuse what can be refused before gigabytes are downloaded.
        request.kind.conventions(chosen, options, labels_from)
        request.kind.check_crop(window)
        check_out(out)
        if sequence_depth_scale:
            raise InputError("--sequence-depth-scale: the raw dump settles this. Leave it out.")
    progress = ConsoleProgress()
    with ExitStack() as stack:
        # Only one rank should download.
        data = ranks.current().leader_first(lambda: stack.enter_context(request.open(progress)))
        store = prepare_store(
            data,
            out,
            chosen,
            window,
            options,
            labels_from=labels_from,
            cues=None if regions is None else CueSettings(region_count=regions),
            sequences=sequences,
            progress=progress,
        )
    names = store.classes.names
    print(
        f"Prepared {out}: {len(store.splits['train'])} training and {len(store.splits['test'])} "
        f"test frames, {len(names)} classes ({', '.join(names[:3])}{', ...' * (len(names) > 3)})."
    )
