"""The oracle's running sums against the joint density of everything that has arrived."""

import numpy as np
import pytest
from scipy import stats

from fusion_sim.core.errors import InputError

SECOND = 1_000_000
MEANS = {"a": [0.0, 0.0], "b": [3.0, -1.0], "c": [-2.0, 4.0]}
COVARIANCES = {"a": [[1, 0], [0, 2]], "b": [[4, -1.5], [-1.5, 1]], "c": [[1, 0.5], [0.5, 1]]}
GAUSSIAN = {"mean": MEANS, "covariance": COVARIANCES}
MOVING = [{"name": name, "position": [0, 24], "velocity": [0, -2]} for name in "pq"]
ROUTE = {"from": [0, 9], "to": [0, 0], "speed": {"a": 1, "b": 2, "c": 3}}
UNRULY = {"detection": 0.8, "link": {"jitter": 6, "loss": 0.2, "duplicate": 0.3}}


def observe(world, runs=4):
    scene = world.observe(range(runs), "evaluation", oracle=True)
    reports = scene.observations.reports["eye"]
    return reports, reports.log_likelihoods


def arrivals(reports):
    """For each track and each arrival, the reports that are in by then."""
    for track, tick in set(zip(reports.track, reports.arrived, strict=True)):
        yield np.flatnonzero((reports.track == track) & (reports.arrived <= tick))


def joint(features, looks, means, factors, correlation, spreads=None):
    """The log-density of looks whose noise is `factors[i] @ e[i]`, with `e` an AR(1) process."""
    between = correlation ** np.abs(np.subtract.outer(looks, looks))
    covariance = np.einsum("ij,iak,jbk->iajb", between, factors, factors)
    if spreads is not None:  # the same traits enter every look
        covariance += np.einsum("ia,jb,ab->iajb", spreads, spreads, np.eye(features.shape[1]))
    normal = stats.multivariate_normal(np.ravel(means), covariance.reshape(features.size, -1))
    return normal.logpdf(features.ravel())


@pytest.mark.parametrize("correlation", [0, 0.8, -0.5])
def test_it_is_exact_with_bias_range_faults_losses_and_reordering(simulate, correlation):
    faults = [
        {"kind": "drift", "rate": [0.2, -0.1], "start": 2},
        {"kind": "spoof", "as": "c", "start": 5, "end": 7},
    ]
    eye = {"features": GAUSSIAN, "bias": [1, -1], "correlation": correlation, "faults": faults}
    eye |= {"range_noise": {"reference": 10}, **UNRULY}
    reports, gains = observe(simulate(eye, targets=MOVING, duration=14))
    assert (np.diff(reports.arrived)[np.diff(reports.track) == 0] < 0).sum() > 5
    for some in arrivals(reports):
        times = reports.measured[some] // SECOND
        offsets = np.outer(np.maximum(times - 2, 0), [0.2, -0.1]) + np.array([1, -1])
        scales = np.maximum(1, np.abs(24 - 2 * times) / 10)[:, None, None]
        for label, name in enumerate(MEANS):
            shown = ["c" if 5 <= time < 7 else name for time in times]
            means = np.array([MEANS[each] for each in shown]) + offsets
            factors = scales * np.linalg.cholesky([COVARIANCES[each] for each in shown])
            expected = joint(reports.features[some], times, means, factors, correlation)
            assert gains[some, label].sum() == pytest.approx(expected)


@pytest.mark.parametrize("correlation", [0, 0.8])
@pytest.mark.parametrize("noise", [{"covariance": COVARIANCES}, {"std": [1, 2]}])
def test_it_is_exact_when_the_targets_of_a_class_differ(simulate, correlation, noise):
    spread = {"a": [1, 0], "b": [0.5, 2], "c": [3, 1]}
    eye = {"features": {"mean": MEANS, "spread": spread, **noise}, "correlation": correlation}
    eye |= {"faults": [{"kind": "spoof", "as": "c", "start": 5, "end": 7}]}
    eye |= {"range_noise": {"reference": 10}, **UNRULY}
    reports, gains = observe(simulate(eye, targets=MOVING, duration=14), runs=2)
    covariances = noise.get("covariance", dict.fromkeys(MEANS, np.diag([1, 4])))
    for some in arrivals(reports):
        times = reports.measured[some] // SECOND
        scales = np.maximum(1, np.abs(24 - 2 * times) / 10)[:, None, None]
        for label, name in enumerate(MEANS):
            shown = ["c" if 5 <= time < 7 else name for time in times]
            means, spreads = [MEANS[each] for each in shown], [spread[each] for each in shown]
            factors = scales * np.linalg.cholesky([covariances[each] for each in shown])
            expected = joint(reports.features[some], times, means, factors, correlation, spreads)
            assert gains[some, label].sum() == pytest.approx(expected)


