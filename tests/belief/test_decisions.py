"""Measures and decisions, against values worked from their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fusion_sim.belief import (
    Frame,
    Mass,
    decide,
    deng_entropy,
    expected_loss,
    jousselme_distance,
    least_loss,
    nonspecificity,
    undominated,
)

COSTS = [[0, 10, 10], [1, 0, 2], [1, 2, 0]]  # missing a tank is expensive


def test_uncertainty(m):
    assert nonspecificity(m) == pytest.approx(0.1 + 0.3 * np.log2(3))
    entropy = -0.6 * np.log2(0.6) - 0.1 * np.log2(0.1 / 3) - 0.3 * np.log2(0.3 / 7)
    assert deng_entropy(m) == pytest.approx(entropy)
    assert_allclose(deng_entropy(m.discount([1, 0])), [entropy, np.log2(7)])


def test_measures_on_a_large_frame():
    frame = Frame(range(2000))
    vacuous, sure = Mass.vacuous(frame), Mass.from_singletons(frame, np.eye(1, 2001)[0])
    assert deng_entropy(vacuous) == pytest.approx(2000)
    assert nonspecificity(vacuous) == pytest.approx(np.log2(2000))
    assert jousselme_distance(vacuous, sure) == pytest.approx(np.sqrt(1 - 1 / 2000))


def test_distance_broadcasts(draw):
    a, b = draw(3), draw()
    assert_allclose(jousselme_distance(a, b), [jousselme_distance(b, item) for item in a])
    assert jousselme_distance(a, a).tolist() == [0, 0, 0]


def test_the_criteria_can_disagree():
    frame = Frame(list("abcdef"))
    mass = Mass(frame, {"a": 0.2, "b": 0.15, ("b", "c"): 0.2, ("c", "d", "e", "f"): 0.45})
    assert [decide(mass, by) for by in ("belief", "pignistic", "plausibility")] == ["a", "b", "c"]


def test_interval_dominance(m):
    kept = undominated(m.discount([1, 0.8, 0]))
    assert kept.tolist() == [[True, False, False], [True, True, False], [True, True, True]]


def test_expected_loss(m):
    assert_allclose(expected_loss(m, COSTS), [0.25, 7.7, 7.8])
    assert_allclose(expected_loss(m, COSTS, "upper"), [0.4, 10, 10])
    assert_allclose(expected_loss(m, COSTS, "lower"), [0, 6, 6.2])


def test_least_loss_and_reject(frame):
    car = np.array([0.99, 0.5, 0.0])
    mass = Mass(frame, {"car": car, frame.all: 1 - car})
    assert least_loss(mass, COSTS).tolist() == ["car", "tank", "tank"]
    assert least_loss(mass, COSTS, reject_cost=0.7).tolist() == ["car", None, "tank"]
    assert least_loss(mass[1], COSTS, reject_cost=0.7) is None


def test_bad_decision_input(m):
    with pytest.raises(ValueError, match="unknown criterion"):
        decide(m, "luck")
    with pytest.raises(ValueError, match="shape"):
        least_loss(m, np.ones((2, 2)))
    with pytest.raises(ValueError, match="finite"):
        least_loss(m, np.full((3, 3), np.nan))
