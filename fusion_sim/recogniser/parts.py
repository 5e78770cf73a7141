"""Resolving a strategy into parts. Nothing after this looks at the names in a scenario."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fusion_sim.association.tracker import Tracking
from fusion_sim.belief import Frame, TooLargeError
from fusion_sim.classify import EvidentialClassifier
from fusion_sim.core import extensions
from fusion_sim.core.clock import to_ticks
from fusion_sim.core.errors import InputError
from fusion_sim.fusion import Centre, Fading, Reliability
from fusion_sim.fusion.accumulation import ACCUMULATIONS, Accumulation
from fusion_sim.fusion.centre import JointWorth
from fusion_sim.fusion.combiners import Combination, Combiner, Opinion
from fusion_sim.fusion.evidence import Sets, singletons
from fusion_sim.fusion.tasking import ALLOWANCE, Tasking
from fusion_sim.nodes import DeclaredNode, GivenNode, MassesNode, MuteNode
from fusion_sim.nodes.silence import UnfittedSilence
from fusion_sim.recogniser.joining import Join
from fusion_sim.recogniser.tracker_training import tracking_of
from fusion_sim.scenario import (
    ColumnsSensor,
    DeclaringSensor,
    FeatureSensor,
    MassesSensor,
    Node,
    Scenario,
    Sensor,
    Strategy,
    Tuning,
)
from fusion_sim.scenario.classifiers import make_classifier
from fusion_sim.scenario.joints import also_joined, in_step, joined, joint_node
from fusion_sim.scenario.recorded_sensors import named_sets
from fusion_sim.scenario.strategy import ORACLE


class RuleTooLargeError(InputError):
    """A strategy's rule cannot be computed for so many sensors and classes."""


@dataclass(frozen=True)
class NodePlan:
    sensor: str
    sets: Sets
    # Not its name: workers may not know the extensions.
    unfitted: EvidentialClassifier | GivenNode | UnfittedSilence | None
    key: tuple[str, str]  # equal for plans that come to the same classifier


@dataclass(frozen=True)
class Blueprint:
    """A recogniser before it has learned anything."""

    nodes: tuple[NodePlan, ...]
    join: Join | None  # of the sensors that the last of those nodes reads together
    correction: str
    centre: Centre
    best_sensor: bool
    learns_worth: bool
    watches_health: bool
    changes: str  # see `Strategy`
    dwell: float | None  # if it is stated
    periods: dict[str, float]  # seconds between each sensor's looks
    tuning: Tuning
    tracking: Tracking | None = None  # which has yet to learn how targets move
    learns_base_rates: bool = False  # as its targets will come as often as those of training


def resolve(strategy: Strategy, scenario: Scenario, *, may_join: bool = True) -> Blueprint:
    """The parts of a filled-in strategy. A joint node needs sensors that it `may_join`."""
    frame, settings = Frame(scenario.classes), scenario.fusion
    sensors = sorted(scenario.sensors, key=lambda sensor: sensor.name)
    forgetting = strategy.forgetting or settings.forgetting
    learned = strategy.reliability in ("learned", "conflict")
    kept_whole = not learned and forgetting is not None and forgetting.half_life is None
    named = named_sets(scenario.classes, scenario.category_classes)
    plans = {
        sensor.name: _masses_plan(sensor, frame, named, kept_whole)
        if isinstance(sensor, MassesSensor)
        else _with_silence(_node_plan(sensor, strategy, frame), sensor, scenario)
        for sensor in sensors
    }
    used = sorted(strategy.sensors) if isinstance(strategy.sensors, list) else list(plans)
    instead = joined(strategy, list(plans))
    join = joint = None
    tracking = tracking_of(strategy, scenario)
    may_join = may_join and tracking is None
    for name, members in (instead or (also_joined(strategy, sensors) if may_join else {})).items():
        own = [sensor for sensor in sensors if sensor.name in members]
        join, node = _join(name, own, scenario), joint_node(strategy, own)
        if instead:
            plans, used = {sensor: _mute_plan(sensor, frame) for sensor in members}, [name]
        else:
            joint = JointWorth(name, dict.fromkeys([*used, name], Reliability()))
        plans[name] = NodePlan(name, singletons(frame), make_classifier(node), (name, repr(node)))

    fixed = strategy.reliability if isinstance(strategy.reliability, dict) else {}
    over_time, time_first = str(strategy.over_time), strategy.order == "time_first"
    centre = Centre(
        frame,
        {sensor: Reliability(discount=fixed.get(sensor, 1.0)) for sensor in used},
        joint,
        judges=strategy.reliability == "conflict",
        accumulation=ACCUMULATIONS[over_time] if time_first else Accumulation(),
        combiner=_combiner(str(strategy.over_sensors)),
        over_periods=None if time_first else extensions.load("rule", over_time),
        forgetting=Fading(**(forgetting.model_dump() if forgetting else {})),
        set_rule=extensions.load("set_rule", str(strategy.set_rule))(),
        tasking=_tasking(strategy, scenario),
    )
    _try_rule(strategy, centre, [plans[source].sets for source in centre.sources])
    return Blueprint(
        tuple(plans.values()),
        join,
        str(strategy.correction),
        centre,
        best_sensor=strategy.sensors == "best",
        learns_worth=learned,
        watches_health=strategy.health == "watched",
        changes="none" if forgetting is not None or scenario.is_one_look else str(strategy.changes),
        dwell=settings.dwell,
        periods={sensor.name: sensor.period or 1.0 for sensor in sensors},
        tuning=strategy.tuning,
        tracking=tracking,
        learns_base_rates=learned and scenario.is_one_look and not scenario.priors,
    )


