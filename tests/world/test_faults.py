"""Each fault, against the same run without it."""

import numpy as np
import pytest
from scipy import stats

SECOND = 1_000_000
WINDOW = {"start": 4, "end": 7}  # the looks at 4, 5 and 6 s
STRUCK = np.isin(np.arange(1, 11), [4, 5, 6])


@pytest.fixture
def reports(simulate):
    def reports(*faults, runs=1, targets=({"name": "t", "class": "a"},), **eye):
        world = simulate({"faults": list(faults), **eye}, targets=list(targets))
        return world.observe(range(runs), "evaluation").observations.reports["eye"]

    return reports


def test_an_outage_removes_the_looks_in_its_window(reports):
    faulty = reports({"kind": "outage", **WINDOW})
    assert (faulty.measured / SECOND).tolist() == [1, 2, 3, 7, 8, 9, 10]
    assert (faulty.features == reports().features[~STRUCK]).all()


def test_drift_grows_from_its_start(reports):
    offset = reports({"kind": "drift", "rate": [1, -2], **WINDOW}).features - reports().features
    assert offset == pytest.approx(np.outer([0, 0, 0, 0, 1, 2, 0, 0, 0, 0], [1, -2]))


def test_jamming_adds_independent_noise(reports):
    sound = reports(runs=1000).features.reshape(1000, 10, 2)
    jammed = reports({"kind": "noise", "std": [3, 0.5], **WINDOW}, runs=1000).features
    jammed = jammed.reshape(sound.shape)
    assert (jammed[:, ~STRUCK] == sound[:, ~STRUCK]).all()
    assert jammed[:, STRUCK].var(axis=(0, 1)) == pytest.approx([10, 1.25], rel=0.08)


def test_a_stuck_sensor_repeats_a_value_or_its_last_sound_look(reports):
    sound = reports().features
    held = reports({"kind": "stuck", **WINDOW}).features
    assert (held == sound[[0, 1, 2, 2, 2, 2, 6, 7, 8, 9]]).all()
    assert (reports({"kind": "stuck"}).features == sound[0]).all()
    fixed = reports({"kind": "stuck", "value": [8, 9], **WINDOW}).features
    assert (fixed == np.where(STRUCK[:, None], [8, 9], sound)).all()


def test_a_sensor_cannot_stick_at_a_look_that_it_missed(reports):
    faulty = reports({"kind": "stuck", "start": 6}, {"kind": "outage", "start": 3, "end": 6})
    assert (faulty.features[2:] == reports().features[1]).all()


def test_a_spoof_shows_another_class(reports):
    offset = reports({"kind": "spoof", "as": "c", **WINDOW}).features - reports().features
    assert offset == pytest.approx(np.outer(STRUCK, [-2, 4]))


def test_reports_go_to_the_wrong_target_among_those_present(reports):
    targets = [{"name": "p"}, {"name": "q", "leaves": 4}, {"name": "r"}]
    sound = reports(targets=targets)
    faulty = reports({"kind": "wrong_target", **WINDOW}, targets=targets)
    for second, donors in {3: [0, 1, 2], 4: [1, 2, 0], 5: [1, 0], 7: [0, 1]}.items():
        then = sound.measured == second * SECOND
        assert (faulty.features[then] == sound.features[then][donors]).all()


def test_faults_strike_independently_with_their_probability(reports):
    count = len(reports(*[{"kind": "outage", "probability": 0.4}] * 2, runs=500).track)
    assert stats.binomtest(count, 5000, 0.6**2).pvalue > 0.001


def test_reports_go_to_the_wrong_target_only_among_those_in_sight(reports):
    places = {"p": 1, "q": 99, "r": 2}
    targets = [{"name": name, "position": [0, north]} for name, north in places.items()]
    sound = reports(targets=targets, range=10)
    faulty = reports({"kind": "wrong_target"}, targets=targets, range=10)
    assert faulty.track.tolist() == [0] * 10 + [2] * 10
    assert (faulty.features == np.roll(sound.features, 10, axis=0)).all()


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "outage"},
        {"kind": "drift", "rate": 1},
        {"kind": "noise", "std": 1},
        {"kind": "stuck"},
        {"kind": "spoof", "as": "random"},
        {"kind": "wrong_target"},
    ],
)
def test_a_fault_spares_the_classes_that_it_does_not_name(simulate, fault):
    targets = [{"name": name, "class": name} for name in "abc"]

    def by_target(*faults):
        world = simulate({"faults": list(faults)}, targets=targets, categories={"foe": ["a", "c"]})
        reports = world.observe([0], "evaluation").observations.reports["eye"]
        return [reports.features[reports.track == track].tolist() for track in range(3)]

    sound, faulty = by_target(), by_target(fault | {"classes": "foe"})
    assert [one == other for one, other in zip(sound, faulty, strict=True)] == [False, True, False]


@pytest.mark.parametrize(("true", "others"), [("a", [1, 2]), ("b", [0, 2]), ("odd", [0, 1, 2])])
def test_a_random_spoof_shows_each_target_one_other_class(load, true, others):
    eye = {"name": "eye", "confusion": 1, "faults": [{"kind": "spoof", "as": "random"}]}
    keys = {"classes": list("abc"), "unknown_classes": ["odd"], "duration": 4}
    world = load(sensors=[eye], targets=[{"name": "t", "class": true}], **keys)
    reports = world.observe(range(600), "evaluation").observations.reports["eye"]
    shown = reports.features.reshape(600, 4)
    assert (shown == shown[:, :1]).all()
    values, counts = np.unique(shown[:, 0], return_counts=True)
    assert values.tolist() == others and stats.chisquare(counts).pvalue > 0.001
