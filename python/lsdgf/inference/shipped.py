"""Finding the model that a user names: one that ships with lsdgf, a model folder, or a run."""

import os
from pathlib import Path

from lsdgf.errors import InputError
from lsdgf.inference.card import ModelCard
from lsdgf.progress import SILENT, Progress

FOLDER = Path(__file__).parents[1] / "models"
NAMES = ("fast", "default")


def find_model(given: str | os.PathLike[str] | None, progress: Progress = SILENT) -> Path:
    """Only text can name a shipped model, and a user's own model of that name comes first."""
    if given is None:
        return FOLDER / "default"
    if not isinstance(given, str):
        return _model_in(Path(given))
    if given in NAMES:
        if not any(Path(given, name).exists() for name in (ModelCard.FILE, "model", "run.json")):
            return FOLDER / given
        progress.say(
            f"Using your folder ./{given}, not the shipped model of that name ({FOLDER / given})."
        )
    elif not Path(given).exists():
        raise InputError(
            f"{given}: no such folder. Give the folder that holds {ModelCard.FILE}, a finished "
            f"run, or a shipped model: {', '.join(NAMES)}."
        )
    return _model_in(Path(given))


def _model_in(folder: Path) -> Path:
    if not (folder / ModelCard.FILE).exists():
        if (folder / "model").is_dir():
            return folder / "model"
        if (folder / "run.json").exists():
            raise InputError(
                f"{folder}: this run has not finished, so it has no model. Run the same "
                "`lsdgf train` again to go on with it."
            )
    return folder
