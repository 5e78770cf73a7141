"""Scoring findings against the truth. This is the only use of evaluation's labels.

A `Judge` counts what happens in each stretch of one class, as the scenes go by. `measured` makes
metrics of those counts, for each stretch or for each target.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.core.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.experiment.scoring.declarations import Declarations
from fusion_sim.fusion import TOTAL_CONFLICT, Findings
from fusion_sim.fusion.evidence import at_label, leaders
from fusion_sim.recogniser.decision import Decider
from fusion_sim.scenario import Scenario
from fusion_sim.scenes.scene import Scene
from fusion_sim.scenes.tally import Rows, Tally, reduced
from fusion_sim.world.course import Course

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
    "cost": Metric("cost of the decision", "number"),
}
MEETS = "requirement:"  # with a requirement's name, the share of its targets that meet it


def metric_of(name: str) -> Metric:
    """One of `METRICS`, or a requirement."""
    if name.startswith(MEETS):
        return Metric(f"meets {name.removeprefix(MEETS)}", "share", True, yes_or_no=True)
    return METRICS[name]


_SUMS = ("steps", "credit", "brier", "conflicts", "settled", "lost", "lost_settled", "alarms")
_REDUCTIONS = {
    **dict.fromkeys((*_SUMS, "returns", "changes", "delays"), np.add),
    **dict.fromkeys(("start", "single_at", "alone_at", "led_at"), np.minimum),
}


class Judge:
    """Follows one recogniser through a batch of runs. A `brief` one counts only the headlines."""

    def __init__(
        self, scenario: Scenario, courses: Sequence[Course], *, brief: bool = False
    ) -> None:
        self.classes, self.grace = len(scenario.classes), to_ticks(scenario.fusion.grace)
        self.brief, self.tally = brief, Tally(_REDUCTIONS)
        self.decider = Decider.of(scenario) if scenario.costs or scenario.priors else None
        self.declarations = [Declarations(r, scenario, courses) for r in scenario.requirements]

    def add(self, scene: Scene, findings: Findings) -> None:
        truth, estimates = scene.truth, findings.estimates
        known = (truth.labels >= 0) & (truth.labels < self.classes)
        labels, shares = np.where(known, truth.labels, 0), leaders(estimates.score)
        credit: Floats = at_label(shares, labels) * known
        seconds = scene.observations.times / TICKS_PER_SECOND
        appears, ends = truth.stay.T[..., None] / TICKS_PER_SECOND + 0 * seconds
        sizes, lost = findings.in_set.sum(axis=-1), known & ~at_label(findings.in_set, labels)
        settled = known & scene.settled(self.grace)
        counts = {
            "steps": known,
            "credit": credit,
            "last_credit": credit,
            "lost": lost,
            "start": np.maximum(appears, truth.changed / TICKS_PER_SECOND),
            "single_at": np.where(sizes == 1, seconds, np.inf),
            "alone_at": np.where((sizes == 1) & ~lost, seconds, np.inf),
            "end": ends,
        }
        if not self.brief:
            probability = estimates.probability
            squares = np.einsum("...c,...c->...", probability, probability)
            decision = np.where(shares.max(axis=-1) == 1, shares.argmax(axis=-1), TIED)
            counts |= {
                "brier": known * (squares - 2 * at_label(probability, labels) + 1),
                "conflicts": estimates.conflict >= TOTAL_CONFLICT,
                "settled": settled,
                "lost_settled": lost & settled,
                "alarms": findings.unknown & settled,
                "returns": findings.came_back,
                "led_at": np.where(np.where(known, credit == 1, findings.unknown), seconds, np.inf),
                "last_at": seconds,
                "size": sizes,
                "group": truth.group,
                "decision": np.where(findings.unknown, NONE_OF_THESE, decision),
            }
            if self.decider:
                action = self.decider.decide(estimates.mass, findings.unknown)
                counts |= {"action": action, "cost": self.decider.costs[truth.labels, action]}
        self.tally.add(scene, **{name: values.astype(float) for name, values in counts.items()})
        for each in self.declarations:
            each.add(scene, findings.in_set)

    def rows(self) -> Rows:
        """One for each stretch. Its track's declarations are in columns such as `in_time:0`."""
        rows = self.tally.rows
        return rows | {
            f"{name}:{index}": column[rows["track"]]
            for index, each in enumerate(self.declarations)
            for name, column in each.columns().items()
        }


def by_target(rows: Rows) -> Rows:
    """The rows of stretches, joined for each track."""
    return reduced(rows, ["track"], _REDUCTIONS)


def briefly_measured(rows: Rows, scenario: Scenario) -> Rows:
    """`run` and the headline metrics of a brief judge's rows: by target, in a replay by stretch."""
    classes = len(scenario.classes)
    return _headlines(_units(rows, classes, stretches=scenario.is_replay), classes)


def measured(rows: Rows, scenario: Scenario, *, stretches: bool) -> Rows:
    """Metrics for each of the `stretches`, or else for each target. NaN does not apply."""
    classes = len(scenario.classes)
    changed = _follows_a_change(rows, classes)
    waited = np.minimum(rows["led_at"], rows["last_at"]) - rows["start"]
    rows = rows | {"changes": changed * 1.0, "delays": changed * waited}
    rows = _units(rows, classes, stretches=stretches)
    known, ends_known = np.where(rows["steps"], 1, np.nan), rows["label"] < classes
    settled = np.where(rows["settled"], 1, np.nan)
    run = np.unique(rows["run"], return_inverse=True)[1]
    return {
        **{name: rows[name] for name in ("target", "label", "decision", "start", "group")},
        **{name: rows.get(name, np.nan * known) for name in ("action", "cost")},
        **_headlines(rows, classes),
        "final_set_size": np.where(ends_known, rows["size"], np.nan),
        "never_single": known * np.isinf(rows["single_at"]),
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


def _follows_a_change(rows: Rows, classes: int) -> Flags:
    return np.asarray((np.diff(rows["track"], prepend=-1) == 0) & (rows["label"] < classes))


def _units(rows: Rows, classes: int, *, stretches: bool) -> Rows:
    if not stretches:
        return by_target(rows)
    is_last = np.append(np.diff(rows["track"]) != 0, True)
    return rows | {
        # Just after a change the set still holds the old class alone, which recognises nothing.
        "single_at": np.where(
            _follows_a_change(rows, classes), rows["alone_at"], rows["single_at"]
        ),
        "end": np.where(is_last, rows["end"], np.roll(rows["start"], -1)),
    }


def _headlines(rows: Rows, classes: int) -> Rows:
    """`time_to_single` is the whole stay where there never was a single class."""
    known = np.where(rows["steps"], 1, np.nan)
    single_at = np.where(np.isinf(rows["single_at"]), rows["end"], rows["single_at"])
    return {
        "run": rows["run"],
        "accuracy": np.where(rows["label"] < classes, rows["last_credit"], np.nan),
        "step_accuracy": _mean(rows["credit"], rows["steps"]),
        "true_class_lost": known * (rows["lost"] > 0),
        "time_to_single": known * (single_at - rows["start"]),
    }


def _mean(total: Floats, count: Floats) -> Floats:
    return total / np.where(count, count, np.nan)
