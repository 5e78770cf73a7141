"""The rules: their algebra, and agreement with enumeration of their definitions."""

import itertools
import math
import pickle
from collections import defaultdict
from functools import reduce

import numpy as np
import pytest

from fusion_sim.belief import (
    Frame,
    Mass,
    TooLargeError,
    combine,
    conflict,
    jousselme_distance,
)
from fusion_sim.core import extensions

BUILT_IN = list(extensions.BUILT_IN["rule"])
PCR = ["pcr5", "pcr6", "pcr5_plus", "pcr6_plus"]
ENUMERABLE = ["dempster", "conjunctive", "disjunctive", "yager", "dubois_prade", *PCR]


def assert_same(a, b):
    assert a.shape == b.shape
    np.testing.assert_allclose(a.to_dense(), b.to_dense(), rtol=0, atol=1e-11)


def by_definition(masses, rule):
    result = defaultdict(float)
    for choice in itertools.product(*(m.to_dict().items() for m in masses)):
        sets, values = [frozenset(s) for s, _ in choice], [v for _, v in choice]
        meet, union = frozenset.intersection(*sets), frozenset.union(*sets)
        product = math.prod(values)
        if rule == "disjunctive" or (rule == "dubois_prade" and not meet):
            result[union] += product
        elif meet or rule == "conjunctive":
            result[meet] += product
        elif rule == "yager":
            result[frozenset(masses[0].frame)] += product
        elif rule in PCR and product:
            claims = {
                focal: (math.prod if "5" in rule else sum)(
                    value for other, value in zip(sets, values, strict=True) if other == focal
                )
                for focal in sets
            }
            if "plus" in rule:
                largest = max(len(a) for a in sets for b in sets if len(b) <= len(a) and b - a)
                claims = {focal: w for focal, w in claims.items() if len(focal) <= largest}
            for focal, claim in claims.items():
                result[focal] += product * claim / sum(claims.values())
    total = sum(result.values())
    return {focal: value / total for focal, value in result.items()}


def assert_matches(mass, expected):
    actual = {frozenset(s): value for s, value in mass.to_dict().items()}
    for focal in actual.keys() | expected.keys():
        assert actual.get(focal, 0) == pytest.approx(expected.get(focal, 0), abs=1e-11)


def random_sets(frame, rng, count, share=0.5, shape=()):
    sets = {tuple(np.flatnonzero(rng.random(len(frame)) < share)) for _ in range(count)}
    sets = sorted((sets | {frame.all}) - {()})
    values = np.moveaxis(rng.dirichlet(np.ones(len(sets)), shape), -1, 0)
    return Mass(frame, dict(zip(sets, values, strict=True)))


@pytest.mark.parametrize("rule", [rule for rule in BUILT_IN if "sequential" not in rule])
def test_commutative(draw, rule):
    a, b, c = draw(5), draw(5), draw(5)
    assert_same(combine([a, b, c], rule), combine([c, a, b], rule))


@pytest.mark.parametrize("rule", ["dempster", "conjunctive", "disjunctive", "cautious"])
def test_associative(draw, rule):
    a, b, c = draw(5), draw(5), draw(5)
    assert_same(combine([combine([a, b], rule), c], rule), combine([a, b, c], rule))
    assert_same(combine([a, combine([b, c], rule)], rule), combine([a, b, c], rule))


@pytest.mark.parametrize("rule", ["dempster", "conjunctive", "yager", "dubois_prade", "pcr6"])
def test_vacuous_mass_is_neutral(draw, rule):
    a = draw(5)
    assert_same(combine([a, Mass.vacuous(a.frame)], rule), a)


@pytest.mark.parametrize("rule", ["cautious", "average"])
def test_idempotent(draw, rule):
    a = draw(5)
    assert_same(combine([a, a, a], rule), a)


@pytest.mark.parametrize("rule", BUILT_IN)
def test_one_source_is_unchanged(draw, rule):
    a = draw(2)
    assert_same(combine([a], rule), a)


@pytest.mark.parametrize("rule", BUILT_IN)
def test_broadcast_batch_equals_one_by_one(draw, rule):
    a, b, c = draw(2, 3), draw(3), draw()
    together = combine([a, b, c], rule)
    for i, j in np.ndindex(2, 3):
        assert_same(together[i, j], combine([a[i, j], b[j], c], rule))