@pytest.mark.parametrize("correlation", [0, 0.6, 1])
def test_it_is_exact_when_declarations_repeat(simulate, correlation):
    eye = {"features": None, "confusion": 0.6, "correlation": correlation, **UNRULY}
    reports, gains = observe(simulate(eye, duration=14))
    for label, row in enumerate(np.full((3, 3), 0.2) + 0.4 * np.eye(3)):
        transition = correlation * np.eye(3) + (1 - correlation) * row
        for some in arrivals(reports):
            declared = reports.features[some, 0].astype(int)
            lags = np.diff(reports.measured[some] // SECOND)
            steps = zip(lags, declared, declared[1:], strict=False)
            chances = [np.linalg.matrix_power(transition, lag)[a, b] for lag, a, b in steps]
            assert np.exp(gains[some, label].sum()) == pytest.approx(
                row[declared[0]] * np.prod(chances)
            )


@pytest.mark.parametrize("correlation", [0, 0.7])
def test_a_repeated_measurement_counts_once_whichever_copy_arrives(simulate, correlation):
    faults = [{"kind": "stuck", "start": 4, "end": 8}, {"kind": "stuck", "start": 10, "value": 7}]
    eye = {"correlation": correlation, "faults": faults, "link": {"jitter": 5, "loss": 0.4}}
    reports, gains = observe(simulate(eye, duration=15), runs=10)
    for some in arrivals(reports):
        times = reports.measured[some] // SECOND
        looks, first = np.unique(np.where((times >= 4) & (times < 8), 3, times), return_index=True)
        looks, features = looks[looks < 10], reports.features[some[first[looks < 10]]]
        for label, mean in enumerate(MEANS.values()):
            count = len(looks)
            expected = count and joint(
                features, looks, [mean] * count, [np.eye(2)] * count, correlation
            )
            assert gains[some, label].sum() == pytest.approx(expected)


@pytest.mark.parametrize("spread", [{"std": [1, 2]}, {"covariance": [[1, 1], [1, 4]]}])
def test_a_jammed_mixture(simulate, spread):
    modes = {name: [{"mean": mean}] for name, mean in MEANS.items()}
    modes["b"].append({"mean": [5, 5], "weight": 3})
    eye = {"features": {"model": "mixture", "modes": modes, **spread}}
    reports, gains = observe(simulate({**eye, "faults": [{"kind": "noise", "std": 3}]}))
    covariance = np.array(spread.get("covariance", [[1, 0], [0, 4]])) + 9 * np.eye(2)

    def density(mean):
        return stats.multivariate_normal(mean, covariance).pdf(reports.features)

    expected = [density([0, 0]), density([3, -1]) / 4 + density([5, 5]) * 3 / 4, density([-2, 4])]
    assert gains == pytest.approx(np.log(expected).T)


def test_heavy_tails(simulate):
    reports, gains = observe(simulate({"features": {**GAUSSIAN, "model": "student", "dof": 3}}))
    for label, name in enumerate(MEANS):
        student = stats.multivariate_t(MEANS[name], COVARIANCES[name], df=3)
        assert gains[:, label] == pytest.approx(student.logpdf(reports.features))


def test_the_oracle_calibrates_with_the_faults_that_it_knows(simulate):
    world = simulate({"faults": [{"kind": "outage", "start": 4}]})
    scene = world.observe([0], "calibration", oracle=True)
    assert len(scene.observations.reports["eye"].log_likelihoods) == 3


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"targets": [{"name": "t", "changes": [{"time": 5}]}]}, "change class"),
        ({"eye": {"faults": [{"kind": "wrong_target"}]}, "targets": MOVING}, "wrong target"),
        ({"eye": {"faults": [{"kind": "spoof", "as": "a", "probability": 0.5}]}}, "at random"),
        ({"eye": {"faults": [{"kind": "noise", "std": 1}], "correlation": 0.5}}, "noise fault"),
        ({"eye": {"features": {**GAUSSIAN, "model": "student"}, "correlation": 0.5}}, "Gaussian"),
        ({"eye": {"features": {**GAUSSIAN, "model": "student", "spread": 1}}}, "spread"),
        ({"eye": {"faults": [{"kind": "outage", "classes": "a"}]}}, "only some classes"),
        ({"eye": {"faults": [{"kind": "spoof", "as": "random"}]}}, "drawn at random"),
        ({"eye": {"range": {"a": 1, "b": 2, "c": 3}}, "targets": MOVING}, "farther"),
        ({"eye": {"range": 5}, "targets": [{"name": "t", "route": ROUTE}]}, "speeds differ"),
    ],
)
def test_it_says_when_it_would_not_be_exact(simulate, keys, reason):
    world = simulate(**keys)
    assert reason in world.oracle_obstacle
    with pytest.raises(InputError, match=reason):
        observe(world)
