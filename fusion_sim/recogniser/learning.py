"""Fitting a centre's worth and time stages on field runs. Its limits come later, from others."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from fusion_sim.classify.held_out import clear_gain, effective_cases
from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.fusion import Centre, Changes, Estimates, Reliability
from fusion_sim.fusion.centre import JointWorth, Sensors
from fusion_sim.fusion.changes import FAINTEST
from fusion_sim.fusion.evidence import at_label, contour, leaders
from fusion_sim.fusion.reliability import DOUBT_OF_JUDGES, learn_reliability
from fusion_sim.recogniser.parts import Blueprint
from fusion_sim.recogniser.sampling import Survey
from fusion_sim.scenario import Tuning

ALLOWANCE_AT_FACE_VALUE = 1e-8  # such strategies are references, and must equal their formulas


@dataclass(frozen=True)
class FieldEvidence:
    """A survey of field runs, on which centres are fitted and tried.

    Runs may draw a table's rows again and again, so they count as at most its `rows` of each class.
    The `unjudged` classes have all their rows in one group. They were scored by nodes that lacked
    them, which shows nothing of how the nodes will do.
    """

    survey: Survey
    rows: tuple[int, ...] = ()
    unjudged: tuple[int, ...] = ()

    @cached_property
    def stretch(self) -> Integers:
        return np.unique(self.survey.sampled.stretch, axis=0, return_inverse=True)[1].ravel()

    @cached_property
    def units(self) -> Integers:
        """Equal for estimates that are not independent: of one stretch, or one class in a group."""
        sampled = self.survey.sampled
        in_group = sampled.group * len(self.survey.changes) + sampled.label
        units = np.where(sampled.group < 0, -1 - self.stretch, in_group)
        return np.unique(units, return_inverse=True)[1]

    @cached_property
    def importance(self) -> Floats:
        """Each estimate's weight in the fit. The weights sum to the number of independent cases.

        Every class has the same total, shared equally among its stretches. Within a stretch the
        weight falls as 1 / √age, since the early estimates are those that rule classes out.
        """
        sampled = self.survey.sampled
        shares = sampled.steps / np.sqrt(sampled.age)
        shares /= np.bincount(self.stretch, shares)[self.stretch]
        stretches = np.bincount(sampled.label, shares)[sampled.label]
        shares /= stretches
        first = np.unique(self.units, return_index=True)[1]
        counts = np.bincount(sampled.label[first], minlength=len(self.survey.changes))
        counts = np.minimum(counts, self.rows) if self.rows else counts
        counts[list(self.unjudged)] = 0
        shares *= counts[sampled.label] > 0
        cases = effective_cases(counts) if np.count_nonzero(counts) > 1 else 0
        return np.asarray(shares * cases / max(shares.sum(), 1e-9))

    def scores(self, centre: Centre) -> Floats:
        return Estimates(centre, self.survey.totals).score

    def losses(self, scores: Floats) -> Floats:
        return -at_label(log_softmax(scores, axis=-1), self.survey.sampled.label)

    def step_accuracy(self, scores: Floats) -> float:
        sampled = self.survey.sampled
        shares = sampled.steps / np.bincount(self.stretch, sampled.steps)[self.stretch]
        return float(shares @ at_label(leaders(scores), sampled.label))

    def reliability(
        self, centre: Centre, sources: Sensors, tuning: Tuning
    ) -> dict[str, Reliability]:
        totals = [self.survey.totals[source] for source in sources]
        learned = learn_reliability(
            np.stack([contour(centre.frame, each.sets, each.weights) for each in totals], axis=1),
            np.stack([each.looks for each in totals], axis=1),
            self.survey.sampled.label,
            self.importance,
            spread=tuning.prior_spread,
            spread_between=tuning.sensor_spread,
            joint=not set(sources) <= set(centre.sensors),
        )
        if centre.judges and len(sources) > 2:  # so that the others can outvote a liar in any view
            learned = [replace(each, discount=1 - DOUBT_OF_JUDGES) for each in learned]
        return dict(zip(sources, learned, strict=True))


def learn(blueprint: Blueprint, blank: Centre, field: FieldEvidence) -> Centre:
    """The centre with what the field shows: the sensors' worth, and any changes and base rates."""
    centre = _with_worth_and_changes(blueprint, blank, field)
    if not blueprint.learns_base_rates:
        return centre
    # Worth is fitted as if classes were equally common, so their rates enter only now.
    counts = np.bincount(field.survey.sampled.label, minlength=len(centre.frame))
    return replace(centre, base_rates=np.maximum(counts, 1) / max(counts.sum(), 1))


def _with_worth_and_changes(blueprint: Blueprint, blank: Centre, field: FieldEvidence) -> Centre:
    centre = replace(blank, joint=None, changes=_changes(blueprint, field.survey))
    if not len(field.survey.sampled.label):
        return centre
    tuning = blueprint.tuning
    if blueprint.best_sensor:
        accuracy = {s: field.step_accuracy(field.scores(alone(centre, s))) for s in centre.sensors}
        centre = replace(
            centre, reliability={max(accuracy, key=accuracy.__getitem__): Reliability()}
        )
    if blueprint.learns_worth:
        centre = replace(centre, reliability=field.reliability(centre, centre.sensors, tuning))
    if centre.tasking is not None:
        centre = replace(
            centre, tasking=replace(centre.tasking, renewal=_renewal(centre, blueprint))
        )
    if blank.joint is None:
        return centre
    joint = JointWorth(blank.joint.source, field.reliability(centre, blank.sources, tuning))
    apart, together = (field.losses(field.scores(replace(centre, joint=j))) for j in (None, joint))
    # On little data the joint node is close to linear discriminants, which do best there.
    # The head start keeps it until there are enough cases to show that it does not pay.
    pays = True
    if cases := field.importance.sum():
        head_start = tuning.joint_head_start * (field.importance @ apart / cases) / cases
        pays = clear_gain(apart - together + head_start, field.units, field.importance)
    return replace(centre, joint=joint) if pays else centre


def alone(centre: Centre, sensor: str) -> Centre:
    """The centre with one sensor, at face value: what it was worth among others does not apply."""
    return centre.with_sensors({sensor: Reliability()})


def _renewal(centre: Centre, blueprint: Blueprint) -> dict[str, float]:
    """For `Tasking`: each sensor's k, where a look after t seconds adds tanh(k · t) of a first.

    The fitted worth says what a second look adds one period after the first, and that gives k.
    """
    two = np.array(2.0)
    added = {s: 2 * each.factor(two) / each.scale - 1 for s, each in centre.reliability.items()}
    return {
        s: float(np.arctanh(each)) / blueprint.periods[s] for s, each in added.items() if each < 1
    }


def _changes(blueprint: Blueprint, survey: Survey) -> Changes | None:
    """Where none is seen or stated, the rate is next to nothing until calibration sets it."""
    if blueprint.changes == "none":
        return None
    if blueprint.dwell is not None or survey.changes.any():
        return Changes.counted(survey.changes, survey.ticks / TICKS_PER_SECOND, blueprint.dwell)
    if blueprint.changes == "expected":
        return None
    seconds = survey.longest / TICKS_PER_SECOND or 1.0
    faint = Changes.uniform(len(survey.changes), seconds / FAINTEST, expected=False)
    allowance = blueprint.tuning.change_allowance
    return replace(
        faint, allowance=allowance if blueprint.learns_worth else ALLOWANCE_AT_FACE_VALUE
    )
