"""STD2P's variants and ablations, all from one front end."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lsdgf.errors import InputError
from lsdgf.evaluation.labelling import Way
from lsdgf.training.recipes.std2p import Std2pRecipe
from lsdgf.training.store import Store
from reproduction.runs import Run, Settings
from reproduction.scoring import Scoring, scored_frames
from reproduction.tables import PUBLISHED, Row

FRONT_END = "front-end"
RUNS = {
    "unpooled": ["variant=superpixel", "correspondence=pixels"],  # one view of one-pixel regions
    "superpixel": ["variant=superpixel"],
    "full": [],
    "average-max": ["temporal=max"],
    "max-average": ["spatial=max"],
    "max-max": ["spatial=max", "temporal=max"],
    "pixels": ["correspondence=pixels"],
}
"""What each changes in the full model. All start from the front end's weights."""
PAIRS = ("average-max", "max-average", "max-max")
_FULL = ["variant=full", "spatial=average", "temporal=average", "correspondence=regions"]


@dataclass(frozen=True)
class Study:
    store: Store
    settings: Settings
    out: Path

    @cached_property
    def recipe(self) -> Std2pRecipe:
        recipe, source = self.settings.recipe, self.settings.source
        if not isinstance(recipe, Std2pRecipe):
            raise InputError(f"{source}: not an STD2P recipe. Give one whose base is std2p.")
        if recipe.views == 1:
            raise InputError("views: one view leaves nothing to pool over time. Give two or more.")
        return recipe

    def distances(self, store: Store) -> list[int]:
        """How far the scored frames' other views lie, within the time window. Nearest first."""
        split, frames = scored_frames(store, self.recipe)
        found = {abs(offset) for name in frames for offset in store.offsets(name)}
        if not (near := sorted(each for each in found if each <= self.recipe.time_window)):
            raise InputError(
                f"{store.folder}: no {split} frame has another view within the time window. "
                "Add sequences/ to the data set, and prepare again."
            )
        return near

    def run(self, name: str) -> Run:
        whole = self.settings.changed(*_FULL, "train_front_end=true")
        one_view = whole.changed("variant=superpixel")
        if name == FRONT_END:
            return Run(self.out, name, self.store, whole.changed("variant=fcn"), one_view)
        settings = whole.changed(*RUNS[name], "train_front_end=false")
        like = one_view if "variant=superpixel" in RUNS[name] else whole
        return Run(self.out, name, self.store, settings, like, (self.run(FRONT_END),))

    def rows(self) -> list[Row]:
        """Narrower time windows are tried on the weights of the widest."""

        def row(key: str, title: str, run: str, way: Way, window: int | None = None) -> Row:
            scoring = Scoring(self.run(run), self.store, window, run == "full" and not window)
            return Row(key, title, scoring, way, PUBLISHED["std2p"].get(key, {}))

        distances = self.distances(self.store)
        widest = distances[-1]
        windows = sorted({n for part in (8, 4, 2) if (n := widest // part) >= distances[0]})
        return [
            row("fcn", "FCN-16s", FRONT_END, "none"),
            row("unpooled", "FCN-16s, trained as long as the rest", "unpooled", "one_view"),
            row("superpixel", "superpixel", "superpixel", "one_view"),
            row("superpixel-plus", "superpixel+", "full", "one_view"),
            row("full", f"full (average / average, time window {widest})", "full", "sequence"),
            *(row(run, run.replace("-", " / "), run, "sequence") for run in PAIRS),
            row("pixels", "pixel correspondence", "pixels", "sequence"),
            *(row(f"window-{n}", f"time window {n}", "full", "sequence", n) for n in windows),
        ]
