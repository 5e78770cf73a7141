"""Fit a strategy's numbers on labelled field runs. Thresholds come later, from other runs."""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from fusion_sim import extensions
from fusion_sim.belief import Rule, TooLargeError
from fusion_sim.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.errors import InputError
from fusion_sim.fusion.centre import MAJORITY, Centre
from fusion_sim.fusion.evidence import TIE, Floats, Labelled, at_label, contour, gaps, leaders
from fusion_sim.fusion.reliability import DOUBT, Reliability, learn_reliability
from fusion_sim.fusion.thresholds import worst_by_run
from fusion_sim.scenario.strategy import Forgetting, Fusion, Strategy

FIT_STEPS = 16  # estimates per track that reliability is fitted on
TRIAL_STEPS = 120  # estimates per track that other choices are tried on
DOUBTS = (DOUBT, 0.005, 0.001, 0.0001)
AFFORDABLE = 1.02  # the factor by which doubt may raise the spare hypotheses, and the log-loss
NEGLIGIBLE = 1e-3  # of either
HALF_LIVES = 10  # how many are tried, from half a fusion period to the length of a run


def rule_named(name: str | None) -> Rule:
    """A built-in rule or an extension. Products and votes add up as Dempster's rule does."""
    if name in (None, "bayes", "vote"):
        name = "dempster"
    return extensions.load("rule", str(name))


def untrained(strategy: Strategy, runs: Labelled, settings: Fusion) -> Centre:
    """The centre that a filled-in strategy describes, with exact rules where they are feasible."""
    listed = strategy.sensors if isinstance(strategy.sensors, list) else runs.evidence.sensors
    fixed = strategy.reliability if isinstance(strategy.reliability, dict) else {}
    centre = Centre(
        runs.evidence.frame,
        strategy,
        {sensor: Reliability(discount=fixed.get(sensor, 1.0)) for sensor in sorted(listed)},
        strategy.forgetting or settings.forgetting or Forgetting(),
        rule_named(strategy.over_sensors),
        rule_named(strategy.over_time),
    )
    try:
        sample = runs.of_tracks(np.arange(len(runs.run)) == 0).thinned(2)
        _scores(centre, sample)
    except TooLargeError as error:
        if error.alternative in (None, strategy.over_sensors):
            raise InputError(f"strategy {strategy.name}: {error}") from None
        feasible = strategy.model_copy(update={"over_sensors": error.alternative})
        return untrained(feasible, runs, settings)
    return centre


def learn(centre: Centre, runs: Labelled, settings: Fusion) -> Centre:
    """Choose the sensors, the forgetting and the reliability, as far as the strategy asks."""
    strategy = centre.strategy
    # Folding depends on where the periods fall, so those runs cannot be thinned.
    trial = runs.thinned(TRIAL_STEPS) if strategy.order == "time_first" else runs

    def with_best_sensors(candidate: Centre) -> Centre:
        if strategy.sensors == "best":
            singles = [alone(candidate, sensor) for sensor in candidate.reliability]
            candidate = max(singles, key=lambda each: _step_accuracy(_scores(each, trial), trial))
        return with_reliability(candidate, runs)

    if runs.changes_class and strategy.forgetting is None and settings.forgetting is None:
        candidates = [
            with_best_sensors(replace(centre, forgetting=Forgetting(half_life=half_life)))
            for half_life in _half_lives(runs)
        ]
        # With no grace the set has to stay wide whatever is forgotten, so it cannot be the judge.
        if settings.grace > 0:
            centre = min(
                candidates, key=lambda each: _set_size(_scores(each, trial), trial, settings)
            )
        else:
            centre = min(candidates, key=lambda each: _log_loss(_scores(each, trial), trial))
    else:
        centre = with_best_sensors(centre)
    return _with_doubt(centre, trial, settings)


def only(centre: Centre, sensors: list[str]) -> Centre:
    """The same centre with some of its sensors."""
    return replace(centre, reliability={sensor: centre.reliability[sensor] for sensor in sensors})


def alone(centre: Centre, sensor: str) -> Centre:
    """The centre with one sensor, at face value: what it was worth among others does not apply."""
    return replace(centre, reliability={sensor: Reliability()})


def with_reliability(centre: Centre, runs: Labelled) -> Centre:
    """The centre with its reliabilities fitted, if its strategy learns them. Discounts stay."""
    if centre.strategy.reliability not in ("learned", "conflict"):
        return centre
    runs = runs.thinned(FIT_STEPS * (4 if runs.changes_class else 1))
    totals = centre.totals(runs.evidence).values()
    active = runs.active
    scores = [contour(centre.frame, each.sets, each.weights[active]) for each in totals]
    importance = active / np.maximum(active.sum(axis=1, keepdims=True), 1)
    learned = learn_reliability(
        np.stack(scores, axis=1),
        np.stack([each.looks[active] for each in totals], axis=1),
        runs.labels[active],
        importance[active],
    )
    reliability = {
        sensor: replace(new, discount=old.discount)
        for (sensor, old), new in zip(centre.reliability.items(), learned, strict=True)
    }
    return replace(centre, reliability=reliability)


def _with_doubt(centre: Centre, runs: Labelled, settings: Fusion) -> Centre:
    """Discount each sensor's accumulated evidence a little, so that no one liar can win.

    Calibration runs have no faults, so they show only what the insurance costs: we buy the most
    that is nearly free.
    """
    strategy = centre.strategy
    learns = strategy.reliability in ("learned", "conflict") and strategy.order == "time_first"
    if not learns or len(centre.reliability) < MAJORITY:
        return centre

    def doubting(doubt: float) -> Centre:
        reliability = {s: replace(r, discount=1 - doubt) for s, r in centre.reliability.items()}
        return replace(centre, reliability=reliability)

    if strategy.set_rule == "leave_one_out" or strategy.over_sensors != "dempster":
        return doubting(DOUBT)

    def costs(candidate: Centre) -> Floats:
        scores = _scores(candidate, runs)
        return np.array([_set_size(scores, runs, settings) - 1, _log_loss(scores, runs)])

    limits = AFFORDABLE * costs(centre) + NEGLIGIBLE
    return next((each for each in map(doubting, DOUBTS) if (costs(each) <= limits).all()), centre)


def _half_lives(runs: Labelled) -> list[float]:
    times = runs.evidence.times / TICKS_PER_SECOND
    periods = np.diff(times, axis=1)
    period = np.median(periods[periods > 0]) if periods.any() else 1.0
    longest = max(np.ptp(times, axis=1).max(), period)
    return [float(f"{each:.3g}") for each in np.geomspace(period / 2, longest, HALF_LIVES)]


def _scores(centre: Centre, runs: Labelled) -> Floats:
    return centre.estimate(runs.evidence).score


def _step_accuracy(scores: Floats, runs: Labelled) -> float:
    credit = at_label(leaders(scores), runs.labels)
    return float(credit[runs.active].mean())


def _log_loss(scores: Floats, runs: Labelled) -> float:
    log_probability = log_softmax(scores, axis=-1)
    return float(-at_label(log_probability, runs.labels)[runs.active].mean())


def _set_size(scores: Floats, runs: Labelled, settings: Fusion) -> float:
    """The mean size of the set that would hold these very runs to the risk."""
    gap = gaps(scores)
    counted = runs.settled(to_ticks(settings.grace))
    worst = np.where(counted, at_label(gap, runs.labels), 0).max(axis=1)
    margin = np.quantile(worst_by_run(runs.run, worst), 1 - settings.risk)
    return float((gap[runs.active] <= margin + TIE).sum(axis=-1).mean())
