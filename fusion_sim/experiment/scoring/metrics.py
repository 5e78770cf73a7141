"""The metrics: what each is called, and how it follows from what a judge has counted."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.experiment.scoring.judge import NONE_OF_THESE, by_target
from fusion_sim.experiment.scoring.tracking import TRACK_METRICS
from fusion_sim.scenario import Scenario
from fusion_sim.scenes.tally import Rows


@dataclass(frozen=True)
class Metric:
    label: str
    kind: Literal["share", "seconds", "number"]
    higher_is_better: bool = False
    yes_or_no: bool = False  # a target mostly scores 0 or 1
    least: float = 0.0


METRICS = {
    "accuracy": Metric("accuracy", "share", higher_is_better=True, yes_or_no=True),
    "macro_f1": Metric("macro F1", "share", higher_is_better=True, yes_or_no=True),
    "step_accuracy": Metric("step accuracy", "share", higher_is_better=True),
    "true_class_lost": Metric("true class lost", "share", yes_or_no=True),
    "time_to_single": Metric("time to a single class", "seconds"),
    "final_set_size": Metric("final set size", "number", least=1.0),
    "never_single": Metric("never a single class", "share", yes_or_no=True),
    "any_lost": Metric("runs that lost a class", "share", yes_or_no=True),
    "came_back": Metric("a class came back", "share", yes_or_no=True),
    "brier": Metric("Brier score", "number"),
    "total_conflicts": Metric("estimates in total conflict", "number"),
    "false_alarm": Metric("false 'none of these'", "share", yes_or_no=True),
    "unknown_detected": Metric("unknown detected", "share", higher_is_better=True, yes_or_no=True),
    "change_delay": Metric("delay in following a change", "seconds"),
    "lost_after_grace": Metric("true class lost after grace", "share", yes_or_no=True),
    "cost": Metric("cost of the decision", "number"),
    "false_switches": Metric("false switches", "number"),
    "overruled": Metric("costs overruled the set", "share", yes_or_no=True),
    "tracked": Metric("time with a track", "share", higher_is_better=True),
    "swapped": Metric("changed track", "share", yes_or_no=True),
    "false_tracks": Metric("false tracks a run", "number"),
    "false_tracks_declared": Metric("false tracks declared a run", "number"),
}
# Wider margins make these worse, as they do a requirement.
OF_THE_SET = ("time_to_single", "final_set_size", "never_single")
# Each of these, followed by a requirement's name, is a metric too.
MEETS = "requirement:"  # the share of its targets that meet it
FALSE_EVER = "false_ever:"  # the share of the other targets that were ever declared
FALSE_SHARE = "false_share:"  # the share of the declared targets that should not have been
OF_REQUIREMENTS = {
    MEETS: "meets",
    FALSE_EVER: "falsely declared:",
    FALSE_SHARE: "false alarm share:",
}


def metric_of(name: str) -> Metric:
    """One of `METRICS`, or one of a requirement."""
    for prefix, words in OF_REQUIREMENTS.items():
        if name.startswith(prefix):
            label = f"{words} {name.removeprefix(prefix)}"
            return Metric(label, "share", higher_is_better=prefix == MEETS, yes_or_no=True)
    return METRICS[name]


def promised(scenario: Scenario) -> str:
    """The metric that `fusion.risk` bounds."""
    return "lost_after_grace" if scenario.fusion.grace else "true_class_lost"


def headline(metrics: Container[str]) -> str:
    """What matters most: how soon there is an answer or, if classes change, accuracy over time."""
    return "step_accuracy" if "change_delay" in metrics else "time_to_single"


def measured(counts: Rows, scenario: Scenario, *, stretches: bool) -> Rows:
    """The metrics of each of the `stretches`, or else of each target. NaN does not apply.

    A brief judge's counts give only the first few.
    """
    classes, is_brief = len(scenario.classes), "brier" not in counts
    follows_a_change = (np.diff(counts["track"], prepend=-1) == 0) & (counts["label"] < classes)
    if not is_brief:
        waited = np.minimum(counts["led_at"], counts["last_at"]) - counts["start"]
        counts = counts | {"changes": follows_a_change * 1.0, "delays": follows_a_change * waited}
    if stretches:
        # Just after a change the set still holds the old class alone, which recognises nothing.
        single_at = np.where(follows_a_change, counts["alone_at"], counts["single_at"])
        rows = counts | {"single_at": single_at}
    else:
        rows = by_target(counts)

    is_known, ends_known = rows["steps"] > 0, rows["label"] < classes
    is_settled, never_single = rows["settled"] > 0, np.isinf(rows["single_at"])
    single_at = np.where(never_single, rows["end"], rows["single_at"])
    metrics = {name: rows[name] for name in ("run", "track", "target", "label", "start")} | {
        "estimates": rows["steps"],
        "accuracy": _where(ends_known, rows["last_credit"]),
        "step_accuracy": _mean(rows["credit"], rows["steps"]),
        "true_class_lost": _where(is_known, rows["lost"] > 0),
        "time_to_single": _where(is_known, single_at - rows["start"]),
    }
    if scenario.fusion.grace:
        metrics["lost_after_grace"] = _where(is_settled, rows["lost_settled"] > 0)
    if is_brief:
        return metrics

    run = np.unique(rows["run"], return_inverse=True)[1]
    run_lost_a_class = np.bincount(run, rows["lost_settled"]) > 0
    metrics |= {name: rows[name] for name in ("action", "cost", "overruled") if name in rows}
    metrics |= {name: rows[name] for name in TRACK_METRICS if name in rows}
    if follows_a_change.any():
        metrics["change_delay"] = _mean(rows["delays"], rows["changes"])
        metrics["false_switches"] = _where(is_known, rows["false_switches"])
    return metrics | {
        "decision": rows["decision"],
        "final_set_size": _where(ends_known, rows["size"]),
        "never_single": _where(is_known, never_single),
        "any_lost": _where(is_known, run_lost_a_class[run]),
        "came_back": _where(is_known, rows["returns"] > 0),
        "brier": _mean(rows["brier"], rows["steps"]),
        "total_conflicts": rows["conflicts"],
        "false_alarm": _where(is_settled, rows["alarms"] > 0),
        "unknown_detected": _where(~ends_known, rows["decision"] == NONE_OF_THESE),
    }


def _where(applies: Flags, values: Floats | Flags) -> Floats:
    return np.where(applies, values, np.nan)


def _mean(total: Floats, count: Floats) -> Floats:
    return total / np.where(count, count, np.nan)
