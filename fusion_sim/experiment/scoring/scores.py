"""Everything that is measured of one recogniser in a study, for `compare` and `design` alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Floats
from fusion_sim.experiment.scoring import promise, requirements
from fusion_sim.experiment.scoring.intervals import Mean
from fusion_sim.experiment.scoring.metrics import METRICS, OF_THE_SET, measured, promised
from fusion_sim.experiment.scoring.samples import Measure, Origins, Sample, margin_variance
from fusion_sim.experiment.scoring.traffic import traffic_weights
from fusion_sim.scenes.tally import Rows

Measures = dict[str, Measure]  # by metric, those that apply


class Scores:
    """From a judge's counts over all the runs of one of a study's `conditions`."""

    def __init__(self, counts: Rows, origins: Origins, conditions: int = 1) -> None:
        self.counts, self.origins, self.scenario = counts, origins, origins.world.scenario
        self.conditions = conditions
        # One for each target, or in a replay for each stretch.
        self.rows = measured(counts, self.scenario, stretches=self.scenario.is_replay)

    @cached_property
    def metrics(self) -> Measures:
        return self._measures(self.rows)

    @cached_property
    def by_class(self) -> dict[str, Measures]:
        """Each stretch counts as a target of its class."""
        scenario = self.scenario
        stretches = measured(self.counts, scenario, stretches=True)
        return self._split(stretches, "label", [*scenario.classes, *scenario.unknown_classes])

    @cached_property
    def by_target(self) -> dict[str, Measures]:
        return self._split(self.rows, "target", [each.name for each in self.scenario.population])

    @cached_property
    def promise(self) -> promise.Promise:
        kind = "a stretch of class" if len(self.counts["run"]) > len(self.rows["run"]) else "class"
        parts = {f"{kind} {name}": each for name, each in self.by_class.items()}
        if len(self.scenario.population) > 1:
            parts |= {f"target {name}": each for name, each in self.by_target.items()}
        # Nothing is promised for an unknown class.
        lost = {part: self._lost(each) for part, each in parts.items() if "true_class_lost" in each}
        risk = self.scenario.fusion.risk
        overall = self._lost(self.metrics)
        return promise.verdict(overall, lost, risk, self.origins.unit, self.conditions)

    @cached_property
    def declarations(self) -> pd.DataFrame:
        return requirements.declarations_table(self.counts, self.scenario)

    @cached_property
    def requirements(self) -> pd.DataFrame:
        return requirements.requirements_table(self.declarations, self.scenario, self._of_targets)

    @cached_property
    def measures(self) -> Measures:
        """The metrics, and each requirement as one more, as they are compared."""
        met = requirements.as_metrics(self.declarations, self.scenario, self._of_targets)
        luck = margin_variance(self.scenario.fusion.risk)
        return {
            name: replace(each, of_margins=luck) if name in met or name in OF_THE_SET else each
            for name, each in (self.metrics | met).items()
        }

    @cached_property
    def _of_targets(self) -> Sample:
        track, first = np.unique(self.counts["track"], return_index=True)
        return self.origins.sample(self.counts["run"][first], track)

    def _lost(self, measures: Mapping[str, Measure]) -> Mean:
        lost = measures.get(promised(self.scenario))
        return Mean(np.nan, np.nan, 0, 0) if lost is None else lost.mean

    def _split(self, rows: Rows, key: str, names: Sequence[str]) -> dict[str, Measures]:
        order = np.argsort(rows[key], kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(rows[key][order])) + 1)
        return {
            names[rows[key][own[0]]]: self._measures({k: column[own] for k, column in rows.items()})
            for own in parts
        }

    def _measures(self, rows: Rows) -> Measures:
        """Each simulated run counts once, and each stretch of a replay, before any traffic."""
        sample, measures = self.origins.sample(rows["run"], rows["track"]), {}
        common = traffic_weights(rows["label"], self.scenario)
        for name in METRICS:
            if name not in rows or np.isnan(rows[name]).all():
                continue
            values = rows[name]
            if name == "any_lost":
                measures[name] = _of_whole_runs(sample, values)
            elif not self.scenario.is_replay:
                measures[name] = Measure(sample, values, common * sample.equal_runs(values))
            elif name == "step_accuracy" and self.origins.world.changes_class:
                measures[name] = Measure(sample, values, common * rows["estimates"])  # of the time
            else:
                measures[name] = Measure(sample, values, common)
        return measures


def _of_whole_runs(sample: Sample, values: Floats) -> Measure:
    """For a value that all the targets of a run have in common."""
    counted = np.flatnonzero(~np.isnan(values))
    first = counted[np.unique(sample.run[counted], return_index=True)[1]]
    weights = np.zeros(len(values))
    weights[first] = 1
    return Measure(sample.by_whole_runs(), values, weights)