def _join(name: str, members: Sequence[Sensor], scenario: Scenario) -> Join:
    """A table's rows are joined where the sensors look at one instant, and so read the same row.

    Simulated sensors give one look in each period of the slowest. Medians stand in for empty cells,
    which calibration shows, but not where a report may be missing for another reason.
    """
    periods = [
        to_ticks(sensor.period or (0 if scenario.is_replay else 1)) or 1 for sensor in members
    ]
    slot = math.gcd(*periods) if isinstance(members[0], ColumnsSensor) else max(periods)
    phases = {sensor.name: to_ticks(sensor.phase) for sensor in members}
    wait = max(phases.values()) + max(sensor.link.lateness for sensor in members)
    return Join(
        name, dict.fromkeys(phases, 0), slot, wait, phases, {} if in_step(members) else None
    )


def _mute_plan(sensor: str, frame: Frame) -> NodePlan:
    node = MuteNode(frame, singletons(frame), names=())
    return NodePlan(sensor, node.sets, node, (sensor, "mute"))


def _node_plan(sensor: Sensor, strategy: Strategy, frame: Frame) -> NodePlan:
    own = sensor.node if isinstance(sensor, FeatureSensor) else Node()
    node, sets = strategy.node or own, singletons(frame)
    if node.classifier == ORACLE:
        return NodePlan(sensor.name, sets, None, (sensor.name, ORACLE))
    if isinstance(sensor, DeclaringSensor):
        classes = [name for (name,) in sets]
        matrix = sensor.matrix(classes, classes)
        is_plain = node.classifier in ("textbook", "denoeux")
        make = DeclaredNode.textbook if is_plain else DeclaredNode.exact
        key = sensor.name, f"{make.__name__} {matrix.tolist()}"
        return NodePlan(sensor.name, sets, make(frame, matrix), key)
    if isinstance(sensor, FeatureSensor) and sensor.groups is not None:
        groups = (tuple(c for (c,) in sets if c in members) for members in sensor.groups.values())
        sets = tuple(sorted(filter(None, groups), key=lambda group: sets.index(group[:1])))
    return NodePlan(sensor.name, sets, make_classifier(node), (sensor.name, repr(node)))


def _with_silence(plan: NodePlan, sensor: Sensor, scenario: Scenario) -> NodePlan:
    """The plan for a node that also reads silence, if that is evidence. The oracle does already."""
    if not sensor.reports_silence or plan.unfitted is None:
        return plan
    assert isinstance(sensor.detection, dict) and not isinstance(plan.unfitted, UnfittedSilence)
    detection = tuple(scenario.by_class(sensor.detection, 1.0)[: len(scenario.classes)])
    sets = tuple(dict.fromkeys(singletons(Frame(scenario.classes)) + plan.sets))
    key = sensor.name, repr((plan.key, plan.sets, detection))
    return NodePlan(sensor.name, sets, UnfittedSilence(plan.unfitted, plan.sets, detection), key)


def _masses_plan(
    sensor: MassesSensor, frame: Frame, named: Mapping[str, tuple[str, ...]], kept_whole: bool
) -> NodePlan:
    focal = tuple(named[name] for name in sensor.masses)
    node = MassesNode.of(frame, list(sensor.masses.values()), focal, kept_whole)
    return NodePlan(sensor.name, node.sets, node, (sensor.name, repr((focal, kept_whole))))


def _tasking(strategy: Strategy, scenario: Scenario) -> Tasking | None:
    sensors = sorted(scenario.sensors, key=lambda sensor: sensor.name)
    used = strategy.sensors if isinstance(strategy.sensors, list) else [s.name for s in sensors]
    if not (mounts := {s.name: s.mount for s in sensors if s.mount and s.name in used}):
        return None
    declared = [
        np.isin(scenario.classes, scenario.classes_of(r.declare)) for r in scenario.requirements
    ]
    required = np.any([np.outer(each, ~each) for each in declared], axis=0) if declared else None
    policy = extensions.load("tasking", str(strategy.tasking))
    margin = ALLOWANCE - float(np.log(scenario.fusion.risk))
    return Tasking(policy, margin, mounts, required=required)


def _combiner(name: str) -> Combiner:
    if name in extensions.names("combiner"):
        return extensions.load("combiner", name)
    return partial(Combination, rule=extensions.load("rule", name))


def _try_rule(strategy: Strategy, centre: Centre, sets: list[Sets]) -> None:
    """Refuse a rule over sensors that is too large, or whose parameters do not fit them."""
    opinions = [Opinion(centre.frame, each, np.ones((2, len(each))), 1.0) for each in sets]
    try:
        _ = centre.combiner(opinions).score
    except TooLargeError as error:
        raise RuleTooLargeError(str(error)) from None
    except ValueError as error:
        raise InputError(f"strategy {strategy.name}: {error}") from None
