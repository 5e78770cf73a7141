"""The batched centre against the same fusion done one mass at a time."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest

from fusion_sim.belief import Frame, Mass, combine, conflict
from fusion_sim.fusion import TOTAL_CONFLICT, Fading, Reliability

FRAME = Frame(["a", "b", "c", "d"])
TIMES = np.tile(np.arange(1, 16) * 10**6, (2, 1))
FORGETTING = [
    Fading(),
    Fading(half_life=3),
    Fading(window=4),
    Fading(half_life=2, window=5),
]


def simple_masses(frame, sets, weights):
    return combine(
        Mass(frame, {members: -np.expm1(-w), frame.all: np.exp(-w)})
        for members, w in zip(sets, weights, strict=True)
    )


def known_reports(evidence, sensor, track, now, forgetting):
    each = evidence[sensor]
    for row in np.flatnonzero((each.track == track) & (each.arrived <= now)):
        age = (now - each.measured[row]) / 1e6
        if age < (forgetting.window or np.inf):
            left = 0.5 ** (age / (forgetting.half_life or np.inf))
            yield simple_masses(FRAME, each.sets, left * each.weights[row])


def by_sensor(evidence, track, step, forgetting, rule="dempster"):
    now, nothing = TIMES[track, step], Mass.vacuous(FRAME)
    return [
        combine([nothing, *known_reports(evidence, sensor, track, now, forgetting)], rule)
        for sensor in evidence
    ]


@pytest.mark.parametrize("forgetting", FORGETTING)
@pytest.mark.parametrize("rule", ["dempster", "cautious"])
def test_an_estimate_combines_just_the_reports_that_have_arrived(
    evidence, make_centre, estimate, rule, forgetting
):
    estimates = estimate(make_centre(rule, Reliability(discount=0.9), forgetting), evidence)
    for track, step in [(0, 0), (0, 4), (1, 7), (1, 14)]:
        sensors = by_sensor(evidence, track, step, forgetting, rule)
        expected = combine([each.discount(0.9) for each in sensors], rule)
        assert estimates.mass[track, step].to_dense() == pytest.approx(expected.to_dense())
        assert estimates.conflict[track, step] == pytest.approx(conflict(sensors), abs=1e-12)
        score, plausibility = estimates.score[track, step], expected.plausibility()
        assert score - score[0] == pytest.approx(np.log(plausibility / plausibility[0]))


@pytest.mark.parametrize("rule", ["yager", "pcr6", "murphy"])
def test_other_rules_combine_the_accumulated_sensors(evidence, make_centre, estimate, rule):
    expected = combine(by_sensor(evidence, 1, 9, Fading()), rule)
    fused = estimate(make_centre(rule), evidence).mass[1, 9]
    assert fused.to_dense() == pytest.approx(expected.to_dense())


def test_bayes_multiplies_probabilities_and_vote_counts_leaders(evidence, make_centre, estimate):
    reports = [
        mass.probability("plausibility")
        for sensor in evidence
        for mass in known_reports(evidence, sensor, 0, TIMES[0, 9], Fading())
    ]
    product = np.prod(reports, axis=0)
    bayes = estimate(make_centre("bayes"), evidence).mass[0, 9]
    assert bayes.belief() == pytest.approx(product / product.sum())
    votes = np.sum([np.isclose(each, each.max()) for each in reports], axis=0)
    vote = estimate(make_centre("vote"), evidence).probability[0, 9]
    assert vote == pytest.approx(votes / votes.sum())


@pytest.mark.parametrize(
    ("forgetting", "parts"),
    [(each, {}) for each in FORGETTING]
    + [(Fading(half_life=3), {"order": "sensors_first", "over_time": "pcr6"})],
)
def test_once_all_have_arrived_lateness_leaves_no_trace(
    evidence, make_centre, estimate, forgetting, parts
):
    punctual = {s: replace(each, arrived=each.measured) for s, each in evidence.items()}
    centre = make_centre(worth=Reliability(0.8, 0.5, 0.1), forgetting=forgetting, **parts)
    late = estimate(centre, evidence).mass.to_dense()
    in_order = estimate(centre, punctual).mass.to_dense()
    assert late[:, -2:] == pytest.approx(in_order[:, -2:])
    assert late[:, 5] != pytest.approx(in_order[:, 5])


def test_sensors_first_folds_the_periods_in_which_something_was_heard(
    evidence, make_centre, estimate
):
    parts = {"order": "sensors_first", "over_sensors": "yager", "over_time": "average"}
    fused = estimate(make_centre(worth=Reliability(discount=0.8), **parts), evidence).mass[1, 8]
    periods = []
    for end in TIMES[1, :9]:
        heard = [
            each.weights[
                (each.track == 1)
                & (each.arrived <= TIMES[1, 8])
                & (end - 1e6 < each.measured)
                & (each.measured <= end)
            ]
            for each in evidence.values()
        ]
        if any(map(len, heard)):
            masses = [
                simple_masses(FRAME, each.sets, weights.sum(axis=0)).discount(0.8)
                for each, weights in zip(evidence.values(), heard, strict=True)
            ]
            periods.append(combine(masses, "yager"))
    expected = reduce(lambda a, b: combine([a, b], "average"), periods)
    assert fused.to_dense() == pytest.approx(expected.to_dense())


def test_without_discounting_the_order_of_dempsters_rule_is_immaterial(
    evidence, make_centre, estimate
):
    orders = [make_centre(order=order) for order in ("time_first", "sensors_first")]
    first, second = (estimate(centre, evidence).mass.to_dense() for centre in orders)
    assert first == pytest.approx(second)


def with_a_liar(evidence):
    """Radar insists on d; infrared sees a, and the group sensor {a, b}."""
    says = {"radar": [0, 0, 0, 50.0], "infrared": [5.0, 0, 0, 0], "esm": [5.0, 0]}
    return {
        name: replace(each, weights=np.tile(says[name], (18, 1))) for name, each in evidence.items()
    }


def test_total_conflict_is_shown_and_survived(evidence, make_centre, estimate):
    estimates = estimate(make_centre(), with_a_liar(evidence))
    assert estimates.conflict[0, -1] >= TOTAL_CONFLICT
    assert estimates.probability[0, -1] == pytest.approx([0, 0, 0, 1])


@pytest.mark.parametrize(
    "parts", [{"worth": Reliability(discount=0.98)}, {"reliability": "conflict"}]
)
def test_a_doubted_liar_is_outvoted_and_named(evidence, make_centre, estimate, parts):
    estimates = estimate(make_centre(**parts), with_a_liar(evidence))
    assert estimates.probability[0, -1].argmax() == 0
    trust = dict(zip(estimates.sensors, estimates.trust[0, -1], strict=True))
    assert trust["radar"] < 0.1 and min(trust["infrared"], trust["esm"]) > 0.9


def test_the_resilient_set_keeps_what_the_honest_sensors_keep(evidence, make_centre, follow):
    misled = make_centre(learned={"margins": np.full((1, 4), 3.0)})
    margins = {"margins": np.full((3, 4), 3.0)}
    resilient = make_centre("resilient", forgetting=Fading(window=99), learned=margins)
    assert follow(misled, with_a_liar(evidence))[0].in_set[0, -1].tolist() == [0, 0, 0, 1]
    assert follow(resilient, with_a_liar(evidence))[0].in_set[0, -1].tolist() == [1, 0, 0, 1]


def test_an_uncalibrated_centre_rules_nothing_out(evidence, make_centre, follow):
    assert follow(make_centre(), with_a_liar(evidence))[0].in_set.all()
