"""A scenario's calibrated nodes and centre, for use on live data: `calibrate`."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.belief import Mass
from fusion_sim.errors import InputError
from fusion_sim.experiment import plan
from fusion_sim.experiment.system import System, node_key
from fusion_sim.experiment.training import train
from fusion_sim.fusion import LiveCentre
from fusion_sim.fusion.evidence import Floats
from fusion_sim.scenario import load_scenario
from fusion_sim.scenario.load import Source
from fusion_sim.workers import Progress, Workers
from fusion_sim.world import build_world


class Recogniser(LiveCentre):
    """A live centre with the nodes that it was calibrated for: it takes looks as well as masses."""

    def __init__(self, system: System, strategy: str) -> None:
        centre, world = system.centres[strategy], system.nodes.world
        super().__init__(centre, world.sensors)
        self.notes = system.notes
        self._nodes = {
            sensor.name: system.nodes.fitted[node_key(sensor, centre.strategy)]
            for sensor in world.scenario.sensors
        }

    def classify(self, sensor: str, features: ArrayLike) -> tuple[Mass, Floats]:
        """A node's report on one look: its mass, and its misfit to each class."""
        if sensor not in self._nodes:
            raise InputError(f"unknown sensor {sensor!r}; expected one of {self.sensors}")
        node = self._nodes[sensor]
        try:
            raw = node.classify(np.asarray(features, float).reshape(1, -1))
        except ValueError as error:
            raise InputError(f"sensor {sensor!r}: {error}") from None
        weights = node.correct(raw, str(self.centre.strategy.correction))
        return Mass.from_weights(node.frame, weights[0], node.sets), node.misfit(raw)[0]

    def observe(self, sensor: str, target: Hashable, time: float, features: ArrayLike) -> bool:
        """Classify a look and push the report."""
        return self.push(sensor, target, time, *self.classify(sensor, features))


def calibrate(
    scenario: Source,
    strategy: plan.Choice | None = None,
    *,
    fold: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Recogniser:
    """Train and calibrate as `run` does, and return the result ready for reports of your own.

    The risk covers one estimate every `fusion.period`: set that to how often you will read one.
    """
    loaded = load_scenario(scenario)
    chosen = plan.one_strategy(loaded, strategy)
    if plan.is_oracle(chosen):
        raise InputError("the oracle reads the simulator's own model, so it cannot run live")
    world = build_world(plan.amended(loaded, strategies=[chosen]))
    if not 0 <= fold < world.n_folds:
        raise InputError(f"fold must be from 0 to {world.n_folds - 1}, not {fold}")
    with Workers(jobs, progress=progress, threads=True) as workers:
        system, _ = train(world, plan.feasible(world, [chosen])[0], fold, workers)
    return Recogniser(system, chosen.name)
