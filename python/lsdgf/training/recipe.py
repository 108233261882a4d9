"""Reading a recipe: every setting of a training run."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from lsdgf.errors import InputError
from lsdgf.frames.text import read_text
from lsdgf.stored import describe
from lsdgf.training.recipes.aspp import AsppRecipe
from lsdgf.training.recipes.dinov2 import Dinov2Recipe
from lsdgf.training.recipes.shared import IMAGENET, SCRATCH, Recipe, fault
from lsdgf.training.recipes.std2p import Std2pRecipe

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}
FAMILIES: dict[str, type[Recipe]] = {
    "aspp": AsppRecipe,
    "dinov2": Dinov2Recipe,
    "std2p": Std2pRecipe,
}

_MAX_BYTES = 1_000_000


def class_for(fields: Mapping[str, Any]) -> type[Recipe]:
    """The class whose keys a recipe may use. One that names no family has the paper's nets."""
    name = fields.get("family", "aspp")
    if not isinstance(name, str) or name not in FAMILIES:
        raise fault(f"family: must be {' or '.join(FAMILIES)}")
    return FAMILIES[name]


def load_recipe(source: str, changes: Sequence[str] = ()) -> Recipe:
    """A built-in recipe or a TOML file, with `KEY=VALUE` changes on top."""
    path = BUILT_IN.get(source, Path(source))
    fields = _read(path)
    base = fields.pop("base", source if source in BUILT_IN else "paper")
    if not isinstance(base, str) or base not in BUILT_IN:
        raise InputError(f"{path}: base: {base!r} is not built in. Use {' or '.join(BUILT_IN)}.")
    changed = _anchored(dict(map(_parse_change, changes)), Path())
    inherited = _built_in(base)
    kind, fields = class_for(inherited), inherited | _anchored(fields, path.parent) | changed
    try:
        # By way of JSON, strict validation takes lists for tuples, and still refuses `true` for 1.
        return kind.model_validate_json(json.dumps(fields, default=str), strict=True)
    except ValidationError as error:
        cause = describe(error)
        origin = "--set" if cause.split(":")[0].split(".")[0] in changed else source
        raise InputError(f"{origin}: {cause}. docs/training.md lists a recipe's keys.") from None


def _built_in(name: str) -> dict[str, Any]:
    fields = _read(BUILT_IN[name])
    return _built_in(fields.pop("base")) | fields if "base" in fields else fields


def _read(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise InputError(f"{path}: no such recipe. Give a TOML file, or {' or '.join(BUILT_IN)}.")
    text = read_text(path, _MAX_BYTES)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not TOML ({error}). Write one `key = value` a line.") from None


def _parse_change(change: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in change.partition("="))
    if not key or not equals:
        raise InputError(f"--set {change}: not KEY=VALUE. For example, --set iterations=100.")
    if key == "weights":  # a path, even one that looks like a number
        return key, text.removeprefix('"').removesuffix('"')
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except ValueError, RecursionError:
        return key, text  # a bare word, as in precision=bf16


def _anchored(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A path to weights counts from where it was written."""
    weights = fields.get("weights")
    if isinstance(weights, str) and weights not in ("", IMAGENET, SCRATCH):
        return fields | {"weights": str((folder / weights).absolute())}
    return fields
