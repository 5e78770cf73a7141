"""Trying suites of sensors against the requirements, on shared runs and nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import pandas as pd

from fusion_sim.core.arrays import Integers
from fusion_sim.experiment.evaluation.checkpoint import Checkpoint
from fusion_sim.experiment.evaluation.plan import Plan
from fusion_sim.experiment.scoring.conditions import means
from fusion_sim.experiment.scoring.promise import Promise
from fusion_sim.experiment.scoring.requirements import shortfalls, stacked
from fusion_sim.experiment.training import Training
from fusion_sim.parallel.workers import Workers
from fusion_sim.recogniser import NodeCache
from fusion_sim.scenario import Strategy
from fusion_sim.world import World

Suite = tuple[str, ...]  # sensors, in the scenario's order


@dataclass(frozen=True)
class Tried:
    """How one suite did. Its requirements and its promise are those of the worst condition."""

    requirements: pd.DataFrame
    conditions: pd.DataFrame  # see `Standing.table`
    declarations: pd.DataFrame  # with the `condition`, if the scenario has any
    promise: Promise
    metrics: dict[str, float]  # the means of a few, in the scenario as written
    notes: tuple[str, ...]

    @property
    def verdict(self) -> str:
        """Its worst on any requirement. A suite that breaks the risk has missed, whatever else."""
        verdicts = set(self.requirements["verdict"])
        if "missed" in verdicts or self.promise.verdict == "broken":
            return "missed"
        return "undecided" if "undecided" in verdicts else "met"

    @property
    def shortfall(self) -> float:
        """How far it is from passing: 0 if it does. A broken risk counts as a whole requirement."""
        return float(shortfalls(self.requirements).sum()) + (self.promise.verdict == "broken")

    @property
    def distance(self) -> tuple[float, float]:
        """Orders suites that miss: by their worst condition, and then by all of the conditions."""
        everywhere = self.requirements if self.conditions.empty else self.conditions
        return self.shortfall, float(shortfalls(everywhere).sum())

    @property
    def spare(self) -> float:
        """The least by which it clearly exceeds a requirement; negative if it does not."""
        return float((self.requirements["low"] - self.requirements["probability"]).fillna(-1).min())


class Bench:
    """Each suite gets the strategy's centre, learned and calibrated for its sensors alone."""

    def __init__(
        self, world: World, strategy: Strategy, workers: Workers, checkpoint: Checkpoint
    ) -> None:
        self.world, self.strategy, self.workers = world, strategy, workers
        self._cache = NodeCache()
        self._trained: dict[tuple[int, str], Training] = {}
        # A design that is resumed asks for the same suites in the same order.
        self._checkpoints = map(checkpoint.part, count())

    def try_out(self, suites: Sequence[Suite], runs: Integers) -> list[Tried]:
        names = [f"{self.strategy.name} on {list(suite)}" for suite in suites]
        strategies = [
            self.strategy.model_copy(update={"name": name, "sensors": list(suite)})
            for name, suite in zip(names, suites, strict=True)
        ]
        plan = Plan(self.world, strategies, runs, trained=self._trained)
        evaluation = plan.carry_out(self.workers, next(self._checkpoints), self._cache)
        tried = []
        for name, standing in plan.standings(evaluation).items():
            others, declarations = tuple(set(names) - {name}), standing.as_written.declarations
            if self.world.scenario.conditions:
                declarations = stacked(
                    {c: s.declarations for c, s in standing.items()}, "condition"
                )
            tried.append(
                Tried(
                    standing.requirements,
                    standing.table,
                    declarations,
                    standing.promise,
                    means(standing.as_written),
                    tuple(note for note in evaluation.notes if not note.startswith(others)),
                )
            )
        # Only a suite that has passed is sure to be tried again, and calibrations take memory.
        failed = {name for name, each in zip(names, tried, strict=True) if each.verdict != "met"}
        self._trained = {key: each for key, each in self._trained.items() if key[1] not in failed}
        return tried
