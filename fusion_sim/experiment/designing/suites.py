"""Trying suites of sensors against the requirements, on shared runs and nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import pandas as pd

from fusion_sim.core.arrays import Integers
from fusion_sim.experiment.evaluation.checkpoint import Checkpoint
from fusion_sim.experiment.evaluation.plan import Plan
from fusion_sim.experiment.scoring.metrics import briefly_measured
from fusion_sim.experiment.scoring.requirements import declarations_table, requirements_table
from fusion_sim.parallel.workers import Workers
from fusion_sim.recogniser import NodeCache
from fusion_sim.scenario import Strategy
from fusion_sim.scenes.tally import Rows
from fusion_sim.world import World

Suite = tuple[str, ...]  # sensors, in the scenario's order


@dataclass(frozen=True)
class Tried:
    """How one suite did."""

    requirements: pd.DataFrame
    declarations: pd.DataFrame
    metrics: dict[str, float]  # the means of a few
    notes: tuple[str, ...]


class Bench:
    """Each suite gets the strategy's centre, learned and calibrated for its sensors alone."""

    def __init__(
        self, world: World, strategy: Strategy, workers: Workers, checkpoint: Checkpoint
    ) -> None:
        self.world, self.strategy, self.workers = world, strategy, workers
        self._cache = NodeCache()
        # A design that is resumed asks for the same suites in the same order.
        self._checkpoints = map(checkpoint.part, count())

    def try_out(self, suites: Sequence[Suite], runs: Integers) -> list[Tried]:
        names = [f"{self.strategy.name} on {list(suite)}" for suite in suites]
        strategies = [
            self.strategy.model_copy(update={"name": name, "sensors": list(suite)})
            for name, suite in zip(names, suites, strict=True)
        ]
        plan = Plan(self.world, strategies, runs)
        evaluation = plan.carry_out(self.workers, next(self._checkpoints), self._cache)
        tried = []
        for name, rows in evaluation.counts.items():
            others = tuple(set(names) - {name})
            notes = [note for note in evaluation.notes if not note.startswith(others)]
            tried.append(self._tried(rows, notes))
        return tried

    def _tried(self, rows: Rows, notes: Sequence[str]) -> Tried:
        scenario = self.world.scenario
        declarations = declarations_table(rows, scenario)
        means = pd.DataFrame(briefly_measured(rows, scenario)).drop(columns="run").mean().to_dict()
        return Tried(requirements_table(declarations, scenario), declarations, means, tuple(notes))
