"""LSD-GF's Tables 1, 2 and 3. A stream is trained once, and every fusion starts from the pair."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from lsdgf.errors import InputError
from lsdgf.training.recipes.aspp import AsppRecipe
from lsdgf.training.recipes.shared import STREAMS
from lsdgf.training.store import Store
from reproduction import tables
from reproduction.bootstrap import resampled
from reproduction.claims import INTERVAL, claim_grids, interval
from reproduction.runs import Run, Settings
from reproduction.scoring import Scoring, scored_frames
from reproduction.tables import FOUR_FIGURES, NYU, PUBLISHED, SUN, Grid, Results, Row, Table

SENSITIVE = "locality-sensitive"
PLAIN = {
    "one-region": "our decoder with one region for the whole picture (§4.3)",
    "switches": "unpooling through the switches of pool3 and pool2 (§3.2.1)",
}
_FUSIONS = {"sum": "sum", "product": "product", "dempster-shafer": "DS", "gated": "gated"}
_SET_BY_ROWS = ("decoder", "fusion", "train_streams")
_NYU_IN_SUN = re.compile(r"kv1_NYUdata_NYU(\d{4})")


@dataclass(frozen=True)
class Models:
    """All the paper's models on one data set."""

    out: Path
    group: str
    store: Store
    settings: Settings
    pretraining: Models | None = None

    def run(self, decoder: str, fusion: str) -> Run:
        like = self.settings.changed(f"decoder={decoder}")
        settings = like.changed(f"fusion={fusion}")
        if fusion in STREAMS:
            parents = [self.pretraining.run(decoder, fusion)] if self.pretraining else []
        else:
            parents = [self.run(decoder, stream) for stream in STREAMS]
            settings = settings.changed("train_streams=false")
        name = f"{self.group}/{decoder}-{fusion}"
        return Run(self.out, name, self.store, settings, like, tuple(parents))

    def scoring(self, decoder: str, fusion: str) -> Scoring:
        return Scoring(self.run(decoder, fusion), self.store)


@dataclass(frozen=True)
class Paper:
    out: Path
    settings: Settings
    plain: str
    nyu: Store | None
    sun: Store | None

    def __post_init__(self) -> None:
        recipe, source = self.settings.recipe, self.settings.source
        if not isinstance(recipe, AsppRecipe):
            raise InputError(
                f"{source}: not the paper's nets. Give paper, cpu, or one based on it."
            )
        for key in _SET_BY_ROWS:
            if getattr(recipe, key) != AsppRecipe.model_fields[key].default:
                raise InputError(f"{key}: each row sets its own. Choose with --rows and --plain.")

    def table1(self) -> Table:
        assert self.sun
        models = Models(self.out, "sun", self.sun, self.settings)
        return self._against_deconvnet(1, models, ("mean_accuracy",), "accuracy")

    def table2(self) -> Table:
        return self._against_deconvnet(2, self._nyu_models(), FOUR_FIGURES, "iou")

    def table3(self) -> Table:
        models, decoders = self._nyu_models(), {self.plain: "DeconvNet", SENSITIVE: "LS-DeconvNet"}
        kinds = [(decoder, stream) for stream in STREAMS for decoder in decoders]
        kinds += [(decoder, fusion) for decoder in decoders for fusion in _FUSIONS]
        second = PUBLISHED["table2"]
        paper = PUBLISHED["table3"] | {"e": second["deconvnet"], "l": second["lsd-gf"]}
        rows = []
        for key, (decoder, fusion) in zip("abcdefghijkl", kinds, strict=True):
            title = f"{fusion.upper()} + {decoders[decoder]}"
            if fusion in _FUSIONS:
                title = f"RGB-HHA + {decoders[decoder]} + {_FUSIONS[fusion]} fusion"
            scoring = models.scoring(decoder, fusion)
            rows.append(Row(key, f"{key}. {title}", scoring, paper=paper[key]))

        def grids(results: Results) -> list[Grid]:
            estimates = {key: resampled(metrics) for key, metrics in results.items()}
            own = (estimates.get(row.key, {}).get("mean_iou") for row in rows)
            columns = [
                tables.titles(rows),
                *tables.summary_columns(rows, results, ["mean_iou"]),
                [f"{INTERVAL} of ours", *(interval(estimate, ".1f") for estimate in own)],
                *tables.summary_columns(rows, results, ["boundary_f"]),
            ]
            return [
                Grid("Ablation on NYU-40", columns),
                *claim_grids(estimates, paper),
                tables.per_class(rows, results, models.store, "iou"),
            ]

        return Table(self._name(3), "LSD-GF, Table 3", rows, grids, *self._conditions(models))

    def _against_deconvnet(
        self, number: int, models: Models, keys: tuple[str, ...], class_key: str
    ) -> Table:
        kinds = {"DeconvNet": (self.plain, "sum"), "LSD-GF": (SENSITIVE, "gated")}
        paper = PUBLISHED[f"table{number}"]
        rows = [
            Row(title.lower(), title, models.scoring(*kind), paper=paper[title.lower()])
            for title, kind in kinds.items()
        ]

        def grids(results: Results) -> list[Grid]:
            return [
                tables.summary("SUN RGB-D" if number == 1 else "NYU-40", rows, results, keys),
                tables.per_class(rows, results, models.store, class_key),
            ]

        title = f"LSD-GF, Table {number}"
        return Table(self._name(number), title, rows, grids, *self._conditions(models))

    def _name(self, number: int) -> str:
        return f"table{number}" + "-switches" * (self.plain == "switches")

    def _conditions(self, models: Models) -> tuple[dict[str, str], list[str]]:
        official = SUN if models.store is self.sun else NYU
        facts, departures = tables.conditions(models.store, official, self.settings, "paper")
        facts["DeconvNet"] = PLAIN[self.plain]
        if models.pretraining:
            facts["Pretrained on"] = models.pretraining.store.folder.resolve().name
        elif official is NYU:
            departures.append("There is no pretraining on SUN RGB-D.")
        return facts, departures

    def _nyu_models(self) -> Models:
        assert self.nyu
        pretraining = None
        if self.sun:
            # SUN RGB-D holds NYU's frames. None that is scored may be learned from there.
            scored = set(scored_frames(self.nyu, self.settings.recipe)[1])
            found = filter(None, map(_NYU_IN_SUN.fullmatch, self.sun.splits["train"]))
            rooms = sorted({self.sun.scene(each[0]) for each in found if each[1] in scored})
            pretraining = Models(self.out, "sun", self.sun, self.settings)
            if rooms or self.settings.recipe.validation_rooms:
                held_out = f"validation_rooms={json.dumps(rooms, ensure_ascii=False)}"
                settings = self.settings.changed(held_out)
                pretraining = Models(self.out, "sun-for-nyu", self.sun, settings)
        return Models(self.out, "nyu", self.nyu, self.settings, pretraining)
