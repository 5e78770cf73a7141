"""summary.json: strict JSON, with null where a number is missing or infinite."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.core.versions import versions
from fusion_sim.experiment import Classification, Comparison, Design, League, Run, Timeline
from fusion_sim.experiment.scoring.conditions import WORST
from fusion_sim.experiment.scoring.requirements import PER_DAY, RESULTS
from fusion_sim.experiment.scoring.signals import SIGNALS
from fusion_sim.report import story, strategies
from fusion_sim.report.wording import in_order

FORMAT = 1
_INTERVAL = ("mean", "low", "high")


def _summary(result: Run | Comparison | Design, own: Mapping[str, object]) -> bytes:
    return _as_json(_of_scenario(result, own))


def _of_scenario(result: Run | Comparison | Design, own: Mapping[str, object]) -> dict[str, object]:
    """What is said of every result of one scenario, around what is its `own`."""
    return {
        "scenario": result.scenario.name,
        "seed": result.scenario.seed,
        "risk": result.scenario.fusion.risk,
        "classes": result.scenario.classes,
        **own,
        "notes": result.notes,
    }


def _as_json(content: Mapping[str, object]) -> bytes:
    libraries = versions()
    version = libraries.pop("fusion-sim")
    summary = {"format": FORMAT, "version": version, "libraries": libraries, **content}
    text = json.dumps(jsonable(summary), indent=2, ensure_ascii=False, allow_nan=False)
    return f"{text}\n".encode()


def jsonable(value: Any) -> Any:
    """Nested values as plain Python ones that strict JSON can hold.

    >>> jsonable({"a": np.array([1.5, np.inf]), "b": (np.True_, float("nan"))})
    {'a': [1.5, None], 'b': [True, None]}
    """
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def design_summary(design: Design, price: float, recommendation: str) -> bytes:
    """`price` is that of the suite that is shown."""
    shown = {"sensors": design.shown, "price": price}
    own = {
        "best": shown if design.best else None,
        "closest": None if design.best else shown,
        "recommendation": recommendation,
        "requirements": _requirements(design.requirements, []),
        "conditions": _conditions(design.conditions, []),
        "risks_needed": design.risks_needed,
        "budget": design.scenario.budget,
        "promise": design.promise.verdict,
        "promise_reason": design.promise.reason,
        "strategy": design.strategy,
        "runs": design.n_runs,
        "fresh_runs": design.n_fresh,
        "suites": len(design.suites),
        "searched": design.searched,
    }
    return _summary(design, own)


def run_summary(run: Run) -> bytes:
    own = {
        "strategy": run.strategy,
        "run": run.number,
        "episode": run.episode,
        "thresholds": run.thresholds,
        "targets": {timeline.target: _of_target(run, timeline) for timeline in run.timelines},
        "declarations": run.declarations.to_dict("records"),
        "total_conflicts": story.total_conflicts(run),
        "made_of": strategies.run_made_of(run),
        "reports": run.reports.to_dict("index"),
        "calibration": run.calibration,
    }
    if run.scores:
        own["scores"] = run.scores
    return _summary(run, own)


def _of_target(run: Run, timeline: Timeline) -> dict[str, object]:
    rows = run.metrics[run.metrics["target"] == timeline.target]
    metrics = rows[in_order(rows)].mean().to_dict()  # over its stretches, in a replay
    if metrics.get("never_single") == 1:
        metrics["time_to_single"] = None
    return {
        "truth": (timeline.truth[-1] or None) if timeline.truth else None,
        "final_set": [run.classes[index] for index in np.nonzero(timeline.in_set[-1:])[1]],
        "unknown": timeline.unknown[-1:].any(),
        "metrics": metrics,
        "events": [_of_event(event) for event in story.events(run, timeline)],
    }


def _of_event(event: story.Event) -> dict[str, object]:
    given = {key: value for key, value in vars(event).items() if value is not None}
    return {"class" if key == "label" else key: value for key, value in given.items()}


def comparison_summary(comparison: Comparison) -> bytes:
    return _summary(comparison, _of_comparison(comparison))


def classification_summary(result: Classification) -> bytes:
    return _summary(result, _of_classification(result))


def league_summary(league: League) -> bytes:
    scenarios = {
        name: _of_scenario(
            each,
            _of_classification(each) if isinstance(each, Classification) else _of_comparison(each),
        )
        for name, each in league.comparisons.items()
    }
    content = {
        "ranking": list(league.mean_ranks.index),
        "mean_ranks": league.mean_ranks.to_dict(),
        "critical_difference": league.critical_difference,
        "p": league.p,
        "scenarios": scenarios,
        "notes": league.notes,
    }
    return _as_json(content)


def _of_classification(result: Classification) -> dict[str, object]:
    by_metric, tests = ("strategy", "metric"), ("p", "p_holm", "within_noise")
    found = ("count", "accuracy", *SIGNALS)
    return _of_comparison(result) | {
        "repeats": result.repeats,
        "strategies": _nested(result.metrics, by_metric, (*_INTERVAL, "deviation")),
        "differences": _nested(result.differences, by_metric, _INTERVAL + tests),
        "detection": _nested(result.detection, ("strategy", "rows"), found),
    }


def _of_comparison(comparison: Comparison) -> dict[str, object]:
    by_metric = ("strategy", "metric")
    changes = ("change", "change_low", "change_high")
    return {
        "runs": comparison.n_runs,
        "strategies": _nested(comparison.metrics, by_metric, _INTERVAL),
        "by_class": _nested(comparison.by_class, ("strategy", "class", "metric"), _INTERVAL),
        "by_target": _nested(comparison.by_target, ("strategy", "target", "metric"), _INTERVAL),
        "promise": comparison.promise.set_index("strategy")["verdict"].to_dict(),
        "promise_reasons": comparison.promise.set_index("strategy")["reason"].to_dict(),
        "requirements": _requirements(comparison.requirements, ["strategy"]),
        "conditions": _conditions(comparison.conditions, ["strategy"]),
        "ranking": comparison.ranking,
        "lead": comparison.lead and asdict(comparison.lead),
        "unit": comparison.unit,
        "units": comparison.n_units,
        "baseline": comparison.baseline,
        "differences": _nested(comparison.differences, by_metric, (*_INTERVAL, "within_noise")),
        "sensors": _nested(comparison.sensors, ("sensor", "case", "metric"), _INTERVAL + changes),
        "confusion": {name: each.to_dict("index") for name, each in comparison.confusion.items()},
        "worst": comparison.worst.to_dict("records"),
        "made_of": strategies.comparison_made_of(comparison),
        "reports": comparison.reports.to_dict("index"),
        "calibration": comparison.calibration,
    }


def _requirements(table: pd.DataFrame, keys: Sequence[str]) -> dict[str, Any]:
    """By `keys` and requirement. The false declarations a day are a mean with its bounds."""
    rows = table.to_dict("records")
    per_day = [{k: row[c] for k, c in zip(_INTERVAL, PER_DAY, strict=True)} for row in rows]
    values = [name for name in (*RESULTS, *WORST) if name in table and name not in PER_DAY[1:]]
    return _nested(table.assign(false_per_day=per_day), [*keys, "requirement"], values)


def _conditions(table: pd.DataFrame, keys: Sequence[str]) -> dict[str, Any]:
    """By `keys` and condition: the promise, a few means, and the requirements."""
    if table.empty:
        return {}
    keys = [*keys, "condition"]
    own = [
        _requirements(table[index : index + 1], []) if "requirement" in table else {}
        for index in range(len(table))
    ]
    tree = _nested(table, keys, ["promise", *in_order(table.columns)])
    for row, requirement in zip(table.to_dict("records"), own, strict=True):
        branch = reduce(getitem, [row[key] for key in keys], tree)
        branch.setdefault("requirements", {}).update(requirement)
    return tree


def _nested(table: pd.DataFrame, keys: Sequence[str], values: Sequence[str]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for row in table.to_dict("records"):
        branch = tree
        for key in keys:
            branch = branch.setdefault(row[key], {})
        branch.update({name: row[name] for name in values})
    return tree
