"""What the reader should be told about how a system was calibrated."""

from collections.abc import Iterator, Sequence

import numpy as np

from fusion_sim.experiment import plan
from fusion_sim.fusion import Centre
from fusion_sim.fusion.thresholds import Scores, runs_needed
from fusion_sim.scenario import Strategy
from fusion_sim.scenario.problems import listed
from fusion_sim.world import World

FEW_ROWS = 100


def on_training(
    world: World,
    strategies: Sequence[Strategy],
    centres: dict[str, Centre],
    scores: dict[str, Scores],
    unlearned: list[int],
) -> tuple[str, ...]:
    n_runs = len(np.unique(next(iter(scores.values())).run))
    notes = list(_on_scenario(world, n_runs, unlearned))
    for asked in strategies:
        notes += _on_strategy(world, asked, centres[asked.name], n_runs, unlearned)
    return tuple(dict.fromkeys(notes))


def on_table(world: World) -> Iterator[str]:
    if world.table is not None and world.table.left_out:
        labels = listed(list(world.table.left_out))
        rows = sum(world.table.left_out.values())
        yield f"{rows:,} rows are left out, as their labels are not among the classes: {labels}."


def _on_scenario(world: World, n_runs: int, unlearned: list[int]) -> Iterator[str]:
    scenario, fusion = world.scenario, world.scenario.fusion
    yield from on_table(world)
    if unlearned:
        names = ", ".join(world.classes[label] for label in unlearned)
        yield f"A library has no sample of {names}, so calibrated sets always keep that in."
    if world.table is not None and world.episodes is None:
        fewest = np.bincount(world.table.labels)[: len(world.classes)].min()
        if fewest < FEW_ROWS and world.reports_per_run > len(world.sensors):
            yield (
                f"A class has only {fewest} rows, which runs draw again and again: the risk is "
                "approximate, and intervals understate how much another table would differ."
            )
    if any(sensor.faults for sensor in scenario.sensors):
        yield (
            "Calibration never sees faults, so under them only a leave-one-out set (resilient) "
            "promises the risk."
        )
    if world.changes_class and not fusion.grace:
        yield (
            "The risk is kept even at the instant that a class changes, which keeps the set wide. "
            "Set fusion.grace to allow some seconds to follow a change."
        )
    if scenario.unknown_classes and n_runs < runs_needed(fusion.false_alarm):
        yield (
            f"'None of these classes' is never given: a false alarm rate of {fusion.false_alarm:g} "
            f"needs {runs_needed(fusion.false_alarm)} calibration runs, and there are {n_runs}."
        )


def _on_strategy(
    world: World, asked: Strategy, centre: Centre, n_runs: int, unlearned: list[int]
) -> Iterator[str]:
    name, risk = asked.name, world.scenario.fusion.risk
    if centre.strategy.over_sensors != asked.over_sensors:
        yield (
            f"{name} uses {centre.strategy.over_sensors}, in order of sensor name: exact "
            f"{asked.over_sensors} is too large for so many sensors and classes."
        )
    if asked.set_rule == "fixed":
        yield f"{name} cuts at a fixed plausibility, which does not keep the risk."
    elif centre.margins is not None and np.isinf(np.delete(centre.margins, unlearned, 1)).any():
        by_class = plan.risk_by_class(world.scenario)
        unit = "calibration targets of each class" if by_class else "calibration runs"
        if world.episodes is not None:
            unit = "training episodes" if n_runs else "training episodes, from two groups or more"
        yield (
            f"The hypothesis set stays wide: a risk of {risk:g} needs at least "
            f"{runs_needed(by_class or risk)} {unit}, and {n_runs} runs were there to calibrate on."
        )
    if asked.set_rule == "leave_one_out" and len(centre.reliability) == 1:
        yield f"{name} rules nothing out, as its only sensor may be the one that lies."
