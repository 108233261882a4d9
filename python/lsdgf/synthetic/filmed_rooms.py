"""Rendered rooms as a data set that has a sequence beside each labelled frame."""

from pathlib import Path

from lsdgf.atomic import whole_folder
from lsdgf.progress import SILENT, Progress
from lsdgf.synthetic.dataset import camera_for, check_empty, write_frame, write_texts
from lsdgf.synthetic.sequences import film


def write_filmed_rooms(
    folder: Path,
    train: int,
    test: int,
    reach: int,
    size: tuple[int, int] = (128, 96),
    seed: int = 0,
    progress: Progress = SILENT,
) -> None:
    """Write one labelled frame a room, with `reach` unlabelled ones on each side of it."""
    check_empty(folder)
    lists: dict[str, list[str]] = {"train.txt": [], "test.txt": []}
    with whole_folder(folder) as new, progress.task("Filming rooms", train + test) as advance:
        for stream, (split, count) in enumerate({"train": train, "test": test}.items()):
            for index in range(count):
                name = f"{split}_{index:04d}"
                sequence = new / "sequences" / name
                for at, shot in enumerate(film(2 * reach + 1, size, (seed, stream, index))):
                    write_frame(sequence, f"{at:04d}", shot.rgb, shot.depth)
                    if at == reach:
                        write_frame(new, name, shot.rgb, shot.depth, shot.view.label)
                (sequence / "target.txt").write_text(f"{reach:04d}\n", encoding="utf-8")
                lists[f"{split}.txt"].append(name)
                advance()
        write_texts(new, camera_for(*size), lists)
