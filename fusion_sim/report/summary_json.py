"""summary.json: strict JSON, with null where a number is missing or infinite."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.core.versions import versions
from fusion_sim.experiment import Comparison, Design, Run, Timeline
from fusion_sim.experiment.scoring.requirements import RESULTS
from fusion_sim.report import design_words, story
from fusion_sim.report.composition import made_of
from fusion_sim.report.wording import in_order

FORMAT = 1
_INTERVAL = ("mean", "low", "high")


def summary_json(result: Run | Comparison | Design) -> bytes:
    """The summary of a run, a comparison or a design."""
    libraries = versions()
    summary = {
        "format": FORMAT,
        "version": libraries.pop("fusion-sim"),
        "libraries": libraries,
        "scenario": result.scenario.name,
        "seed": result.scenario.seed,
        "risk": result.scenario.fusion.risk,
        "classes": result.scenario.classes,
        **(_of_design(result) if isinstance(result, Design) else _of_runs(result)),
        "notes": result.notes,
    }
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


def _of_design(design: Design) -> dict[str, object]:
    shown = {"sensors": design.shown, "price": design_words.price_of(design)}
    return {
        "best": design.best and shown,
        "closest": None if design.best else shown,
        "recommendation": design_words.recommendation(design),
        "requirements": _nested(design.requirements, ["requirement"], RESULTS),
        "strategy": design.strategy,
        "runs": design.n_runs,
        "fresh_runs": design.n_fresh,
        "suites": len(design.suites),
        "searched": design.searched,
    }


def _of_runs(result: Run | Comparison) -> dict[str, object]:
    return {
        **(_of_run(result) if isinstance(result, Run) else _of_comparison(result)),
        "made_of": made_of(result),
        "reports": result.reports.to_dict("index"),
        "calibration": result.calibration,
    }


def _of_run(run: Run) -> dict[str, object]:
    return {
        "strategy": run.strategy,
        "run": run.number,
        "episode": run.episode,
        "thresholds": run.thresholds,
        "targets": {timeline.target: _of_target(run, timeline) for timeline in run.timelines},
        "declarations": run.declarations.to_dict("records"),
        "total_conflicts": story.total_conflicts(run),
    }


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
        "events": [
            {
                "class" if key == "label" else key: value
                for key, value in vars(event).items()
                if value is not None
            }
            for event in story.events(run, timeline)
        ],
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
        "requirements": _nested(comparison.requirements, ("strategy", "requirement"), RESULTS),
        "ranking": comparison.ranking,
        "baseline": comparison.baseline,
        "differences": _nested(comparison.differences, by_metric, (*_INTERVAL, "within_noise")),
        "sensors": _nested(comparison.sensors, ("sensor", "case", "metric"), _INTERVAL + changes),
        "confusion": {name: each.to_dict("index") for name, each in comparison.confusion.items()},
        "worst": comparison.worst.to_dict("records"),
    }


def _nested(table: pd.DataFrame, keys: Sequence[str], values: Sequence[str]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for row in table.to_dict("records"):
        branch = tree
        for key in keys:
            branch = branch.setdefault(row[key], {})
        branch.update({name: row[name] for name in values})
    return tree
