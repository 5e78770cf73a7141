"""What each strategy of a result is made of, in words."""

from collections.abc import Mapping
from typing import Any

from fusion_sim.experiment import Comparison, Run, Sweep
from fusion_sim.scenario import (
    DeclaringSensor,
    FeatureSensor,
    MassesSensor,
    Node,
    Scenario,
    Sensor,
    Strategy,
    filled_in,
)
from fusion_sim.scenario.joints import joined, joint_node
from fusion_sim.scenario.strategy import ORACLE

_CORRECTIONS = {
    "log": "corrected by a matrix on log-evidence",
    "linear": "corrected by a matrix on masses",
    "contextual": "discounted by class",
}
_RELIABILITIES = {"learned": "learned reliability", "conflict": "learned reliability and trust"}
_SET_RULES = {
    "calibrated": "calibrated set",
    "leave_one_out": "calibrated set that survives one liar",
    "fixed": "fixed cut",
}


def made_of(result: Run | Comparison | Sweep) -> dict[str, dict[str, str]]:
    """By strategy: its `evidence`, its `combination` and its `decision`, as they ran.

    A sweep learns anew at each point, so there they are as the scenario asks for them.
    """
    strategies = {each.name: each for each in map(filled_in, result.scenario.strategies)}
    learned: Mapping[str, Any]
    if isinstance(result, Sweep):
        learned = {name: {} for name in result.table["strategy"]}
    elif isinstance(result, Run):
        learned = {result.strategy: result.calibration}
    else:
        learned = {name: result.calibration[name] for name in result.ranking}
    return {
        name: _parts(strategies[name], result.scenario, numbers.get("folds", [numbers]))
        for name, numbers in learned.items()
        if name in strategies
    }


def forgetting_of(run: Run, strategy: Strategy) -> str:
    """Such as "half-life 3 s". It is empty if the run forgets nothing."""
    learned: Mapping[str, Any] = run.calibration
    return _forgetting(strategy, run.scenario, learned.get("folds", [learned]))


def _parts(strategy: Strategy, scenario: Scenario, folds: list[Any]) -> dict[str, str]:
    sensors = scenario.sensors
    if isinstance(strategy.sensors, list):
        sensors = [each for each in sensors if each.name in strategy.sensors]
    nodes = dict.fromkeys(_node(strategy, each, folds) for each in sensors)
    combination = [_rules(strategy, folds), _forgetting(strategy, scenario, folds)]
    if joined(strategy, [each.name for each in sensors]):
        node = joint_node(strategy, sensors).classifier
        nodes = {f"one {node} node on all the features": None}
        combination[0] = f"{strategy.over_time} over time"
    if isinstance(strategy.reliability, dict):
        combination += [f"{s} discounted to {r:g}" for s, r in strategy.reliability.items()]
    else:
        combination.append(_RELIABILITIES.get(str(strategy.reliability), "at face value"))
    if isinstance(strategy.sensors, list):
        combination.append(f"only {', '.join(strategy.sensors)}")
    elif strategy.sensors == "best":
        combination.append("only the best sensor")
    if strategy.health == "watched":
        combination.append("broken sensors set aside")
    if any(each.capacity for each in sensors):
        combination.append(f"{strategy.tasking} tasking")
    return {
        "evidence": "; ".join(nodes),
        "combination": "; ".join(filter(None, combination)),
        "decision": _SET_RULES.get(str(strategy.set_rule), str(strategy.set_rule)),
    }


def _node(strategy: Strategy, sensor: Sensor, folds: list[Any]) -> str:
    own = sensor.node if isinstance(sensor, FeatureSensor) else Node()
    name = (strategy.node or own).classifier
    if name == ORACLE:
        return "the simulator's own likelihoods"
    if isinstance(sensor, DeclaringSensor) and name != "textbook":
        return "the likelihoods of the declared class"
    if isinstance(sensor, DeclaringSensor):
        source = "the accuracy as the declared class's mass"
    else:
        source = "given masses" if isinstance(sensor, MassesSensor) else f"{name} nodes"
    looks = [f["sensors"][sensor.name] for f in folds if sensor.name in f.get("sensors", ())]
    corrected = [each["field_looks"] > 0 for each in looks] or [True]
    if name == "corrected_knn" and not isinstance(
        sensor, MassesSensor
    ):  # it has matrices of its own
        return source
    if strategy.correction not in _CORRECTIONS or not any(corrected):
        return f"{source}, uncorrected"
    return f"{source}, {_CORRECTIONS[strategy.correction]}" + " in some folds" * (
        not all(corrected)
    )


def _rules(strategy: Strategy, folds: list[Any]) -> str:
    over_sensors = folds[0].get("over_sensors", strategy.over_sensors)
    if strategy.order == "time_first":
        return f"{strategy.over_time} over time, then {over_sensors} over sensors"
    return f"{over_sensors} over sensors, then {strategy.over_time} over periods, two at a time"


def _forgetting(strategy: Strategy, scenario: Scenario, folds: list[Any]) -> str:
    asked = strategy.forgetting or scenario.fusion.forgetting
    settings = [fold.get("forgetting", asked.model_dump() if asked else {}) for fold in folds]
    phrases = []
    for key, word in (("half_life", "half-life"), ("window", "window")):
        if seconds := sorted({each[key] for each in settings if each.get(key)}):
            phrases.append(f"{word} {' or '.join(f'{each:g}' for each in seconds)} s")
    return ", ".join(phrases)
