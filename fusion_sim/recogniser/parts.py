"""Resolving a strategy into parts. Nothing after this looks at the names in a scenario."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fusion_sim.belief import Frame, TooLargeError
from fusion_sim.classify import EvidentialClassifier
from fusion_sim.core import extensions
from fusion_sim.core.errors import InputError
from fusion_sim.fusion import Centre, Forgetting, Reliability
from fusion_sim.fusion.accumulation import ACCUMULATIONS, Accumulation
from fusion_sim.fusion.combiners import Combination, Combiner, Opinion
from fusion_sim.fusion.evidence import Sets, singletons
from fusion_sim.fusion.learning import Lessons
from fusion_sim.fusion.tasking import ALLOWANCE, Tasking
from fusion_sim.nodes import DeclaredNode, GivenNode, MassesNode
from fusion_sim.scenario import (
    DeclaringSensor,
    FeatureSensor,
    Fusion,
    MassesSensor,
    Node,
    Sensor,
    Strategy,
)
from fusion_sim.scenario.classifiers import make_classifier
from fusion_sim.scenario.joints import joined, joint_node
from fusion_sim.scenario.recorded_sensors import named_sets
from fusion_sim.scenario.strategy import ORACLE


@dataclass(frozen=True)
class NodePlan:
    sensor: str
    sets: Sets
    # Not its name: workers may not know the extensions.
    unfitted: EvidentialClassifier | GivenNode | None
    key: tuple[str, str]  # equal for plans that come to the same classifier


@dataclass(frozen=True)
class Blueprint:
    """A recogniser before it has learned anything."""

    nodes: tuple[NodePlan, ...]
    correction: str
    centre: Centre
    lessons: Lessons
    watches_health: bool
    chooses_forgetting: bool
    over_sensors: str  # the rule's name: a feasible one, if the one asked for is too large


def resolve(
    strategy: Strategy,
    classes: Sequence[str],
    sensors: Sequence[Sensor],
    settings: Fusion,
    categories: Mapping[str, tuple[str, ...]] | None = None,
) -> Blueprint:
    """The parts of a filled-in strategy."""
    frame, forgetting = Frame(classes), strategy.forgetting or settings.forgetting
    learned = strategy.reliability in ("learned", "conflict")
    kept_whole = not learned and forgetting is not None and forgetting.half_life is None
    named = named_sets(classes, categories or {})
    plans = {
        sensor.name: _masses_plan(sensor, frame, named, kept_whole)
        if isinstance(sensor, MassesSensor)
        else _node_plan(sensor, strategy, frame)
        for sensor in sorted(sensors, key=lambda sensor: sensor.name)
    }
    used = sorted(strategy.sensors) if isinstance(strategy.sensors, list) else list(plans)
    for name, members in joined(strategy, list(plans)).items():
        node = joint_node(strategy, [each for each in sensors if each.name in members])
        plan = NodePlan(name, singletons(frame), make_classifier(node), (name, repr(node)))
        plans, used = {name: plan}, [name]
    fixed = strategy.reliability if isinstance(strategy.reliability, dict) else {}
    over_time, time_first = str(strategy.over_time), strategy.order == "time_first"
    over_sensors = _feasible(strategy, frame, [plans[sensor].sets for sensor in used])
    centre = Centre(
        frame,
        {sensor: Reliability(discount=fixed.get(sensor, 1.0)) for sensor in used},
        accumulation=ACCUMULATIONS[over_time] if time_first else Accumulation(),
        forgetting=Forgetting(**(forgetting.model_dump() if forgetting else {})),
        judges=strategy.reliability == "conflict",
        combiner=_combiner(over_sensors),
        over_periods=None if time_first else extensions.load("rule", over_time),
        set_rule=extensions.load("set_rule", str(strategy.set_rule))(),
        tasking=_tasking(strategy, sensors, settings),
    )
    corrects = strategy.correction == "log" and time_first and settings.field_looks is None
    corrected = frozenset(
        sensor
        for sensor, plan in plans.items()
        if corrects and isinstance(plan.unfitted, EvidentialClassifier)
        if plan.sets == singletons(frame)
    )
    return Blueprint(
        tuple(plans.values()),
        str(strategy.correction),
        centre,
        Lessons(learned, strategy.sensors == "best", settings.risk, settings.grace > 0, corrected),
        watches_health=strategy.health == "watched",
        chooses_forgetting=forgetting is None,
        over_sensors=over_sensors,
    )


def _node_plan(sensor: Sensor, strategy: Strategy, frame: Frame) -> NodePlan:
    own = sensor.node if isinstance(sensor, FeatureSensor) else Node()
    node, sets = strategy.node or own, singletons(frame)
    if node.classifier == ORACLE:
        return NodePlan(sensor.name, sets, None, (sensor.name, ORACLE))
    if isinstance(sensor, DeclaringSensor):
        classes = [name for (name,) in sets]
        matrix = sensor.matrix(classes, classes)
        make = DeclaredNode.textbook if node.classifier == "textbook" else DeclaredNode.exact
        key = sensor.name, f"{make.__name__} {matrix.tolist()}"
        return NodePlan(sensor.name, sets, make(frame, matrix), key)
    if isinstance(sensor, FeatureSensor) and sensor.groups is not None:
        groups = (tuple(c for (c,) in sets if c in members) for members in sensor.groups.values())
        sets = tuple(sorted(filter(None, groups), key=lambda group: sets.index(group[:1])))
    return NodePlan(sensor.name, sets, make_classifier(node), (sensor.name, repr(node)))


def _masses_plan(
    sensor: MassesSensor, frame: Frame, named: Mapping[str, tuple[str, ...]], kept_whole: bool
) -> NodePlan:
    focal = tuple(named[name] for name in sensor.masses)
    node = MassesNode.of(frame, list(sensor.masses.values()), focal, kept_whole)
    return NodePlan(sensor.name, node.sets, node, (sensor.name, repr((focal, kept_whole))))


def _tasking(strategy: Strategy, sensors: Sequence[Sensor], settings: Fusion) -> Tasking | None:
    used = strategy.sensors if isinstance(strategy.sensors, list) else [s.name for s in sensors]
    mounts = {s.name: s.mount for s in sensors if s.mount and s.name in used}
    policy = extensions.load("tasking", str(strategy.tasking))
    return Tasking(policy, ALLOWANCE - float(np.log(settings.risk)), mounts) if mounts else None


def _combiner(name: str) -> Combiner:
    if name in extensions.names("combiner"):
        return extensions.load("combiner", name)
    return partial(Combination, rule=extensions.load("rule", name))


def _feasible(strategy: Strategy, frame: Frame, sets: list[Sets]) -> str:
    """The rule over sensors, or one that stands in where it cannot be computed exactly."""
    name = str(strategy.over_sensors)
    opinions = [Opinion(frame, each, np.ones((2, len(each))), 1.0) for each in sets]
    try:
        _ = _combiner(name)(opinions).score
    except TooLargeError as error:
        if error.alternative in (None, name):
            raise InputError(f"strategy {strategy.name}: {error}") from None
        return _feasible(
            strategy.model_copy(update={"over_sensors": error.alternative}), frame, sets
        )
    return name
