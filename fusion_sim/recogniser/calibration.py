"""Setting a centre's limits from the worst moments of calibration runs, in one pass over them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fusion_sim.core.arrays import Floats, blank, first_to_last
from fusion_sim.fusion import Centre, Changes, Estimates
from fusion_sim.fusion.changes import FAINTEST
from fusion_sim.fusion.evidence import at_label
from fusion_sim.fusion.thresholds import Coverage, WorstCases, conformal_quantile
from fusion_sim.recogniser.loop import Key, Recogniser, play
from fusion_sim.scenario import Fusion, Tuning
from fusion_sim.scenes.scene import Batch, Examples, Scene
from fusion_sim.scenes.tally import Tally

_WORST = ("gap", "gap_without", "misfit", "conflict", "change", "age", "looks")


def is_affected(recogniser: Recogniser, changed: frozenset[str]) -> bool:
    """Whether it can tell that some sensors have changed. Any sensor may serve a tracker."""
    return bool(changed if recogniser.centre.tracking else changed & {*recogniser.sensors})


def learns_from(recogniser: Recogniser, batch: Batch) -> bool:
    """Whether a batch shows it anything that the runs of the scenario as written do not.

    Those give its margins with each sensor left out, which `Coverage` applies while that one is
    absent. They are exact as long as the sensor has no say in what the others contribute.
    """
    centre = recogniser.centre
    pointed = set(centre.tasking.mounts if centre.tasking else ()) - {batch.absent}
    follows_changes = centre.changes is not None and centre.changes.expected
    interact = pointed or follows_changes or centre.joint or centre.judges or centre.tracking
    adds_up = len(centre.views) == 1 and (centre.can_leave_out or len(centre.sensors) == 1)
    if batch.absent and adds_up and not interact:
        return False
    return not batch.condition or is_affected(recogniser, batch.changed)


def worst_cases(
    batch: Batch, recognisers: Mapping[Key, Recogniser], grace: int
) -> dict[Key, WorstCases]:
    """The worst moments of each stretch in a batch that outlasts the grace after a change."""
    tallies = {key: Tally(dict.fromkeys((*_WORST, "settled"), np.maximum)) for key in recognisers}
    for step in play(batch.start, recognisers):
        truth = step.scene.truth
        measures = _measures(step.scene, step.findings.estimates, grace)
        tallies[step.key].add(step.scene, situation=truth.situation, group=truth.group, **measures)
    columns = ("label", "situation", "group", *_WORST)
    return {
        key: WorstCases(**{name: tally.rows[name] for name in columns}, rows=(), confidence=None)[
            tally.rows["settled"]
        ]
        for key, tally in tallies.items()
    }


def _measures(scene: Scene, estimates: Estimates, grace: int) -> dict[str, Floats]:
    centre, labels, settled = estimates.centre, scene.truth.labels, scene.settled(grace)
    promised = {
        "gap": at_label(estimates.view_gaps, labels[..., None]),
        "gap_without": blank((*labels.shape, 0)),
        "misfit": estimates.misfit if centre.spots_strangers else blank((*labels.shape, 0)),
    }
    conflict = change = blank(labels.shape)
    if centre.can_leave_out:
        promised["gap_without"] = first_to_last(at_label(estimates.gaps_without, labels[None]))
        conflict = estimates.conflict_removed.max(axis=0)
    if (filtered := estimates.stretch.filtered) is not None:
        change = filtered.changed.sum(axis=-1).max(axis=0)
    return {
        **{name: np.where(settled[..., None], each, -np.inf) for name, each in promised.items()},
        "conflict": conflict,
        "change": change,
        "age": estimates.stretch.age,
        "looks": first_to_last(estimates.looks),
        "settled": settled,
    }


def no_cases(centre: Centre) -> WorstCases:
    none, nothing = np.zeros(0, np.int64), np.zeros(0)
    by_view, by_sensor = np.zeros((0, len(centre.views))), np.zeros((0, len(centre.sensors)))
    gaps, misfit = (by_view, by_sensor), np.zeros((0, 1))
    return WorstCases(none, none, none, *gaps, misfit, nothing, nothing, nothing, by_sensor)


def unlearned_classes(examples: Examples, sensors: tuple[str, ...]) -> list[int]:
    """Classes that a sensor's library lacks. Its node speaks against them whatever it sees."""
    everything = np.arange(len(examples.classes))
    lacking = (np.setdiff1d(everything, examples.libraries[s].labels) for s in sensors)
    return sorted({int(label) for labels in lacking for label in labels})


