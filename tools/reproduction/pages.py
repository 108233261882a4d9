"""Writing a table's results: Markdown, HTML, and each row's metrics."""

import json
import re
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PackageLoader, StrictUndefined

from lsdgf.atomic import write_text
from lsdgf.errors import InputError
from reproduction.scoring import Metrics
from reproduction.tables import Grid, Results, Table

DIFFERENT = "These conditions are not the paper's:"


def check_results(table: Table, folder: Path) -> None:
    """Refuse to write over figures that could only be had again by training."""
    for row in table.rows:
        if (path := folder / f"{row.key}.json").exists() and not row.metrics():
            raise InputError(
                f"{path}: this command has no finished run behind that result. Move or delete the "
                "file to run its row anew, or choose another --out."
            )


def write_results(table: Table, folder: Path) -> None:
    """Of all that has been scored so far."""
    results = {row.key: metrics for row in table.rows if (metrics := row.metrics())}
    for key, metrics in results.items():
        write_text(folder / f"{key}.json", _json(metrics))
    facts, grids = table.facts | _training_time(results), table.grids(results)
    write_text(folder / "results.md", markdown(table, facts, grids))
    write_text(folder / "results.html", html(table, facts, grids))


def _json(metrics: Metrics) -> str:
    """A line a key: the figures are easy to read, and the long lists stay small."""
    lines = (f' "{key}": {json.dumps(metrics[key], separators=(",", ":"))}' for key in metrics)
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _training_time(results: Results) -> dict[str, str]:
    runs = {k: v for each in results.values() for k, v in each["training_seconds"].items()}
    return (
        {"Training": f"{sum(runs.values()) / 3600:.1f} hours, in {len(runs)} runs"} if runs else {}
    )


def markdown(table: Table, facts: dict[str, str], grids: list[Grid]) -> str:
    blocks = [f"# {table.title}", "\n".join(f"- {k}: {_as_text(v)}" for k, v in facts.items())]
    if table.departures:
        blocks += [DIFFERENT, "\n".join(f"- {_as_text(each)}" for each in table.departures)]
    for grid in grids:
        blocks += [f"## {grid.title}", markdown_grid(grid), grid.note]
    return "\n\n".join(filter(None, blocks)) + "\n"


def markdown_grid(grid: Grid) -> str:
    head, *body = ([_as_text(cell) for cell in line] for line in grid.lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in [head, ["---"] * len(head), *body])


def _as_text(text: str) -> str:
    """An underscore inside a word means nothing to Markdown, and is left legible."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def html(table: Table, facts: dict[str, str], grids: list[Grid]) -> str:
    loaders = [FileSystemLoader(Path(__file__).parent), PackageLoader("lsdgf.evaluation", "page")]
    templates = Environment(
        loader=ChoiceLoader(loaders), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = templates.get_template("page.html")
    return page.render(table=table, facts=facts, grids=grids, different=DIFFERENT)
