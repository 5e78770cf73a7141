"""Long fusions, extreme conflict and weights of evidence."""

import operator
import pickle
from itertools import accumulate

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fusion_sim.belief import Frame, Mass, TotalConflictError, combine, conflict, decide


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize("first", [("A",), ("A", "C")])
def test_evidence_reverses_after_a_long_fusion(folded, first):
    frame = Frame(["A", "B", "C"])
    a, b = (Mass(frame, {focal: 0.6, frame.all: 0.4}) for focal in (first, "B"))
    looks = [a] * 2000 + [b] * 3000
    if folded:
        running = Mass.stack(accumulate(looks, operator.and_))
    else:
        running = Mass.stack(looks).accumulate()
    assert decide(running, by="plausibility").tolist() == ["A"] * 4000 + ["B"] * 1000
    for final in (running[-1], combine(looks)):
        assert final.belief("B") == pytest.approx(1)
        assert final.log_plausibility()[0] == pytest.approx(1000 * np.log(0.4), rel=1e-10)


def test_masses_sum_to_one_after_100_000_combinations(rng, frame):
    values = rng.dirichlet(np.ones(4), 100_000)
    looks = Mass.from_singletons(frame, values)
    fused = Mass.vacuous(frame)
    for look in looks:
        fused &= look
    log_q = np.log(values[:, :3] + values[:, 3:]).sum(axis=0)
    for result in (fused, looks.combine_along()):
        assert result.to_dense().sum() == pytest.approx(1, abs=1e-14)
        assert_allclose(result.log_plausibility(), log_q - log_q.max(), atol=1e-6)


def test_long_fusion_on_any_focal_sets(draw):
    looks = draw(3000)
    log_q = np.log(looks.plausibility()).sum(axis=0)
    for fused in (looks.combine_along(), combine(looks), looks.accumulate()[-1]):
        log_pl = fused.log_plausibility()
        assert_allclose(log_pl - log_pl.max(), log_q - log_q.max(), atol=1e-8)


@pytest.mark.parametrize("shared", [1e-2, 1e-8, 1e-300])
def test_zadeh(frame, shared):
    a = Mass(frame, {"tank": 1 - shared, "truck": shared})
    b = Mass(frame, {"car": 1 - shared, "truck": shared})
    for fused in (a & b, Mass.stack([a, b]).combine_along(), Mass.stack([a, b]).accumulate()[1]):
        assert fused.to_dict() == {("truck",): 1.0}


def test_total_conflict_names_the_items(frame):
    a = Mass(frame, {"tank": [1, 0.5, 1, 0], "car": [0, 0.5, 0, 1]})
    b = Mass(frame, {"car": 1})
    with pytest.raises(TotalConflictError, match="batch items 0, 2:") as caught:
        a & b
    assert pickle.loads(pickle.dumps(caught.value)).items == [(0,), (2,)]
    assert_allclose(conflict([a, b]), [1, 0.5, 1, 0])
    unnormalised = combine([a, b], "conjunctive")
    for call in (unnormalised.normalize, unnormalised.probability, lambda: a.condition("car")):
        with pytest.raises(TotalConflictError, match="0, 2"):
            call()


def test_total_conflict_is_located_in_a_large_batch(frame):
    tank = np.full((2, 20_000), 0.5)
    tank[1, 19_000] = 1
    with pytest.raises(TotalConflictError) as caught:
        Mass(frame, {"tank": tank, "car": 1 - tank}) & Mass(frame, {"car": 1})
    assert caught.value.items == [(1, 19_000)]


def test_total_conflict_is_located_in_time(frame):
    looks = Mass.stack([Mass(frame, {label: 1}) for label in ("tank", "tank", "car")])
    with pytest.raises(TotalConflictError) as caught:
        looks.accumulate()
    assert caught.value.items == [(2,)]


def test_weights_are_a_combination_of_simple_masses(rng):
    frame = Frame(range(19))
    sets = [*((i,) for i in frame), (0, 1, 2), (1, 2, 3), (7, 8), (7, 8), frame.all[1:]]
    weights = rng.exponential(size=(4, len(sets)))
    simple = [
        Mass(frame, {s: -np.expm1(-w), frame.all: np.exp(-w)})
        for s, w in zip(sets, weights.T, strict=True)
    ]
    mass = Mass.from_weights(frame, weights, sets)
    for focal, expected in combine(simple).to_dict().items():
        assert_allclose(mass.mass(focal), expected, atol=1e-13)


@pytest.mark.parametrize("groups", [[], [("tank", "truck"), ("truck", "car")]])
def test_huge_weights_are_exact(rng, frame, groups):
    sets = [*((label,) for label in frame), *groups]
    weights = rng.uniform(0, 5e5, (20_000, len(sets)))
    weights[::2, 0] = 0
    mass = Mass.from_weights(frame, weights, sets)
    support = weights @ np.array([[label in s for label in frame] for s in sets])
    log_pl = mass.log_plausibility()
    assert_allclose(log_pl - log_pl[:, :1], support - support[:, :1], atol=1e-8)
    assert_allclose(mass.to_weights(sets), weights, atol=1e-8)
    assert_allclose(mass.probability().sum(axis=1), 1)


def test_tiny_weights_are_exact(frame):
    weights = [1e-200, 1e-20, 0]
    assert_allclose(Mass.from_weights(frame, weights).to_weights(), weights, rtol=1e-12)


def test_decomposition_round_trip(draw):
    mass = draw(50)
    sets, weights = mass.decompose()
    assert_allclose(
        Mass.from_weights(mass.frame, weights, sets).to_dense(), mass.to_dense(), atol=1e-12
    )


def test_decomposition_with_a_negative_weight(frame):
    mass = Mass(frame, {("tank", "truck"): 0.3, ("truck", "car"): 0.5, frame.all: 0.2})
    sets, weights = mass.decompose()
    assert sets == (("truck",), ("tank", "truck"), ("truck", "car"))
    assert_allclose(np.exp(-weights), [7 / 4, 2 / 5, 2 / 7])


def test_vacuous_mass_has_no_weights(frame):
    sets, weights = Mass.vacuous(frame, (2,)).decompose()
    assert (sets, weights.shape) == ((), (2, 0))
    assert Mass.from_weights(frame, weights, sets).ignorance().tolist() == [1, 1]


def test_weights_that_do_not_fit(frame, m):
    with pytest.raises(ValueError, match="negative weights in batch item 1 "):
        Mass.from_weights(frame, [[1, 0, 0], [1, -0.01, 0]])
    with pytest.raises(ValueError, match=r"other sets.*'tank', 'truck'"):
        m.to_weights()
    with pytest.raises(ValueError, match="dogmatic"):
        Mass(frame, {"tank": 1}).to_weights()
    with pytest.raises(ValueError, match="too large"):
        Mass.from_weights(frame, [1e308, 1e308, 0], ["tank", "tank", "car"])


@pytest.mark.parametrize("concentration", [0.05, 1])
def test_decomposition_of_dense_masses_with_gaps(rng, concentration):
    dense = rng.dirichlet(np.full(1024, concentration), 5) * (rng.random((5, 1024)) < 0.3)
    dense[:, 0], dense[:, -1] = 0, 1e-6
    dense /= dense.sum(axis=1, keepdims=True)
    mass = Mass.from_dense(Frame(range(10)), dense)
    sets, weights = mass.decompose()
    assert_allclose(Mass.from_weights(mass.frame, weights, sets).to_dense(), dense, atol=1e-9)
    assert_allclose(combine([mass, mass], "cautious").to_dense(), dense, atol=1e-9)