def calibrated(
    centre: Centre,
    conditions: Sequence[WorstCases],
    examples: Examples,
    settings: Fusion,
    tuning: Tuning,
    *,
    unlearned: list[int],
    longest: int,
) -> Centre:
    """The centre with its margins, its limits of health and any rate of unseen changes.

    Each is set for the hardest of the `conditions`, as the centre is not told which one holds.
    The `longest` stretch of the field runs is in ticks.
    """

    def highest(limit: Callable[[WorstCases], Floats]) -> Floats:
        return np.asarray(np.max([limit(cases) for cases in conditions], axis=0))

    rule, classes = centre.set_rule, len(examples.classes)
    risk = settings.risk / (examples.stretches if rule.promises else 1)
    margins = highest(lambda cases: rule.margins(cases, classes, risk))
    if centre.can_leave_out and len(margins) == 1:
        without = highest(lambda c: rule.margins(replace(c, gap=c.gap_without), classes, risk))
    else:
        without = np.tile(np.maximum(margins.max(axis=0), -np.log(risk)), (len(centre.sensors), 1))
    false_trips = min(tuning.false_trips, tuning.share_of_risk * risk)
    changes = centre.changes
    if changes is not None and not changes.expected:
        rare = [_rare(changes, cases, false_trips, margins, risk) for cases in conditions]
        changes = min(rare, key=lambda each: each.rates.sum())
    if rule.promises:
        margins[:, unlearned] = np.inf
    conflict_limit = np.inf
    if centre.can_leave_out and centre.health:
        conflict_limit = max(cases.conflict_limit(false_trips) for cases in conditions)
    false_alarm = settings.false_alarm / examples.stretches
    age = min(float(cases.age.max(initial=1)) for cases in conditions)
    coverage = Coverage(without, highest(_pace), age, longest, float(-np.log(risk)))
    return replace(
        centre,
        margins=margins,
        coverage=coverage if rule.promises else None,
        changes=changes,
        conflict_limit=conflict_limit,
        conflict_doubt=tuning.doubt * conflict_limit,
        misfit_limits=highest(lambda cases: cases.misfit_limits(false_alarm)),
    )


def _rare(
    faint: Changes, cases: WorstCases, false_trips: float, margins: Floats, risk: float
) -> Changes:
    """The highest rate at which changes hardly ever move a gap at its margin by the allowance.

    The cases were played at the `faint` rate, and their chance of a change is in proportion to it.
    A rate that passes this test costs next to no time.
    """
    chance = conformal_quantile(cases.change, false_trips, cases.units)
    # With no evidence for it at all, a change in the longest stretch has the chance `FAINTEST`.
    chance = max(min(chance, cases.change.max(initial=0)), FAINTEST / false_trips)
    widest = max(margins[np.isfinite(margins)].max(initial=0), -np.log(risk))
    return replace(faint, rates=faint.rates * max(faint.allowance * np.exp(-widest) / chance, 1))


def _pace(cases: WorstCases) -> Floats:
    """(sensors,) the looks for each estimate, at the class that each sensor sees most."""
    by_class = [cases[cases.label == label] for label in np.unique(cases.label)]
    paces = [own.looks.sum(axis=0) / max(own.age.sum(), 1) for own in by_class]
    return np.asarray(np.max([np.zeros(cases.looks.shape[1]), *paces], axis=0))
