"""Run every experiment on every split, and write the tables and figures."""

import io
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path

import pandas as pd

from fusion_sim.errors import InputError
from fusion_sim.paper.datasets import DataSet, load
from fusion_sim.paper.experiments import measure
from fusion_sim.paper.figures import figures
from fusion_sim.paper.tables import markdown, summarise
from fusion_sim.storage import write_whole
from fusion_sim.workers import Progress, Workers

COLUMNS = ["experiment", "set", "split", "case", "method", "accuracy"]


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
    """
    out = Path(out)
    if splits < 2:
        raise InputError(f"an interval needs 2 or more splits, not {splits}")
    if not out.is_dir():
        raise InputError(f"{out} is not a folder")
    with Workers(jobs, progress=progress) as workers:
        sets = load(None if data is None else Path(data))
        tasks = list(product(range(len(sets)), range(splits)))
        measured = workers.map("Fitting and scoring", measure, sets, tasks)
    scores = pd.DataFrame(chain.from_iterable(measured), columns=COLUMNS)
    write_whole(out / "splits.csv", [scores.to_csv(index=False).encode()])
    tables = summarise(scores)
    note = f"Means over {splits} stratified halvings, ± half of a 95% interval."
    for name, table in tables.items():
        write_whole(out / f"{name}.csv", [table.estimates.to_csv(index=False).encode()])
        write_whole(out / f"{name}.md", [f"{table.markdown()}\n{note}\n".encode()])
    write_whole(out / "data.md", [_credits(sets).encode()])
    for name, figure in figures(tables).items():
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=150)
        write_whole(out / f"{name}.png", [picture.getvalue()])
    del tables["shift_by_set"]  # too wide for a terminal
    return Reproduction({table.title: table.readable() for table in tables.values()}, scores)


def _credits(sets: list[DataSet]) -> str:
    table = pd.DataFrame(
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
    return f"# Data, from the UCI Machine Learning Repository\n\n{markdown(table)}"
