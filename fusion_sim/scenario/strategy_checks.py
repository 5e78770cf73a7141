"""What must hold for nodes, and for the parts of a strategy to fit together."""

from fusion_sim.core import extensions
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import Findings, Key, listed, quoted
from fusion_sim.scenario.checking import among, check, distinct
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor import FeatureSensor
from fusion_sim.scenario.strategy import (
    KNOWN,
    ORDER_FREE_RULES,
    Node,
    Strategy,
    can_take_back,
    filled_in,
    node_names,
    preset_names,
    rule_names,
)

_PARTS: tuple[extensions.Kind, ...] = ("set_rule", "tasking")


@check
def check_strategies(scenario: Scenario) -> Findings:
    """All that is wrong with the sensors' nodes and the strategies."""
    nodes = node_names()
    for index, sensor in enumerate(getattr(scenario, "sensors", [])):
        if isinstance(sensor, FeatureSensor):
            yield from _own_node(("sensors", index, "node"), sensor, nodes)
    yield from _one_model_of_time(scenario)
    yield from _display_names(scenario)
    if not scenario.strategies:
        return
    strategies, rules, presets = list(enumerate(scenario.strategies)), rule_names(), preset_names()
    yield from distinct("strategy", ((("strategies", i), s) for i, s in strategies))
    for index, strategy in strategies:
        key = ("strategies", index)
        if isinstance(strategy, str):
            yield from among(key, "preset", strategy, presets)
        else:
            yield from among((*key, "preset"), "preset", getattr(strategy, "preset", None), presets)
            for name in ("over_sensors", "over_time"):
                yield from _rule((*key, name), getattr(strategy, name, None), rules)
            for part in _PARTS:
                known, given = extensions.names(part), getattr(strategy, part, None)
                yield from among((*key, part), part.replace("_", " "), given, known)
            associations = [*extensions.names("association"), KNOWN]
            given = getattr(strategy, "association", None)
            yield from among((*key, "association"), "association", given, associations)
            yield from _node((*key, "node"), strategy, nodes)
            yield from _sensors(key, strategy, scenario)
            yield from _parts_fit(key, strategy, scenario, rules)


@check
def _one_model_of_time(scenario: Scenario) -> Findings:
    if scenario.fusion.dwell is not None and scenario.fusion.forgetting is not None:
        yield ("fusion", "dwell"), "'forgetting' takes the place of 'dwell'; give one of them"


@check
def _display_names(scenario: Scenario) -> Findings:
    """Each names a preset or one of the scenario's strategies, and no two are shown alike."""
    own = [each if isinstance(each, str) else each.name for each in scenario.strategies]
    given = scenario.display_names
    for name in given:
        yield from among(("display_names", name), "strategy", name, [*own, *preset_names()])
    shown = {name: name for name in own if name not in given} | given
    yield from distinct("display name", ((("display_names", n), s) for n, s in shown.items()))


def _rule(key: Key, written: str | None, rules: list[str]) -> Findings:
    if written is None or written in rules:
        return
    try:
        name, _ = extensions.split_rule(written)
        yield from among(key, "rule", name, rules)
        if name in rules:
            extensions.require_rule(written)
    except InputError as error:
        yield key, str(error)


@check
def _own_node(key: Key, sensor: FeatureSensor, nodes: list[str]) -> Findings:
    if sensor.node.classifier == "oracle":
        yield (
            (*key, "classifier"),
            "'oracle' cannot be one sensor's node; list it under 'strategies'",
        )
    else:
        own = [name for name in nodes if name != "oracle"]
        yield from _classifier(key, sensor.node, own)


@check
def _node(key: Key, strategy: Strategy, nodes: list[str]) -> Findings:
    if strategy.node:
        yield from _classifier(key, strategy.node, nodes)


def _classifier(key: Key, node: Node, nodes: list[str]) -> Findings:
    yield from among((*key, "classifier"), "classifier", node.classifier, nodes)
    if node.classifier == "oracle" and node.parameters:
        yield (*key, "parameters"), "'oracle' takes none"
    elif node.classifier in nodes and node.parameters:
        from fusion_sim.scenario.classifiers import parameter_faults  # slow to import

        yield from parameter_faults((*key, "parameters"), node)


@check
def _sensors(key: Key, strategy: Strategy, scenario: Scenario) -> Findings:
    names = dict.fromkeys(sensor.name for sensor in scenario.sensors)
    if isinstance(strategy.reliability, dict):
        for name in strategy.reliability:
            yield from among((*key, "reliability", name), "sensor", name, names)
    if isinstance(strategy.sensors, list):
        named = [((*key, "sensors", i), name) for i, name in enumerate(strategy.sensors)]
        yield from distinct("sensor", named)
        for where, name in named:
            yield from among(where, "sensor", name, names)
        if not named:
            yield (*key, "sensors"), "expected at least one sensor, found an empty list"


@check
def _parts_fit(key: Key, given: Strategy, scenario: Scenario, rules: list[str]) -> Findings:
    if given.preset not in preset_names():
        return
    strategy = filled_in(given)
    pair = (strategy.over_sensors, strategy.over_time)
    if not all(str(rule).partition("(")[0].strip() in rules for rule in pair):
        return
    for rule in ("bayes", "vote"):
        if rule in pair and pair != (rule, rule):
            message = f"{rule!r} must be both 'over_sensors' and 'over_time', or neither"
            yield key, f"{message}; `preset: {rule}` sets both"
        elif rule in pair and strategy.order != "time_first":
            yield (*key, "order"), f"{rule!r} needs `order: time_first`"
    if strategy.order == "time_first" and strategy.over_time not in ORDER_FREE_RULES:
        message = (
            f"{quoted(strategy.over_time)} depends on the order of looks, so it needs "
            f"`order: sensors_first`; 'time_first' takes {listed(ORDER_FREE_RULES)}"
        )
        yield (*key, "over_time"), message
    if strategy.fuses == "features":
        by_sensor = strategy.sensors == "best" or isinstance(strategy.reliability, dict)
        if by_sensor or (strategy.node and strategy.node.classifier == "oracle"):
            message = "joined features go to one classifier, so they cannot be combined with"
            yield key, f"{message} `sensors: best`, a reliability for each sensor, or the oracle"
    if strategy.reliability == "conflict" and strategy.order != "time_first":
        yield (*key, "order"), "`reliability: conflict` needs `order: time_first`"
    if strategy.health == "watched" and not can_take_back(strategy):
        yield (
            (*key, "health"),
            "'watched' needs `order: time_first`, and a rule over time that adds",
        )
    forgetting = strategy.forgetting or scenario.fusion.forgetting
    if forgetting and forgetting.window is not None and strategy.order != "time_first":
        message = "a forgetting 'window' needs `order: time_first`; 'half_life' works with either"
        yield (*key, "order"), message
