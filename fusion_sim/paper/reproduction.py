"""Run every experiment on every split, and write the tables and figures."""

import io
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path

import pandas as pd

from fusion_sim.core.errors import InputError
from fusion_sim.paper.datasets import DataSet, load
from fusion_sim.paper.experiments import measure
from fusion_sim.paper.figures import figures
from fusion_sim.paper.tables import ScoreTable, markdown, summarise
from fusion_sim.parallel.workers import Progress, Workers
from fusion_sim.report.figures.style import default_settings
from fusion_sim.report.tables import TextTable, narrowed
from fusion_sim.report.text.typesetting import latex
from fusion_sim.storage.results_folder import Contents, ResultsFolder, open_results

COLUMNS = ["experiment", "set", "split", "case", "method", "accuracy"]
_DRAWN = ("accuracy", "clusters", "correction", "shift")
_TABLES = (*_DRAWN, "against_svm", "shift_by_set")
PAPER_FILES = frozenset(
    {"splits.csv", "data.md", "data.tex"}
    | {f"{name}.{kind}" for name in _TABLES for kind in ("csv", "md", "tex")}
    | {f"{name}.png" for name in _DRAWN}
)


@dataclass(frozen=True)
class Reproduction:
    """`tables` are for reading, by title. `scores` has the accuracy on every single split."""

    tables: dict[str, pd.DataFrame]
    scores: pd.DataFrame


def reproduce(
    out: Path,
    data: Path | None = None,
    *,
    splits: int = 5,
    jobs: int = -1,
    progress: Progress | None = None,
) -> Reproduction:
    """Run the paper's experiments, and write the results into the existing folder `out`.

    `data` is a folder with the seven CSV files; without it they come from OpenML. Each set is
    halved `splits` times. `progress` is told a stage, and how much of how much is done.
    Earlier results in `out` are replaced, but a file that the user wrote or edited is refused.
    """
    with open_results(Path(out), PAPER_FILES) as folder:
        folder.earlier_results()  # a refusal comes before the work
        return reproduce_into(folder, data, splits, jobs, progress)


def reproduce_into(
    folder: ResultsFolder, data: Path | None, splits: int, jobs: int, progress: Progress | None
) -> Reproduction:
    """As `reproduce`, into a folder that is already open."""
    if splits < 2:
        raise InputError(f"an interval needs 2 or more splits, not {splits}")
    with Workers(jobs, progress=progress) as workers:
        sets = load(None if data is None else Path(data))
        tasks = list(product(range(len(sets)), range(splits)))
        measured = workers.map("Fitting and scoring", measure, sets, tasks)
    scores = pd.DataFrame(chain.from_iterable(measured), columns=COLUMNS)
    tables = summarise(scores)
    with default_settings():
        folder.write(_contents(scores, tables, sets, splits))
    del tables["shift_by_set"]  # too wide for a terminal
    return Reproduction({table.title: table.readable() for table in tables.values()}, scores)


def _contents(
    scores: pd.DataFrame, tables: dict[str, ScoreTable], sets: list[DataSet], splits: int
) -> Contents:
    yield "splits.csv", [scores.to_csv(index=False).encode()]
    note = f"Means over {splits} stratified halvings, ± half of a 95% interval."
    for name, table in tables.items():
        yield f"{name}.csv", [table.estimates.to_csv(index=False).encode()]
        yield f"{name}.md", [f"{table.markdown()}\n{note}\n".encode()]
        yield f"{name}.tex", [_latex(table.title, table.readable().reset_index(), note)]
    title, sources = "Data, from the UCI Machine Learning Repository", _credits(sets)
    yield "data.md", [f"# {title}\n\n{markdown(sources)}".encode()]
    yield "data.tex", [_latex(title, sources.set_index(["set", "creators"]).reset_index(), names=2)]
    for name, figure in figures(tables).items():
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=150)
        yield f"{name}.png", [picture.getvalue()]


def _latex(title: str, table: pd.DataFrame, note: str = "", names: int = 1) -> bytes:
    rows = table.astype(str).to_numpy().tolist()
    return latex(narrowed(TextTable(title, list(map(str, table)), rows, note, names), 3))


def _credits(sets: list[DataSet]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "set": data.source.name,
            "rows": len(data.rows.y),
            "features": data.source.features,
            "classes": data.source.classes,
            "creators": data.source.creators,
            "DOI": f"10.24432/{data.source.doi}",
        }
        for data in sets
    )