@pytest.mark.parametrize("rule", BUILT_IN)
def test_large_and_empty_batches(rng, frame, rule):
    a, b = Mass.from_singletons(frame, rng.dirichlet(np.ones(4), (2, 2, 9001)))
    assert_same(combine([a, b], rule)[:, ::1000], combine([a[:, ::1000], b[:, ::1000]], rule))
    assert combine([a[:0], b[:0]], rule).probability().shape == (0, 9001, 3)


@pytest.mark.parametrize("rule", BUILT_IN)
def test_representations_agree(draw, rule):
    """Stacking with a dense mass moves a mass onto the power set without changing its values."""
    masses = [draw(), draw(), draw()]
    uniform = Mass.from_dense(masses[0].frame, [0] + [1 / 15] * 15)
    on_power_set = [Mass.stack([mass, uniform])[0] for mass in masses]
    assert_same(combine(on_power_set, rule), combine(masses, rule))


@pytest.mark.parametrize("rule", BUILT_IN)
@pytest.mark.parametrize("axis", [0, -1])
def test_along_an_axis(draw, rule, axis):
    length = 3 if rule in (*PCR, "dubois_prade", "deng") else 18
    batch = draw(length, 2)
    sources = list(batch)
    stacked = Mass.stack(sources, axis)
    assert_same(stacked.combine_along(axis, rule), combine(sources, rule))
    running = stacked.accumulate(axis, rule)
    for k in (0, 1, length - 1):
        assert_same(running[k] if axis == 0 else running[:, k], combine(sources[: k + 1], rule))


@pytest.mark.parametrize("rule", ENUMERABLE)
@pytest.mark.parametrize(("classes", "count"), [(7, 12), (12, 14), (40, 3), (70, 3), (70, 9)])
def test_arbitrary_focal_sets(rng, rule, classes, count):
    masses = [random_sets(Frame(range(classes)), rng, count, share) for share in (0.2, 0.5, 0.3)]
    assert_matches(combine(masses, rule), by_definition(masses, rule))


@pytest.mark.parametrize("rule", PCR)
def test_pcr_rules_where_sources_choose_the_same_sets(draw, rule):
    masses = [draw(), draw(), draw()]
    assert_matches(combine(masses, rule), by_definition(masses, rule))
    assert_same(combine(masses[:2], rule), combine(masses[:2], "pcr6_sequential"))


@pytest.mark.parametrize("rule", ["pcr5_plus", "pcr6_plus"])
def test_a_vacuous_source_changes_no_share(draw, rule):
    a, b, c = draw(2), draw(2), draw(2)
    assert_same(combine([a, Mass.vacuous(a.frame), b, c], rule), combine([a, b, c], rule))


def test_pcr5_takes_sixteen_sources(frame):
    masses = [Mass(frame, {"tank": 1})] * 15 + [Mass(frame, {"car": 1})]
    assert combine(masses, "pcr5").mass("car") == pytest.approx(1 / 2)
    assert combine(masses, "pcr6_plus").mass("car") == pytest.approx(1 / 16)
    with pytest.raises(TooLargeError, match="at most 16 sources"):
        combine([*masses, masses[0]], "pcr5")


@pytest.mark.parametrize("concentration", [0.02, 1, 50])
@pytest.mark.parametrize(("classes", "sources"), [(6, 5), (2, 9), (21, 3)])
def test_pcr6_of_many_singleton_masses(rng, classes, sources, concentration):
    values = rng.dirichlet(np.full(classes + 1, concentration), (sources, 2))
    masses = Mass.from_singletons(Frame(range(classes)), values)
    assert_matches(combine(masses, "pcr6")[1], by_definition(list(masses[:, 1]), "pcr6"))


def test_seventy_classes_under_the_other_rules(rng):
    frame = Frame(range(70))
    a, b = random_sets(frame, rng, 4), random_sets(frame, rng, 4)
    assert_matches(combine([a, a], "cautious"), by_definition([a], "dempster"))
    mean = combine([a, b], "average")
    assert_matches(combine([a, b], "murphy"), by_definition([mean, mean], "dempster"))
    assert_matches(Mass.stack([a, b]).accumulate()[1], by_definition([a, b], "dempster"))


