"""A comparison at each point of a grid of settings: `sweep`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from os import PathLike
from typing import Any

import joblib
import pandas as pd

from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import listed
from fusion_sim.experiment.evaluation.checkpoint import Identity, open_checkpoint
from fusion_sim.experiment.results import Comparison, Sweep
from fusion_sim.experiment.scoring.requirements import INTERVALS
from fusion_sim.experiment.studies.comparison import Study
from fusion_sim.parallel.workers import Progress, Workers
from fusion_sim.recogniser import NodeCache
from fusion_sim.scenario import load_scenario, with_values
from fusion_sim.scenario.load import Source
from fusion_sim.world import choices

MOST_POINTS = 1000


def sweep(
    scenario: Source, vary: Mapping[str, Iterable[Any]], *args: Any, **options: Any
) -> pd.DataFrame:
    """`compare` at every combination of values, as a tidy data frame.

    Parameters
    ----------
    scenario, vary : as for `sweep_result`.
    *args, **options : its other arguments.
    """
    return sweep_result(scenario, vary, *args, **options).table


def sweep_result(
    scenario: Source,
    vary: Mapping[str, Iterable[Any]],
    strategies: Sequence[choices.Choice] | None = None,
    runs: int | None = None,
    seed: int | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    chunk_size: int | None = None,
    checkpoint: str | PathLike[str] | None = None,
    resume: bool = True,
    progress: Progress | None = None,
) -> Sweep:
    """As `sweep`, with the table wrapped for `save` and `show`.

    Parameters
    ----------
    scenario : a path, a bundled name, a dict with the keys of a file, or a loaded `Scenario`.
    vary : dotted keys, such as `sensors.*.link.loss`, each with its values.
    strategies : names or `Strategy` objects; by default the scenario's own, or else `dempster`.
    runs, seed, jobs, scheduler, chunk_size, checkpoint, resume, progress : as for `compare`.
    """
    grid = {
        key: [values] if isinstance(values, str) else list(values) for key, values in vary.items()
    }
    _check(grid, {"seed": seed, "runs": runs, "strategies": strategies or None})
    base = load_scenario(scenario)
    default = [choices.DEFAULT]
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    studies = [
        Study(with_values(scenario, point), strategies, runs, seed, default) for point in points
    ]
    identities = [study.identity for study in studies]
    first_with: dict[str, dict[str, Any]] = {}
    for point, identity in zip(points, identities, strict=True):
        if (twin := first_with.setdefault(repr(identity), point)) is not point:
            raise InputError(
                f"{_described(twin)} and {_described(point)} are the same study: one key "
                "overrides another, or sets a strategy that is not run"
            )

    cache, tables, verdicts, by_condition = NodeCache(), [], [], []
    notes: dict[str, list[str]] = {}  # each with the points that it holds at
    with (
        Workers(jobs, scheduler, progress) as workers,
        open_checkpoint(checkpoint, resume, _identity(grid, identities)) as store,
    ):
        for index, (point, study) in enumerate(zip(points, studies, strict=True)):
            workers.progress("Points", index, len(points))
            result = study.carry_out(workers, store.part(index), chunk_size, cache)
            rows = _metrics(result).to_dict("records")
            as_text = {key: str(value) for key, value in point.items()}  # None would become NaN
            tables.append(pd.DataFrame([as_text | row for row in rows]))
            verdicts += [as_text | row for row in result.requirements.to_dict("records")]
            by_condition += [as_text | row for row in result.conditions.to_dict("records")]
            broken = result.promise.query("verdict == 'broken'")["strategy"]
            for note in (*result.notes, *(f"{name} breaks the risk." for name in broken)):
                notes.setdefault(note, []).append(_described(point))
        workers.progress("Points", len(points), len(points))

    table = pd.concat(tables, ignore_index=True)
    requirements = pd.DataFrame(verdicts, columns=[*grid, *result.requirements])
    conditions = pd.DataFrame(by_condition, columns=[*grid, *result.conditions])
    for key, each in product(grid, (table, requirements, conditions)):
        each[key] = _tidy(each[key])
    asked = choices.strategies_named(base, strategies or base.strategies or default)
    filled = choices.amended(base, strategies=asked, seed=seed, runs=runs)
    remarks = [
        note if len(at) == len(points) else f"At {listed(at, 4)}: {note}"
        for note, at in notes.items()
    ]
    table = _with_promise(table, list(grid))
    return Sweep(filled, tuple(grid), table, tuple(remarks), requirements, conditions)


def _metrics(comparison: Comparison) -> pd.DataFrame:
    """A point's rows: the comparison's metrics, and those of each requirement."""
    table = comparison.metrics
    for prefix, columns in INTERVALS.items() if len(comparison.requirements) else ():
        own = comparison.requirements[["strategy", "requirement", *columns]]
        own = own.set_axis(table.columns, axis=1).assign(metric=prefix + own["requirement"])
        table = pd.concat([table, own], ignore_index=True)
    unfinished = table.query("metric == 'never_single' and mean > 0")["strategy"]
    lower_bound = (table["metric"] == "time_to_single") & table["strategy"].isin(unfinished)
    return table.assign(runs=comparison.n_runs, lower_bound=lower_bound)


def _identity(grid: Mapping[str, Any], points: Sequence[Identity]) -> Identity:
    """The grid, and for each part of a comparison's identity a digest over all the points."""
    digests = {part: joblib.hash(repr([each[part] for each in points])) for part in points[0]}
    return {"grid": repr(grid)} | digests


def _described(point: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in point.items())


def _with_promise(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """If some points have a grace, those without get `lost_after_grace` too: all that was lost."""
    if "lost_after_grace" not in set(table["metric"]):
        return table
    strict = table[table["metric"] == "true_class_lost"].assign(metric="lost_after_grace")
    both = pd.concat([table, strict]).drop_duplicates([*keys, "strategy", "metric"])
    return both.sort_index(kind="stable").reset_index(drop=True)


def _check(grid: dict[str, list[Any]], options: dict[str, object]) -> None:
    if not grid:
        raise InputError("a sweep needs a key to vary")
    for key, values in grid.items():
        if not values or len(set(map(repr, values))) < len(values):
            raise InputError(f"{key} needs one or more values, each given once")
        if options.get(key) is not None:
            raise InputError(f"{key} is both varied and set by an option; choose one")
    if (count := math.prod(map(len, grid.values()))) > MOST_POINTS:
        raise InputError(f"the grid has {count:,} points, past the limit of {MOST_POINTS:,}")


def _tidy(text: pd.Series) -> pd.Series:
    """Numbers if all the values are numbers, and otherwise text."""
    with suppress(ValueError):
        numbers = pd.to_numeric(text)
        if numbers.nunique() == text.nunique():
            return numbers
    return text
