"""A whole run: each of the recipe's stages in turn, and then the model."""

import errno
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from caffe.proto import caffe_pb2

from lsdgf import ranks
from lsdgf.atomic import write_text
from lsdgf.errors import InputError, RunError
from lsdgf.evaluation.evaluate import score_model
from lsdgf.inference.card import ModelCard, save_model
from lsdgf.inference.model import load
from lsdgf.nets.blobs import Normalisation
from lsdgf.nets.definition import family_of
from lsdgf.nets.initial import (
    has_initial,
    initial_weights,
    weights_file,
    write_initial,
)
from lsdgf.nets.solver import write_prototxts
from lsdgf.nets.weights import read_message, to_message
from lsdgf.progress import SILENT, Progress
from lsdgf.ranks.gradients import summing
from lsdgf.runtime import load_caffe
from lsdgf.training.portion import Portion
from lsdgf.training.recipes.shared import Recipe
from lsdgf.training.rooms import split_rooms
from lsdgf.training.run import MODEL, VALIDATION, RunCard, check_run, claimed
from lsdgf.training.snapshots import Snapshots
from lsdgf.training.stage import train_stage
from lsdgf.training.store import Store


def train(
    data: Path,
    recipe: Recipe,
    out: Path,
    name: str = "custom",
    gpu: bool = False,
    progress: Progress = SILENT,
) -> Path:
    """Start or resume the run in `out`, and return its model folder. `name` is the recipe's."""
    team = ranks.current()
    Portion.of(recipe.batch, recipe.passes, team)  # refuses too many ranks before a run is begun
    load_caffe(gpu, recipe.precision)
    data, out = data.absolute(), out.absolute()  # Caffe works from inside the run at times.
    store = Store.open(data)
    training, validation = split_rooms(store, recipe.validation_rooms)
    labels = (store.read(frame).label for frame in training)
    if not any(label is not None and label.any() for label in labels):
        raise InputError(
            f"{data}: no training frame has a labelled pixel. Check the masks, and prepare again."
        )
    family_of(recipe, len(store.classes)).check(store, training)
    card = RunCard(
        recipe=recipe, data_fingerprint=store.fingerprint, weights_digest=weights_digest(recipe)
    )
    team.check_same(card.model_dump_json(), "their recipe, data or initial weights")
    classes = len(store.classes.names)
    family = family_of(recipe, classes)
    with team.led(_begun(out, card, store, progress)) as finished:
        if finished:
            progress.say(f"{out} is finished already.")
            return out / MODEL
        team.check_shared(out)
        progress.say(
            f"Training on {len(training)} frames of {classes} classes, at a focal length of "
            f"{family.focal(store):.0f} pixels; {len(validation)} are held out."
        )
        family.prepare(out, store, progress)
        with summing(team, gpu) as add_up:
            for stage in recipe.stages:
                train_stage(out, store, recipe, stage, add_up, progress)
        # Under another name until it is scored, so that a kill cannot skip the scoring.
        unscored = out / f".partial-{MODEL}"
        team.lead(lambda: _save(unscored, out, store, recipe, name))
        if validation:
            _validate(unscored, out / VALIDATION, store, validation, gpu, progress)
        team.lead(lambda: unscored.replace(out / MODEL))
    return out / MODEL


@contextmanager
def _begun(out: Path, card: RunCard, store: Store, progress: Progress) -> Iterator[bool]:
    """Hold the run, with its initial weights and its prototxts. Yields whether it is finished."""
    recipe, classes = card.recipe, len(store.classes.names)
    check_run(out, card)
    # Weights may be refused, and that must not leave a new run behind.
    new = not (out / RunCard.FILE).exists()
    initial = initial_weights(recipe, store.classes, progress) if new else {}
    try:
        with claimed(out, card):
            if finished := (out / MODEL).exists():
                ModelCard.read(out / MODEL)
            else:
                if not has_initial(out, recipe, classes):
                    initial = initial or initial_weights(recipe, store.classes, progress)
                    write_initial(out, initial, recipe, classes)
                write_prototxts(out, recipe, classes, str(store.folder))
            del initial
            yield finished
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RunError(
            f"{out}: {error.strerror}. Make room, and repeat the command to resume."
        ) from None


def weights_digest(recipe: Recipe) -> str | None:
    if recipe.weights_path is None:
        return None
    path = weights_file(recipe.weights_path)
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Set weights to a model folder, a finished run, a "
            '.caffemodel, "imagenet" or "scratch".'
        ) from None


def _save(folder: Path, run: Path, store: Store, recipe: Recipe, name: str) -> None:
    family, stage = family_of(recipe, len(store.classes)), recipe.stages[-1]
    card = ModelCard(
        recipe=name,
        classes=store.classes,
        normalisation=Normalisation(),
        cues=store.cues,
        focal=family.focal(store),
        precision=recipe.precision,
        **family.card_fields(),
    )
    last = Snapshots(run, stage).weights(recipe.length(stage))
    weights = read_message(last, caffe_pb2.NetParameter())
    deploy = family.deploy_net()
    weights.MergeFrom(to_message(family.measured_weights(run, store), deploy))
    save_model(folder, card, deploy, weights)


def _validate(
    model: Path, path: Path, store: Store, frames: list[str], gpu: bool, progress: Progress
) -> None:
    scores = score_model(load(model, gpu=gpu), store, frames, progress).summary()
    rooms = sorted({store.scene(name) for name in frames})
    text = json.dumps(scores | {"frames": len(frames), "rooms": rooms}, indent=1) + "\n"
    ranks.current().lead(lambda: write_text(path, text))
    progress.say(
        f"Validation on {len(frames)} frames of {len(rooms)} rooms: pixel accuracy "
        f"{scores['pixel_accuracy']:.2f}, mean IoU {scores['mean_iou']:.2f}."
    )
