"""The strategies of a result: what they are called, and what each is made of, in words."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from fusion_sim.experiment import Comparison, League, Run, Sweep
from fusion_sim.report import wording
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
from fusion_sim.world.choices import is_limit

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


@dataclass(frozen=True)
class Lineup:
    """The strategies of a study, in the order in which they are shown.

    A limit reads the simulator's own model. Nobody can choose it, so it comes last.
    """

    contenders: list[str]
    limits: list[str]
    has_tracks: bool = False  # so that the limit is known association, and not exact Bayes
    display_names: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_comparison(cls, comparison: Comparison) -> Self:
        """Best first."""
        return cls._of(comparison.scenario, comparison.ranking)

    @classmethod
    def of_sweep(cls, sweep: Sweep) -> Self:
        return cls._of(sweep.scenario, list(sweep.table["strategy"].unique()))

    @classmethod
    def _of(cls, scenario: Scenario, names: Sequence[str]) -> Self:
        limits = {name for name, each in _strategies(scenario).items() if is_limit(each, scenario)}
        return cls(
            contenders=[name for name in names if name not in limits],
            limits=[name for name in names if name in limits],
            has_tracks=scenario.has_tracks,
            display_names=scenario.display_names,
        )

    @property
    def labels(self) -> dict[str, str]:
        """What each strategy is called, by its name."""
        shown = {n: self.display_names.get(n, n) for n in (*self.contenders, *self.limits)}
        return shown | {name: f"{shown[name]} (limit)" for name in self.limits}

    @property
    def on_limits(self) -> str:
        """What a limit is, if there is one."""
        if self.limits and self.has_tracks:
            return "The limit is told which target each report is of."
        return "The limit is exact Bayes on the simulator's own model." if self.limits else ""


def league_labels(league: League) -> dict[str, str]:
    """In the order in which the strategies were given."""
    labels = {name: name for name in league.table["strategy"]}
    for each in league.comparisons.values():
        labels |= Lineup.of_comparison(each).labels
    return labels


def strategy_of(run: Run) -> Strategy:
    """The parts that the run was made with."""
    return _strategies(run.scenario).get(run.strategy) or filled_in(run.strategy)


def counts_votes(scenario: Scenario, name: str) -> bool:
    """Whether a strategy's gaps are counts of votes, and its beliefs shares of them."""
    strategy = _strategies(scenario).get(name)
    return (strategy.over_sensors if strategy else name) == "vote"


def on_votes(comparison: Comparison) -> str:
    """What the curves of belief mean for a strategy that only counts votes, if there is one."""
    voters = [name for name in comparison.ranking if counts_votes(comparison.scenario, name)]
    meaning = "belief, probability and plausibility are all the share of the votes"
    return f"Under {wording.first_few(voters)}, {meaning}." if voters else ""


def joint_node_folds(calibration: Mapping[str, Any]) -> int:
    """In how many folds a strategy heard a joint node beside the sensors' own."""
    return sum(bool(fold.get("joint")) for fold in _folds(calibration))


def on_joint_node(name: str, calibration: Mapping[str, Any]) -> Iterator[str]:
    if joint_node_folds(calibration):
        yield (
            f"{name} also hears {_joint_node(_folds(calibration))}, so features must reach the "
            "centre. `fuses: evidence` turns that off."
        )


def made_of(scenario: Scenario, learned: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """By strategy: its `evidence`, its `combination` and its `decision`.

    `learned` has each strategy's calibration. Where that is empty, the parts are as the scenario
    asks for them, and otherwise as they ran.
    """
    strategies = _strategies(scenario)
    return {
        name: _parts(strategies[name], scenario, _folds(calibration))
        for name, calibration in learned.items()
        if name in strategies
    }


def run_made_of(run: Run) -> dict[str, dict[str, str]]:
    return made_of(run.scenario, {run.strategy: run.calibration})


def comparison_made_of(comparison: Comparison) -> dict[str, dict[str, str]]:
    learned = {name: comparison.calibration[name] for name in comparison.ranking}
    return made_of(comparison.scenario, learned)


def forgetting_of(run: Run) -> str:
    """Such as "half-life 3 s". It is empty if the run forgets nothing."""
    return _forgetting(strategy_of(run), run.scenario, _folds(run.calibration))


def _strategies(scenario: Scenario) -> dict[str, Strategy]:
    return {each.name: each for each in map(filled_in, scenario.strategies)}


def _folds(calibration: Mapping[str, Any]) -> list[Any]:
    """What was learned in each fold. A result without folds counts as one."""
    return list(calibration.get("folds", [calibration]))


def _parts(strategy: Strategy, scenario: Scenario, folds: list[Any]) -> dict[str, str]:
    sensors = scenario.sensors
    if isinstance(strategy.sensors, list):
        sensors = [each for each in sensors if each.name in strategy.sensors]
    nodes = list(dict.fromkeys(_node(strategy, each, folds) for each in sensors))
    if any(fold.get("joint") for fold in folds):
        nodes.append(_joint_node(folds))
    combination = [_rules(strategy), _forgetting(strategy, scenario, folds), _changes(folds)]
    if joined(strategy, [each.name for each in sensors]):
        node = joint_node(strategy, sensors).classifier
        nodes = [f"one {node} node on all the features"]
        combination[0] = f"{strategy.over_time} over time"
    if scenario.is_one_look:
        is_joint = joined(strategy, [each.name for each in sensors])
        combination = [] if is_joint else [f"{strategy.over_sensors} over sensors"]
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
    if scenario.has_tracks:
        combination.append(f"{strategy.association} association")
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
    if name == "corrected_knn" and not isinstance(sensor, MassesSensor):
        return source  # that classifier has matrices of its own
    if strategy.correction not in _CORRECTIONS or not any(corrected):
        return f"{source}, uncorrected"
    where = "" if all(corrected) else " in some folds"
    return f"{source}, {_CORRECTIONS[strategy.correction]}{where}"


def _joint_node(folds: list[Any]) -> str:
    used = sum(bool(fold.get("joint")) for fold in folds)
    where = "" if used == len(folds) else f" (in {used} of {len(folds)} folds)"
    return f"a joint node on all the sensors' features{where}"


def _changes(folds: list[Any]) -> str:
    """How often the strategy expects a target to change class, if it does."""
    models = [fold["changes"] for fold in folds if fold.get("changes")]
    dwells = [each["dwell"] for each in models if each["expected"]]
    return f"a change of class expected every {statistics.median(dwells):,.4g} s" if dwells else ""


def _rules(strategy: Strategy) -> str:
    over_sensors = strategy.over_sensors
    if strategy.order == "time_first":
        return f"{strategy.over_time} over time, then {over_sensors} over sensors"
    return f"{over_sensors} over sensors, then {strategy.over_time} over periods, two at a time"


def _forgetting(strategy: Strategy, scenario: Scenario, folds: list[Any]) -> str:
    asked = strategy.forgetting or scenario.fusion.forgetting
    settings = [fold.get("forgetting", asked.model_dump() if asked else {}) for fold in folds]
    phrases = []
    for key, word in (("half_life", "half-life"), ("window", "window")):
        seconds = sorted({each[key] for each in settings if each.get(key)})
        if seconds:
            phrases.append(f"{word} {' or '.join(f'{each:g}' for each in seconds)} s")
    return ", ".join(phrases)
