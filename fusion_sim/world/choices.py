"""Which strategies an experiment takes, and which of them a world allows."""

from collections.abc import Sequence

from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import unknown
from fusion_sim.scenario import (
    ColumnsSensor,
    Scenario,
    Strategy,
    filled_in,
    load_scenario,
)
from fusion_sim.scenario.joints import joined, obstacle_to_joining
from fusion_sim.scenario.load import Source, build, open_document
from fusion_sim.scenario.strategy import KNOWN, ORACLE, preset_names
from fusion_sim.world import World, build_world

DEFAULT = "dempster"

Choice = str | Strategy


def strategies_named(scenario: Scenario, chosen: Sequence[Choice]) -> list[Strategy]:
    """Filled-in strategies. A name is one of the scenario's own, or else a preset."""
    own = {each.name: each for each in map(filled_in, scenario.strategies)}
    known = {name: own.get(name, name) for name in [*preset_names(), *own]}
    strategies: dict[str, Strategy] = {}
    for choice in chosen.split(",") if isinstance(chosen, str) else chosen:
        if isinstance(choice, str) and choice not in known:
            raise InputError(unknown("strategy", choice, list(known)))
        if not isinstance(choice, str | Strategy):
            raise InputError(f"a strategy is a name or a Strategy, as in Strategy(**{choice!r})")
        strategy = filled_in(known[choice] if isinstance(choice, str) else choice)
        if strategies.setdefault(strategy.name, strategy) != strategy:
            raise InputError(f"two strategies are called {strategy.name!r}")
    return list(strategies.values())


def one_strategy(scenario: Scenario, choice: Choice | None) -> Strategy:
    """The one chosen, or else the scenario's first, or else the default."""
    return strategies_named(scenario, [choice or [*scenario.strategies, DEFAULT][0]])[0]


def amended(scenario: Scenario, strategies: Sequence[Strategy], **options: object) -> Scenario:
    """The scenario with the options that were given, checked again, so that it alone reproduces."""
    given = {key: value for key, value in options.items() if value is not None}
    names = {each.name for each in strategies}
    shown = {name: label for name, label in scenario.display_names.items() if name in names}
    document = open_document(scenario)
    document.data |= document.from_python(dict(given, strategies=strategies, display_names=shown))
    return build(document)


def is_oracle(strategy: Strategy) -> bool:
    return strategy.node is not None and strategy.node.classifier == ORACLE


def is_limit(strategy: Strategy, scenario: Scenario) -> bool:
    """Whether it is told what only a simulator knows, so that nobody could choose it."""
    return is_oracle(strategy) or (scenario.has_tracks and strategy.association == KNOWN)


def feasible(world: World, strategies: Sequence[Strategy]) -> tuple[list[Strategy], list[str]]:
    """The strategies that can run in this world, and why any other is left out."""
    obstacles = {each.name: _obstacle(world, each) for each in strategies}
    kept = [each for each in strategies if not obstacles[each.name]]
    notes = [f"{name} is left out, as {reason}." for name, reason in obstacles.items() if reason]
    if not kept:
        raise InputError(" ".join(notes) or "no strategy is given")
    return kept, notes


def _obstacle(world: World, strategy: Strategy) -> str | None:
    if is_oracle(strategy) and (reason := world.oracle_obstacle):
        return f"exact Bayes is not available: {reason}"
    for members in joined(strategy, world.sensors).values():
        own = [sensor for sensor in world.scenario.sensors if sensor.name in members]
        reason = obstacle_to_joining(own)
        if world.scenario.has_tracks and strategy.association != KNOWN:
            reason = "not every report says which target it is of"
        if not reason and isinstance(own[0], ColumnsSensor) and not world.share_rows(members):
            reason = "they never have values at the same time stamp; resample them into one table"
        if reason:
            return f"the sensors' features cannot be joined: {reason}"
    return None


def check(scenario: Source) -> World:
    """Refuse whatever can be known to be wrong without training."""
    world = build_world(load_scenario(scenario))
    feasible(world, strategies_named(world.scenario, world.scenario.strategies or [DEFAULT]))
    return world
