"""Fitted nodes and centres together: from a scene to each strategy's evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusion_sim.belief import Frame
from fusion_sim.experiment.nodes import FittedNode
from fusion_sim.experiment.plan import is_oracle
from fusion_sim.fusion import Centre, Evidence, Labelled, SensorEvidence
from fusion_sim.fusion.evidence import Floats, singletons
from fusion_sim.scenario import Sensor, Strategy
from fusion_sim.world import Purpose, Scene, World

NodeKey = tuple[str, str]  # the sensor, and its classifier with parameters


def node_key(sensor: Sensor, strategy: Strategy) -> NodeKey:
    return sensor.name, repr(strategy.node or sensor.node)


@dataclass(frozen=True)
class Nodes:
    """The nodes of one fold, for all the strategies."""

    world: World
    fold: int
    fitted: dict[NodeKey, FittedNode]

    def evidence(
        self,
        scene: Scene,
        strategies: Sequence[Strategy],
        classified: dict[NodeKey, Floats] | None = None,
    ) -> dict[str, Evidence]:
        """By strategy. Each node classifies once, and equal strategies share one object."""
        classified = dict(classified or {})
        shared: dict[tuple[str, str | None], Evidence] = {}
        for strategy in strategies:
            if (key := (repr(strategy.node), strategy.correction)) not in shared:
                sensors = {
                    sensor.name: self._of_sensor(scene, sensor, strategy, classified)
                    for sensor in sorted(self.world.scenario.sensors, key=lambda s: s.name)
                }
                shared[key] = Evidence(Frame(self.world.classes), scene.observations.times, sensors)
        return {each.name: shared[repr(each.node), each.correction] for each in strategies}

    def labelled(
        self, runs: Sequence[int], purpose: Purpose, strategies: Sequence[Strategy]
    ) -> dict[str, Labelled]:
        """Field runs by strategy. Only the oracle, which knows of faults, is shown them."""
        result: dict[str, Labelled] = {}
        for oracle in sorted({is_oracle(each) for each in strategies}):
            scene = self.world.observe(runs, purpose, self.fold, oracle=oracle)
            alike = [each for each in strategies if is_oracle(each) == oracle]
            result |= with_truth(self.evidence(scene, alike), scene)
        return result

    def _of_sensor(
        self, scene: Scene, sensor: Sensor, strategy: Strategy, classified: dict[NodeKey, Floats]
    ) -> SensorEvidence:
        reports = scene.observations.reports[sensor.name]
        timing = reports.track, reports.measured, reports.arrived
        if is_oracle(strategy) and scene.log_likelihoods is not None:
            exact = scene.log_likelihoods[sensor.name]
            weights = exact - exact.min(axis=1, keepdims=True)
            sets = singletons(Frame(self.world.classes))
            return SensorEvidence(sets, *timing, weights, np.zeros_like(weights))
        key = node_key(sensor, strategy)
        node = self.fitted[key]
        if key not in classified:
            classified[key] = node.classify(reports.features, reports.library_rows)
        weights = node.correct(classified[key], str(strategy.correction), reports.library_rows)
        return SensorEvidence(node.sets, *timing, weights, node.misfit(classified[key]))


def with_truth(evidence: dict[str, Evidence], scene: Scene) -> dict[str, Labelled]:
    truth, active = scene.truth, scene.observations.active
    return {
        name: Labelled(each, truth.run, truth.labels, active, truth.changed)
        for name, each in evidence.items()
    }


@dataclass(frozen=True)
class System:
    """Everything that was learned for one fold."""

    nodes: Nodes
    centres: dict[str, Centre]  # by strategy, calibrated
    calibration: dict[str, dict[str, object]]  # the same in plain numbers, for the reader
    notes: tuple[str, ...]

    @property
    def strategies(self) -> list[Strategy]:
        return [centre.strategy for centre in self.centres.values()]

    def observe(self, runs: Sequence[int]) -> tuple[Scene, dict[str, Evidence]]:
        """Evaluation runs, and each strategy's evidence from them."""
        oracle = any(map(is_oracle, self.strategies))
        scene = self.nodes.world.observe(runs, "evaluation", self.nodes.fold, oracle=oracle)
        return scene, self.nodes.evidence(scene, self.strategies)