def test_a_thousand_classes(rng):
    a, b = rng.dirichlet(np.ones(1001), (2, 3))
    frame = Frame(range(1000))
    masses = [Mass.from_singletons(frame, a), Mass.from_singletons(frame, b)]
    agreed = a * b
    agreed[:, :-1] += a[:, :-1] * b[:, -1:] + a[:, -1:] * b[:, :-1]
    total = agreed.sum(axis=1)
    np.testing.assert_allclose(combine(masses).to_singletons(), agreed / total[:, None])
    np.testing.assert_allclose(conflict(masses), 1 - total)
    for rule in ("yager", "cautious", "murphy", "deng", "pcr6"):
        np.testing.assert_allclose(combine(masses, rule).to_singletons().sum(axis=1), 1)


def test_dense_masses_beyond_enumeration(rng):
    frame = Frame(range(12))
    a, b = Mass.from_dense(frame, np.pad(rng.dirichlet(np.ones(4095), 2), ((0, 0), (1, 0))))
    part = range(9)
    assert (a | b).belief(part) == pytest.approx(a.belief(part) * b.belief(part))
    product = combine([a, b], "conjunctive")
    assert product.commonality([1, 5]) == pytest.approx(
        a.commonality([1, 5]) * b.commonality([1, 5])
    )


@pytest.mark.parametrize("rule", ["pcr6", "dubois_prade"])
def test_sequential_forms_are_pairwise_folds(draw, rule):
    masses = [draw() for _ in range(4)]
    folded = reduce(lambda a, b: combine([a, b], rule), masses)
    assert_same(combine(masses, f"{rule}_sequential"), folded)


def test_deng_weights_sources_by_their_support(draw):
    masses = [draw() for _ in range(4)]
    support = [sum(1 - jousselme_distance(a, b) for b in masses if b is not a) for a in masses]
    mean = np.average([a.to_dense() for a in masses], axis=0, weights=support)
    assert_same(combine(masses, "deng"), combine([Mass.from_dense(masses[0].frame, mean)] * 4))


def test_deng_without_any_support_is_murphy(frame):
    masses = [Mass(frame, {"tank": 1}), Mass(frame, {"car": 1})]
    np.testing.assert_allclose(combine(masses, "deng").probability(), [0.5, 0, 0.5])


@pytest.mark.parametrize("shape", [(), (500,)])
def test_too_large_does_not_depend_on_the_batch(shape):
    mass = Mass.from_singletons(Frame(range(6)), np.full((*shape, 7), 1 / 7))
    with pytest.raises(TooLargeError, match="pcr6_sequential") as caught:
        combine([mass] * 8, "pcr5")
    assert pickle.loads(pickle.dumps(caught.value)).alternative == "pcr6_sequential"


@pytest.mark.parametrize(
    ("rule", "classes", "dense", "sources", "alternative"),
    [
        ("pcr6", 8, True, 3, "pcr6_sequential"),
        ("pcr5", 6, False, 8, "pcr6_sequential"),
        ("pcr6_plus", 11, True, 3, "yager"),
        ("pcr6", 11, True, 3, "yager"),
        ("dubois_prade", 8, True, 3, "dubois_prade_sequential"),
        ("dubois_prade", 19, False, 14, "yager"),
        ("dubois_prade", 1000, False, 2, "yager"),
        ("disjunctive", 1000, False, 2, "average"),
    ],
)
def test_too_large_names_a_rule_that_works(rule, classes, dense, sources, alternative):
    frame = Frame(range(classes))
    if dense:
        mass = Mass.from_dense(frame, [0] + [1 / (2**classes - 1)] * (2**classes - 1))
    else:
        mass = Mass.from_weights(frame, np.ones(classes))
    with pytest.raises(TooLargeError) as caught:
        combine([mass] * sources, rule)
    assert caught.value.alternative == alternative
    np.testing.assert_allclose(combine([mass] * sources, alternative).probability(), 1 / classes)
