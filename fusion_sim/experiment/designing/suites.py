"""Trying suites of sensors against the requirements, on shared runs and nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Integers
from fusion_sim.experiment.scoring.metrics import Judge, briefly_measured
from fusion_sim.experiment.scoring.requirements import declarations_table, requirements_table
from fusion_sim.experiment.studies.evaluation import judged
from fusion_sim.experiment.training import train
from fusion_sim.parallel.workers import Workers
from fusion_sim.recogniser import NodeCache, Recogniser, play
from fusion_sim.scenario import Strategy
from fusion_sim.scenes.tally import Rows
from fusion_sim.world import World, choices

Suite = tuple[str, ...]  # sensors, in the scenario's order


@dataclass(frozen=True)
class Tried:
    """How one suite did."""

    requirements: pd.DataFrame
    declarations: pd.DataFrame
    metrics: dict[str, float]  # the means of a few
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Bench:
    """Each suite gets the strategy's centre, learned and calibrated for its sensors alone."""

    world: World
    strategy: Strategy
    workers: Workers
    cache: NodeCache = field(default_factory=NodeCache)

    def try_out(self, suites: Sequence[Suite], runs: Integers) -> list[Tried]:
        world, name = self.world, self.strategy.name
        strategies = [
            self.strategy.model_copy(update={"name": f"{name} on {[*each]}", "sensors": [*each]})
            for each in suites
        ]
        folds = np.array([world.fold_of(run) for run in runs])
        blocks: list[list[Rows]] = []
        notes: dict[str, None] = {}
        for fold in np.unique(folds).tolist():
            training = train(world, strategies, fold, self.workers, self.cache)
            recognisers = [fit.recogniser for fit in training.fits.values()]
            shared = world, fold, recognisers, choices.is_oracle(self.strategy)
            tasks = world.blocks(runs[folds == fold].tolist())
            blocks += self.workers.map("Running", _block, shared, tasks)
            notes |= dict.fromkeys(training.notes)
        names = [each.name for each in strategies]
        return [
            self._tried(parts, [n for n in notes if not n.startswith(tuple({*names} - {own}))])
            for own, parts in zip(names, zip(*blocks, strict=True), strict=True)
        ]

    def _tried(self, parts: Sequence[Rows], notes: Sequence[str]) -> Tried:
        scenario = self.world.scenario
        rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        declarations = declarations_table(rows, scenario)
        means = pd.DataFrame(briefly_measured(rows, scenario)).drop(columns="run").mean().to_dict()
        return Tried(requirements_table(declarations, scenario), declarations, means, tuple(notes))


def _block(shared: tuple[World, int, list[Recogniser], bool], runs: Sequence[int]) -> list[Rows]:
    world, fold, recognisers, oracle = shared
    courses = world.courses(runs)
    judges = [Judge(world.scenario, courses, brief=True) for _ in recognisers]
    start = partial(world.start, runs, "evaluation", fold, oracle=oracle)
    for step in play(start, dict(enumerate(recognisers))):
        judges[step.key].add(step.scene, step.findings)
    return [judged(judge, step.scene, world) for judge in judges]
