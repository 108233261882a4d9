"""The run folder: its card, which ties it to one recipe and one data set, and its log."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from pydantic import SerializeAsAny, field_validator

from lsdgf.atomic import remove_partial, whole_file
from lsdgf.errors import InputError
from lsdgf.stored import Card, locked
from lsdgf.training.recipe import class_for
from lsdgf.training.recipes.shared import Recipe, Stage

LOG = "log.jsonl"
MODEL = "model"  # appears last, so a run that has it is finished
VALIDATION = "validation.json"


class RunCard(Card):
    """All that decides a run's result. Data and weights go by content, since they may move."""

    FILE: ClassVar[str] = "run.json"
    FORMAT: ClassVar[str] = "lsdgf run"
    VERSION: ClassVar[int] = 1

    recipe: SerializeAsAny[Recipe]
    data_fingerprint: str
    weights_digest: str | None
    """The SHA-256 of the weights that are fine-tuned, if any."""

    @field_validator("recipe", mode="before")
    @classmethod
    def _of_its_family(cls, recipe: Any) -> Any:
        return class_for(recipe).model_validate(recipe) if isinstance(recipe, dict) else recipe

    def differences(self, asked: RunCard) -> list[str]:
        ours, theirs = self.recipe.model_dump(), asked.recipe.model_dump()
        if ours["family"] != theirs["family"]:
            return [f"a recipe of the family {ours['family']}, not {theirs['family']}"]
        fine_tuning = self.weights_digest and asked.weights_digest
        found = [
            f"{key} = {json.dumps(ours[key])}, not {json.dumps(theirs[key])}"
            for key in ours
            if ours[key] != theirs[key] and not (key == "weights" and fine_tuning)
        ]
        if fine_tuning and self.weights_digest != asked.weights_digest:
            found.append("other initial weights")
        if self.data_fingerprint != asked.data_fingerprint:
            found.append("other data")
        return found


def check_run(folder: Path, card: RunCard) -> None:
    """Refuse `folder` unless it is new, empty, or holds this very run."""
    if (folder / RunCard.FILE).exists():
        if differences := RunCard.read(folder).differences(card):
            raise InputError(
                f"{folder}: this run was started with {'; '.join(differences[:3])}. "
                "Repeat its command to resume it, or choose another --out."
            )
    elif folder.exists() and (
        not folder.is_dir() or any(not p.name.startswith(".partial-") for p in folder.iterdir())
    ):
        raise InputError(f"{folder}: it exists and is not a run. Choose a new or empty --out.")


@contextmanager
def claimed(folder: Path, card: RunCard) -> Iterator[None]:
    """Hold `folder` as the run that `card` describes."""
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        check_run(folder, card)  # Another process may have come and gone since the first look.
        remove_partial(folder)
        if not (folder / RunCard.FILE).exists():
            card.write(folder)
        yield


class Log:
    """One line of JSON an iteration."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / LOG

    def rewind(self, stage: Stage, iteration: int) -> None:
        """Forget what `stage` did after `iteration`, and any line that a kill tore."""
        self.path.touch()
        with whole_file(self.path) as kept, self.path.open("rb") as old, kept.open("wb") as new:
            for line in old:
                try:
                    record = json.loads(line)
                    undone = record["stage"] == stage and record["iteration"] > iteration
                except ValueError, KeyError, TypeError:
                    continue
                if not undone and line.endswith(b"\n"):
                    new.write(line)

    def append(self, record: dict[str, Any], durable: bool) -> None:
        """A `durable` record, and all before it, outlive a power cut."""
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps(record), file=file, flush=True)
            if durable:
                os.fsync(file.fileno())
