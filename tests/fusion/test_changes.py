"""The time stage against a hidden Markov model that is worked out path by path."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.special import softmax

from fusion_sim.belief import Frame
from fusion_sim.fusion import Centre, Changes, Evidence, Health, Reliability
from fusion_sim.fusion.changes import ChangeFilter, Late
from fusion_sim.fusion.thresholds import Coverage

FRAME, SETS = Frame(["a", "b", "c"]), (("a",), ("b",), ("c",))
SECOND = 10**6


def looks(weights, delays=0, misfit=None):
    measured = np.arange(1, len(weights) + 1) * SECOND
    misfit = 0 * weights if misfit is None else misfit
    arrived, signature = measured + delays * SECOND, np.arange(float(len(weights)))
    return Evidence(SETS, 0 * measured, measured, arrived, weights, misfit, signature)


def switching(labels, seed, strength=1.5):
    weights = strength * np.eye(3)[labels] + np.random.default_rng(seed).normal(
        size=(len(labels), 3)
    )
    return weights - weights.min(axis=1, keepdims=True)


def transitions(dwell):
    return expm((1 - 3 * np.eye(3)) / 2 / dwell)


def forward(weights, dwell):
    belief = np.full(3, 1 / 3)
    for row in weights:
        belief = softmax(np.log(belief @ transitions(dwell)) + row)
    return belief


def centre_with(dwell, worth=None, sensors="s", **parts):
    changes = Changes.uniform(3, dwell, expected=True)
    return Centre(FRAME, dict.fromkeys(sensors, worth or Reliability()), changes=changes, **parts)


def filtered(follow, centre, evidence, steps):
    times = np.arange(1, steps + 1)[None] * SECOND
    (found,) = follow(centre, evidence, times=times)
    return found.estimates


@pytest.mark.parametrize("dwell", [3, 40, 1e9])
def test_independent_looks_give_the_forward_filter(follow, dwell):
    weights = switching(np.repeat([0, 2, 1], 30), seed=0)
    estimates = filtered(follow, centre_with(dwell), {"s": looks(weights)}, 90)
    expected = np.array([forward(weights[:stop], dwell) for stop in range(1, 91)])
    assert softmax(estimates.score[0], axis=1) == pytest.approx(expected, abs=1e-9)
    assert estimates.mass.probability("plausibility")[0] == pytest.approx(expected, abs=1e-9)
    assert estimates.stretch.filtered.begins.sum() >= 2


@pytest.mark.parametrize("seed", range(3))
def test_a_late_report_counts_at_the_time_when_it_was_measured(follow, seed):
    weights = switching(np.repeat([0, 2, 1], 10), seed)
    delays = np.random.default_rng(seed).integers(0, 7, 30) * (np.arange(30) > 0)
    estimates = filtered(follow, centre_with(8), {"s": looks(weights, delays)}, 30)
    for now in range(30):
        known = weights * (np.arange(30) + delays <= now)[:, None]
        assert softmax(estimates.score[0, now]) == pytest.approx(forward(known[: now + 1], 8))


@pytest.mark.parametrize("span", [1, 4])
def test_a_few_late_reports_in_a_large_batch_move_their_own_tracks_alone(span):
    tracks, steps, rng = 24, 40, np.random.default_rng(span)
    weights = np.array([switching(np.repeat([0, 2], 20), seed) for seed in range(tracks)])
    worth = np.array([1.0, 0.5])  # in two views
    delays = rng.integers(1, 12, (tracks, steps)) * (rng.random((tracks, steps)) < 0.06)
    came = np.arange(steps) + delays
    chain = ChangeFilter(Changes.uniform(3, 8, expected=True), tracks, views=2)
    for start in range(0, steps, span):
        now = np.arange(start, start + span)
        gains = np.einsum("v,tmn,tmc->vnct", worth, came[..., None] == now, weights)
        track, step = np.nonzero((delays > 0) & np.isin(came, now))
        gain = worth[:, None] * weights[track, step, None]
        late = Late(track, step * SECOND, came[track, step] * SECOND, gain)
        times = np.tile(now * SECOND, (tracks, 1))
        found = chain.advance(gains, times, np.full_like(times, SECOND), late)
        beliefs = found.kept + found.changed
        for view, own, at in product(range(2), range(tracks), now):
            known = worth[view] * weights[own] * (came[own] <= at)[:, None]
            assert beliefs[view, own, at - start] == pytest.approx(forward(known[: at + 1], 8))


def test_reports_that_are_withdrawn_leave_no_change_of_class_behind(follow):
    jammed = (np.arange(40) >= 20) & (np.arange(40) < 28)
    bad = looks(
        np.where(jammed[:, None], [0, 9.0, 0], 0), misfit=np.outer(jammed * 1.75, [1, 1, 1])
    )
    good = looks(np.tile([1.0, 0, 0], (40, 1)), misfit=np.full((40, 3), -0.1))
    centre = centre_with(50, sensors=["bad", "good"], health={"bad": Health(limit=4, doubt=0.2)})
    estimates = filtered(follow, centre, {"bad": bad, "good": good}, 40)
    assert estimates.score[0, 22].argmax() == 1  # misled, until the fourth strange look
    assert softmax(estimates.score[0, 23]) == pytest.approx(forward(good.weights[:24], 50))


def test_errors_that_persist_are_weighed_by_the_stretch_and_hide_no_change(follow):
    weights = np.repeat([[1.0, 0, 0], [0, 1.0, 0]], [2000, 40], axis=0)
    centre = centre_with(1e7, Reliability(persistence=0.5))
    gap = filtered(follow, centre, {"s": looks(weights)}, 2040).gap[0]
    assert gap[[9, 1999], 1] == pytest.approx([10 / 5.5, 2000 / 1000.5], abs=1e-3)
    assert gap[2020:].argmin(axis=1).tolist() == [1] * 20


def test_hindsight_sums_over_every_path():
    weights, changes = switching([0, 0, 0, 1, 1, 1], seed=1), Changes.uniform(3, 4, expected=True)
    expected = np.zeros((6, 3))
    for path in map(np.array, product(range(3), repeat=6)):
        chance = transitions(4)[path[:-1], path[1:]].prod() * np.exp(weights[range(6), path].sum())
        expected[range(6), path] += chance
    past = np.array([forward(weights[:stop], 4) for stop in range(1, 7)])
    found = changes.in_hindsight(past, np.arange(6) * SECOND)
    assert found == pytest.approx(expected / expected[0].sum())


def test_dwells_and_transitions_are_counted():
    seen = np.array([[0, 300, 100], [200, 0, 0], [50, 50, 0.0]])
    changes = Changes.counted(seen, np.array([4000, 8000, 500.0]))
    assert 1 / changes.rates.sum(axis=1) == pytest.approx([10, 40, 5], rel=0.03)
    assert changes.rates[0, 1] / changes.rates[0, 2] == pytest.approx(3, rel=0.01)
    assert changes.rates[1, 2] > 0
    assert Changes.counted(seen, np.ones(3), dwell=7).rates.sum(axis=1) == pytest.approx(
        [1 / 7] * 3
    )


def test_a_sensor_that_contradicts_the_rest_is_set_aside(follow):
    says = {"x": [1.0, 0, 0], "y": [1.0, 0, 0.2], "liar": [0, 5.0, 0]}
    evidence = {name: looks(np.tile(row, (10, 1))) for name, row in says.items()}
    centre = replace(centre_with(1e9, sensors=says), conflict_limit=5.0)
    estimates = filtered(follow, centre, evidence, 10)
    assert estimates.status[0, :, 2].tolist() == [0, 0] + [3] * 8  # it removes 2 with every look
    assert estimates.gap[0, 5] == pytest.approx([0, 12, 10.8], abs=1e-3)
    assert estimates.trust[0, -1].tolist() == [1, 1, 0]


def test_a_sensor_that_falls_silent_no_longer_vouches_for_the_class(follow):
    """Ten sure looks, and then none: a change has the odds 1 to 20 after about three seconds."""
    coverage = Coverage(np.full((1, 3), 3.0), np.ones(1), 30, 30 * SECOND, 3.0)
    centre = centre_with(30, margins=np.zeros((1, 3)), coverage=coverage)
    evidence = {"s": looks(9 * np.eye(3)[[0] * 10])}
    (found,) = follow(centre, evidence, times=np.arange(1, 16)[None] * SECOND)
    assert found.in_set[0].sum(axis=-1).tolist() == [1] * 12 + [3] * 3


def test_a_sensor_in_doubt_cannot_rule_a_class_out_by_feigning_a_change(follow):
    honest, misfit = np.eye(3)[[0] * 12], np.zeros((12, 3))
    misfit[-1] = 4
    wild = np.vstack([honest[:-1], [0, 30, 0]])
    coverage = Coverage(np.full((2, 3), 2.0), np.ones(2), 30, 30 * SECOND, 3.0)
    parts = {"margins": np.full((1, 3), 2.0), "coverage": coverage}
    centre = centre_with(30, sensors="st", health={"t": Health(limit=10, doubt=0.2)}, **parts)
    evidence = {"s": looks(honest), "t": looks(wild, misfit=misfit)}
    (found,) = follow(centre, evidence, times=np.arange(1, 13)[None] * SECOND)
    assert found.estimates.gap[0, -1, 0] > 10
    assert found.in_set[0, -1, 0]


@pytest.mark.parametrize(("doubt", "kept"), [(np.inf, [0, 1, 0]), (0.5, [1, 1, 0])])
def test_a_sensor_that_nearly_conflicts_rules_no_class_out_alone(follow, doubt, kept):
    """Leaving either out removes a conflict of 1. Only `loud` speaks against the first class."""
    says = {"quiet": [4.0, 3, 0], "loud": [3.0, 9, 0]}
    evidence = {name: looks(np.array([row])) for name, row in says.items()}
    coverage = Coverage(np.full((2, 3), 2.0), np.ones(2), 30, 30 * SECOND, 3.0)
    limits = {"conflict_limit": 5.0, "conflict_doubt": doubt, "margins": np.full((1, 3), 2.0)}
    centre = centre_with(1e9, sensors=says, coverage=coverage, **limits)
    (found,) = follow(centre, evidence, times=np.array([[SECOND]]))
    assert found.in_set[0, 0].tolist() == kept
