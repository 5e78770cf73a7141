"""Scoring findings against the truth. This is the only use of evaluation's labels.

A `Judge` counts what happens in each stretch of one class, as the scenes go by. `measured` makes
metrics of those counts, for each stretch or for each target.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fusion_sim.arrays import Floats
from fusion_sim.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.fusion import TOTAL_CONFLICT, Findings
from fusion_sim.fusion.evidence import at_label, leaders
from fusion_sim.scenario import Scenario
from fusion_sim.scene import Scene
from fusion_sim.tally import Rows, Tally, reduced

TIED, NONE_OF_THESE = -1, -2  # decisions that are no class


@dataclass(frozen=True)
class Metric:
    label: str
    kind: Literal["share", "seconds", "number"]
    higher_is_better: bool = False
    yes_or_no: bool = False  # a target mostly scores 0 or 1
    least: float = 0.0


METRICS = {
    "accuracy": Metric("accuracy", "share", higher_is_better=True, yes_or_no=True),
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
}

_SUMS = ("steps", "credit", "brier", "conflicts", "settled", "lost", "lost_settled", "alarms")
_REDUCTIONS = {
    **dict.fromkeys((*_SUMS, "returns", "changes", "delays"), np.add),
    **dict.fromkeys(("start", "single_at", "alone_at", "led_at"), np.minimum),
}


class Judge:
    """Follows one recogniser through a batch of runs. A `brief` one counts only its accuracy."""

    def __init__(self, scenario: Scenario, *, brief: bool = False) -> None:
        self.classes, self.grace = len(scenario.classes), to_ticks(scenario.fusion.grace)
        self.brief, self.tally = brief, Tally(_REDUCTIONS)

    def add(self, scene: Scene, findings: Findings) -> Floats:
        """Returns the credit, (tracks, steps): 1 where the true class leads; a tie shares it."""
        truth, estimates = scene.truth, findings.estimates
        known = (truth.labels >= 0) & (truth.labels < self.classes)
        labels, shares = np.where(known, truth.labels, 0), leaders(estimates.score)
        credit: Floats = at_label(shares, labels) * known
        counts = {"steps": known, "credit": credit, "last_credit": credit}
        if not self.brief:
            seconds = scene.observations.times / TICKS_PER_SECOND
            appears, ends = truth.stay.T[..., None] / TICKS_PER_SECOND + 0 * seconds
            sizes, probability = findings.in_set.sum(axis=-1), estimates.probability
            lost, settled = (
                known & ~at_label(findings.in_set, labels),
                known & scene.settled(self.grace),
            )
            squares = np.einsum("...c,...c->...", probability, probability)
            decision = np.where(shares.max(axis=-1) == 1, shares.argmax(axis=-1), TIED)
            counts |= {
                "brier": known * (squares - 2 * at_label(probability, labels) + 1),
                "conflicts": estimates.conflict >= TOTAL_CONFLICT,
                "settled": settled,
                "lost": lost,
                "lost_settled": lost & settled,
                "alarms": findings.unknown & settled,
                "returns": findings.came_back,
                "start": np.maximum(appears, truth.changed / TICKS_PER_SECOND),
                "single_at": np.where(sizes == 1, seconds, np.inf),
                "alone_at": np.where((sizes == 1) & ~lost, seconds, np.inf),
                "led_at": np.where(np.where(known, credit == 1, findings.unknown), seconds, np.inf),
                "last_at": seconds,
                "end": ends,
                "size": sizes,
                "group": truth.group,
                "decision": np.where(findings.unknown, NONE_OF_THESE, decision),
            }
        self.tally.add(scene, **{name: values.astype(float) for name, values in counts.items()})
        return credit


def accuracies(rows: Rows, classes: int) -> Rows:
    """From a brief judge's rows, or any."""
    return {
        "accuracy": np.where(rows["label"] < classes, rows["last_credit"], np.nan),
        "step_accuracy": _mean(rows["credit"], rows["steps"]),
    }


def by_target(rows: Rows) -> Rows:
    """The rows of stretches, joined for each track."""
    return reduced(rows, ["track"], _REDUCTIONS)


def measured(rows: Rows, scenario: Scenario, *, stretches: bool) -> Rows:
    """Metrics for each of the `stretches`, or else for each target. NaN does not apply.

    `time_to_single` is the whole stay where there never was a single class.
    """
    classes = len(scenario.classes)
    changed = (np.diff(rows["track"], prepend=-1) == 0) & (rows["label"] < classes)
    waited = np.minimum(rows["led_at"], rows["last_at"]) - rows["start"]
    rows = rows | {"changes": changed * 1.0, "delays": changed * waited}
    if stretches:
        # Just after a change the set still holds the old class alone, which recognises nothing.
        rows["single_at"] = np.where(changed, rows["alone_at"], rows["single_at"])
        is_last = np.append(np.diff(rows["track"]) != 0, True)
        rows["end"] = np.where(is_last, rows["end"], np.roll(rows["start"], -1))
    else:
        rows = by_target(rows)
    known, ends_known = np.where(rows["steps"], 1, np.nan), rows["label"] < classes
    settled, stay = np.where(rows["settled"], 1, np.nan), rows["end"] - rows["start"]
    run = np.unique(rows["run"], return_inverse=True)[1]
    never = np.isinf(rows["single_at"])
    return {
        **{name: rows[name] for name in ("run", "target", "label", "decision", "start", "group")},
        **accuracies(rows, classes),
        "true_class_lost": known * (rows["lost"] > 0),
        "time_to_single": known * np.where(never, stay, rows["single_at"] - rows["start"]),
        "final_set_size": np.where(ends_known, rows["size"], np.nan),
        "never_single": known * never,
        "any_lost": known * (np.bincount(run, rows["lost"]) > 0)[run],
        "came_back": known * (rows["returns"] > 0),
        "brier": _mean(rows["brier"], rows["steps"]),
        "total_conflicts": rows["conflicts"],
        "false_alarm": settled * (rows["alarms"] > 0),
        "unknown_detected": np.where(ends_known, np.nan, rows["decision"] == NONE_OF_THESE),
        "change_delay": _mean(rows["delays"], rows["changes"]),
        "lost_after_grace": settled
        * (rows["lost_settled"] > 0)
        * (1 if scenario.fusion.grace else np.nan),
    }


def _mean(total: Floats, count: Floats) -> Floats:
    return total / np.where(count, count, np.nan)
