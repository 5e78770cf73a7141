"""Weighted rules, DSmP, the generalised Bayes theorem and learned discounts, by definition."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import jensenshannon

from fusion_sim.belief import (
    Frame,
    Mass,
    TooLargeError,
    TotalConflictError,
    combine,
    conflict,
    deng_entropy,
    dsmp,
    evidential_reasoning,
    generalised_bayes,
    learn_contextual_discount,
    weighted_average,
)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-11)


def test_weighted_average_with_weights_for_each_item(draw, rng):
    masses, weights = [draw(), draw(3)], rng.random((2, 3))
    first, second = (m.to_dense() for m in masses)
    expected = (2 * first + weights[..., None] * second) / (2 + weights[..., None])
    assert_close(weighted_average(masses, [2, weights]).to_dense(), expected)


def test_xiao_weighs_by_entropy_and_divergence(draw):
    masses = [draw() for _ in range(4)]
    dense = [m.to_dense() for m in masses]
    divergence = [sum(jensenshannon(a, b, base=2) ** 2 for b in dense) for a in dense]
    weights = np.exp([deng_entropy(m) for m in masses]) / divergence
    mean = Mass.from_dense(masses[0].frame, np.average(dense, axis=0, weights=weights))
    assert_close(combine(masses, "xiao").to_dense(), combine([mean] * 4).to_dense())
    assert_close(combine([mean] * 4, "xiao").to_dense(), combine([mean] * 4).to_dense())


@pytest.mark.parametrize("rule", ["sun", "li"])
def test_sun_and_li_share_the_conflict_as_the_mean(draw, rule):
    masses = [draw() for _ in range(4)]
    pairwise = np.mean([conflict(pair) for pair in itertools.combinations(masses, 2)])
    trust = math.exp(-pairwise) if rule == "sun" else 1
    expected = combine(masses, "conjunctive").to_dense()
    k, expected[0] = expected[0], 0
    expected += k * trust * np.mean([m.to_dense() for m in masses], axis=0)
    expected[-1] += k * (1 - trust)
    assert_close(combine(masses, rule).to_dense(), expected)


def test_evidential_reasoning_follows_the_recursion_of_the_paper(draw, rng):
    masses, (weights, reliabilities) = [draw() for _ in range(3)], rng.random((2, 3, 2))
    found = evidential_reasoning(masses, weights, reliabilities).to_dense()
    for item in range(2):
        total, rest = np.zeros(16), 1.0
        for mass, w, r in zip(masses, weights[:, item], reliabilities[:, item], strict=True):
            new = w * mass.to_dense()
            both = np.zeros(16)
            np.add.at(both, np.bitwise_and.outer(range(16), range(16)), np.outer(total, new))
            total, rest = (1 - r) * total + rest * new + both, (1 - r) * rest
        assert_close(found[item, 1:], total[1:] / total[1:].sum())


def test_evidential_reasoning_of_reliable_sources_is_dempsters_rule(draw):
    masses = [draw(2), draw(2)]
    found = evidential_reasoning(masses, [0.3, 0.6], [1, 1])
    assert_close(found.to_dense(), combine(masses).to_dense())


@pytest.mark.parametrize("epsilon", [0.001, 0.5])
def test_dsmp(draw, epsilon):
    mass = draw(2, 3)
    expected = dict.fromkeys(mass.frame, 0)
    for labels, value in mass.to_dict().items():
        for x in labels:
            share = (mass.mass(x) + epsilon) / sum(mass.mass(y) + epsilon for y in labels)
            expected[x] += value * share
    assert_close(dsmp(mass, epsilon), np.stack(list(expected.values()), axis=-1))


def test_dsmp_at_the_edges(frame):
    assert_close(dsmp(Mass(frame, {("tank", "car"): 0.6, "truck": 0.4}), 0), [0.3, 0.4, 0.3])
    assert_close(dsmp(Mass(frame, {(): 0.5, "tank": 0.4, "car": 0.1})), [0.8, 0, 0.2])


def test_generalised_bayes_combines_the_doubts_about_each_class(frame, rng):
    likelihoods = rng.random((2, 4, 3))
    doubts = [
        Mass(frame, {frame.all[:k] + frame.all[k + 1 :]: 1 - each, frame.all: each})
        for k, each in enumerate(np.moveaxis(likelihoods, -1, 0))
    ]
    found = generalised_bayes(frame, likelihoods)
    assert_close(found.to_dense(), combine(doubts).to_dense())
    posterior = likelihoods / likelihoods.sum(axis=-1, keepdims=True)
    assert_close(found.probability("plausibility"), posterior)


def test_generalised_bayes_refusals(frame):
    with pytest.raises(TotalConflictError, match="item 1"):
        generalised_bayes(frame, [[1, 0, 0], [0, 0, 0]])
    with pytest.raises(TooLargeError, match="20 classes"):
        generalised_bayes(Frame(range(40)), np.ones(40))


def test_learned_discounts_minimise_the_loss_of_each_batch(frame, rng):
    masses = Mass.from_singletons(frame, rng.dirichlet(np.full(4, 0.3), (30, 2)))
    truth = rng.choice(frame.all, 30, p=[0.6, 0.3, 0.1])
    learned = np.array(list(learn_contextual_discount(masses, truth).values()))

    def loss(reliabilities, batch):
        discounted = batch.discount_by_context(dict(zip(frame, reliabilities, strict=True)))
        return ((discounted.plausibility() - np.equal.outer(truth, frame.all)) ** 2).sum()

    for i in range(2):
        best = minimize(loss, [0.5] * 3, args=(masses[:, i],), bounds=[(0, 1)] * 3)
        np.testing.assert_allclose(learned[:, i], best.x, atol=1e-4)
    assert learn_contextual_discount(Mass.vacuous(frame, 30), truth)["tank"] == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: weighted_average([m, m], [1]), "one weight for each of the 2 sources"),
        (lambda m: weighted_average([m, m], 1), "one weight for each of the 2 sources"),
        (lambda m: weighted_average([m, m], [1, -1]), "weight must be between 0 and"),
        (lambda m: weighted_average([m, m], [0, [1, 0]]), "must be positive in batch item 1"),
        (lambda m: evidential_reasoning([m, m], [1, 2]), "weight must be between 0 and 1"),
        (lambda m: evidential_reasoning([m, m], [0, 0]), "must be positive"),
        (lambda m: evidential_reasoning([m, m], [0, 1], [1, 1]), "needs a positive weight"),
        (lambda m: evidential_reasoning([m], [1], [np.nan]), "reliability must be between"),
        (lambda m: dsmp(m, -1), "epsilon"),
        (lambda m: generalised_bayes(m.frame, [2, 1, 1]), "likelihood must be between 0 and 1"),
        (lambda m: generalised_bayes(m.frame, [1, 1]), r"shape \(..., 3\)"),
        (lambda m: learn_contextual_discount(m, ["tank"]), "one true class for each item"),
        (lambda m: learn_contextual_discount(m[None], ["boat"]), "unknown class 'boat'"),
    ],
)
def test_bad_input(m, call, message):
    with pytest.raises(ValueError, match=message):
        call(m)
