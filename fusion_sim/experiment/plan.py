"""Which strategies and runs an experiment takes, and in what batches."""

import math
from collections.abc import Sequence

from fusion_sim.errors import InputError
from fusion_sim.scenario import (
    PRESETS,
    RANDOM,
    Scenario,
    Strategy,
    filled_in,
    load_scenario,
    with_values,
)
from fusion_sim.scenario.classifiers import ORACLE
from fusion_sim.scenario.load import Source
from fusion_sim.scenario.problems import unknown
from fusion_sim.world import World, build_world

DEFAULT = "dempster"

BLOCK_REPORTS = 12_000  # computed as one batch: enough to hide Python, and few enough for the cache
BLOCK_ESTIMATES = 50_000
MEMORY = 8 * 10**9  # bytes that the runs in progress may take together
BYTES_PER_CELL = 64  # per estimate, sensor and class
QUICK_REPORTS = 300_000  # a few seconds of work
PATIENT_REPORTS = 3_000_000  # about a minute

Choice = str | Strategy


def strategies_named(scenario: Scenario, chosen: Sequence[Choice]) -> list[Strategy]:
    """Filled-in strategies. A name is one of the scenario's own, or else a preset."""
    own = {each.name: each for each in map(filled_in, scenario.strategies)}
    known = {name: filled_in(name) for name in PRESETS} | own
    strategies: dict[str, Strategy] = {}
    for choice in chosen.split(",") if isinstance(chosen, str) else chosen:
        if isinstance(choice, str) and choice not in known:
            raise InputError(unknown("strategy", choice, list(known)))
        strategy = known[choice] if isinstance(choice, str) else filled_in(choice)
        if strategies.setdefault(strategy.name, strategy) != strategy:
            raise InputError(f"two strategies are called {strategy.name!r}")
    return list(strategies.values())


def one_strategy(scenario: Scenario, choice: Choice | None) -> Strategy:
    """The one chosen, or else the scenario's first, or else the default."""
    return strategies_named(scenario, [choice or [*scenario.strategies, DEFAULT][0]])[0]


def amended(scenario: Scenario, **options: object) -> Scenario:
    """The scenario with the options that were given, checked again, so that it alone reproduces."""
    given = {key: value for key, value in options.items() if value is not None}
    return with_values(scenario, given)


def is_oracle(strategy: Strategy) -> bool:
    return strategy.node is not None and strategy.node.classifier == ORACLE


def feasible(world: World, strategies: Sequence[Strategy]) -> tuple[list[Strategy], list[str]]:
    """The strategies that can run in this world, and why any other is left out."""
    obstacle = world.oracle_obstacle
    kept = [each for each in strategies if not (obstacle and is_oracle(each))]
    notes = [
        f"{each.name} is left out, as exact Bayes is not available: {obstacle}."
        for each in strategies
        if each not in kept
    ]
    if not kept:
        raise InputError(" ".join(notes) or "no strategy is given")
    return kept, notes


def check(scenario: Source) -> World:
    """Refuse whatever can be known to be wrong without training."""
    world = build_world(load_scenario(scenario))
    feasible(world, strategies_named(world.scenario, world.scenario.strategies or [DEFAULT]))
    return world


def risk_by_class(scenario: Scenario) -> float | None:
    """The risk that each class's own threshold must keep, if the scenario names any class.

    A threshold shared by all classes keeps the risk only on average over random classes. Otherwise
    the risk is divided among the stretches of one target and one class. Calibration also averages
    over the C - 1 classes that a change may come from, of which a named one may be the worst.
    """
    labels = [target.label for target in scenario.targets]
    labels += [change.label for target in scenario.targets for change in target.changes]
    known = [label for label in labels if label not in scenario.unknown_classes]
    if all(label == RANDOM for label in known):
        return None
    origins = len(scenario.classes) - 1 if len(labels) > len(scenario.targets) else 1
    return scenario.fusion.risk / len(known) / origins


def fit_runs(world: World, fold: int) -> list[int]:
    """The field runs that corrections and reliabilities are fitted on."""
    if world.episodes is not None:
        return world.training_episodes(fold)
    one_of_each = len(world.classes) / len(world.scenario.targets)
    count = max(
        min(4000, QUICK_REPORTS / 4 / _work(world)),
        min(20 * one_of_each, PATIENT_REPORTS / 4 / _work(world)),
        2 * one_of_each,
    )
    return list(range(math.ceil(count)))


def calibration_runs(world: World) -> list[int]:
    """The runs that set thresholds: plenty if they are cheap, and always enough for the risk."""
    fusion = world.scenario.fusion
    least = 1 / fusion.risk
    if risk := risk_by_class(world.scenario):
        spells = sum(1 + len(target.changes) for target in world.scenario.targets)
        least = len(world.classes) / spells / risk
    if world.scenario.unknown_classes:
        least = max(least, 1 / fusion.false_alarm)
    count = max(
        min(5000, QUICK_REPORTS / _work(world)),
        min(20 / fusion.risk, PATIENT_REPORTS / _work(world)),
        2 * least,
    )
    return list(range(fusion.calibration_runs or math.ceil(count)))


def blocks(world: World, runs: Sequence[int]) -> list[Sequence[int]]:
    """Runs in batches whose size depends on the scenario alone, and so does every rounding."""
    size = min(BLOCK_REPORTS // _work(world), BLOCK_ESTIMATES // _estimates(world), 500) or 1
    return [runs[start : start + size] for start in range(0, len(runs), size)]


def most_jobs(world: World) -> int:
    """How many runs can be held at once. Only enormous ones leave cores idle."""
    cells = max(_estimates(world) * len(world.sensors), world.reports_per_run) * len(world.classes)
    return max(MEMORY // (BYTES_PER_CELL * cells), 1)


def _estimates(world: World) -> int:
    scenario = world.scenario
    if scenario.duration is None or scenario.fusion.period is None:
        return max(world.reports_per_run // len(world.sensors), 1)
    return math.ceil(scenario.duration / scenario.fusion.period) * len(scenario.targets)


def _work(world: World) -> int:
    """The cost of a run, in reports."""
    return max(world.reports_per_run, _estimates(world) * len(world.sensors) // 4, 1)
