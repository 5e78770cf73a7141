"""What the reader should be told about how a recogniser was calibrated."""

from collections.abc import Iterator

import numpy as np

from fusion_sim.core.arrays import Integers
from fusion_sim.core.problems import listed
from fusion_sim.fusion.thresholds import cases_needed
from fusion_sim.recogniser import Fit
from fusion_sim.recordings import warnings
from fusion_sim.scenario import Strategy
from fusion_sim.scenario.joints import in_step, joined
from fusion_sim.scenes.scene import Examples
from fusion_sim.world import World


def on_table(world: World) -> Iterator[str]:
    if world.table is not None and world.table.left_out:
        labels = listed(list(world.table.left_out))
        rows = sum(world.table.left_out.values())
        yield f"{rows:,} rows are left out, as their labels are not among the classes: {labels}."
    if world.table is not None:
        yield from warnings(world.table)
    if world.folds is not None and world.folds.copies:
        use = "learned from" if world.scenario.is_one_look else "used"
        yield f"{world.folds.copies:,} row(s) are copies of others, and are {use} only once."


def on_sample(world: World, fold: int) -> Iterator[str]:
    """Without the count, which differs by fold, so that a study says it once."""
    if (folds := world.folds) and (
        folds.known & ~folds.held_out(fold) & ~folds.learned(fold)
    ).any():
        yield "Training used a sample of this large table. Raise data.training_rows to use more."


def on_scenario(world: World) -> Iterator[str]:
    scenario = world.scenario
    yield from on_table(world)
    could_be_tracked = scenario.target_count > 1 or scenario.targets[0].has_place
    if could_be_tracked and not scenario.has_tracks:
        yield (
            "Targets are taken as found and identified: every report says which target it is of. "
            "Give sensors `measures` to see what tracking costs."
        )
    if scenario.requirements and any(sensor.clutter for sensor in scenario.sensors):
        yield (
            "Requirements count only true targets. Tracks of clutter that are declared come on "
            "top of their false declarations: `compare` gives them as false_tracks_declared."
        )
    if any(fault.kind != "outage" for sensor in scenario.sensors for fault in sensor.faults):
        yield (
            "A faulty sensor is set aside once it is noticed. Until then it can mislead, so only "
            "a leave-one-out set (resilient) promises the risk under a fault."
        )
    if world.changes_class and not scenario.fusion.grace:
        yield (
            "A calibrated set keeps the risk even at the instant that a class changes, so it stays "
            "wide. Set fusion.grace to allow some seconds to follow a change."
        )


def on_fit(world: World, examples: Examples, asked: Strategy, fit: Fit) -> Iterator[str]:
    name, centre, fusion = asked.name, fit.recogniser.centre, world.scenario.fusion
    if fit.unlearned and centre.set_rule.promises:
        names = ", ".join(world.classes[label] for label in fit.unlearned)
        yield f"A library has no sample of {names}, so calibrated sets always keep that in."
    for members in joined(asked, world.sensors).values():
        if not in_step([each for each in world.scenario.sensors if each.name in members]):
            yield (
                f"{name} needs a report from each of its sensors for every look, so it has fewer "
                "looks than they do."
            )
    if centre.set_rule.promises:
        yield from _on_margins(world, examples, fit)
    else:
        yield f"{name} cuts at a fixed plausibility, which is not calibrated to the risk."
    if centre.set_rule.expects_a_liar and len(centre.sensors) == 1:
        yield f"{name} rules nothing out, as its only sensor may be the one that lies."
    if world.scenario.unknown_classes and np.isinf(centre.misfit_limits).any():
        yield (
            f"'None of these classes' is never given: a false alarm rate of {fusion.false_alarm:g} "
            f"needs {cases_needed(fusion.false_alarm / examples.stretches)} {_unit(world, fit)}."
        )


def _on_margins(world: World, examples: Examples, fit: Fit) -> Iterator[str]:
    """Which promise is left where there is too little to calibrate on."""
    risk, cases, unit = world.scenario.fusion.risk, fit.cases, _unit(world, fit)
    needed, counts = cases_needed(risk / examples.stretches), cases.counts(len(world.classes))
    if counts.sum() < needed:
        yield (
            f"The hypothesis set stays wide: a risk of {risk:g} needs at least {needed} {unit}, "
            "and there were fewer to calibrate on."
        )
    elif scarce := [name for name, n in zip(world.classes, counts, strict=True) if n < needed]:
        yield _on_scarce(scarce, counts, needed, unit)
    elif (
        np.unique(np.c_[cases.label, cases.situation], axis=0, return_counts=True)[1].min() < needed
    ):
        yield (
            "The risk holds for each class on average over the targets and their changes of class. "
            "For it to hold for each of those, raise fusion.calibration_runs."
        )


def _on_scarce(scarce: list[str], counts: Integers, needed: int, unit: str) -> str:
    """Without the counts, which differ by fold, so that a study says it once."""
    which = "each class" if len(scarce) == len(counts) else listed(scarce)
    return (
        f"An exact margin takes {needed} {unit} of a class, and there are fewer of {which}. Their "
        "margins are extrapolated, so the risk holds for them only approximately."
    )


def _unit(world: World, fit: Fit) -> str:
    if world.scenario.is_replay:
        unit = "stretches" if world.changes_class else "episodes"
        return f"training {unit}" + ("" if len(fit.cases.label) else ", from two groups or more")
    if (fit.cases.group >= 0).any():
        return "training groups"
    return "training rows" if fit.cases.rows else "calibration targets"
