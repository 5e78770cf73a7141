import pickle
from copy import copy
from dataclasses import FrozenInstanceError, asdict

import numpy as np
import pytest

from fusion_sim import Frame, LiveCentre, Mass, combine
from fusion_sim.fusion import Centre, Estimate, Fading, Reliability
from fusion_sim.fusion.thresholds import Coverage
from fusion_sim.live import inbox

FRAME = Frame(["tank", "truck", "car"])


def test_any_masses_fuse_as_by_dempsters_rule():
    dense = np.random.default_rng(1).dirichlet(np.ones(7), 5)
    masses = list(Mass.from_dense(FRAME, np.pad(dense, [(0, 0), (1, 0)])))
    centre = LiveCentre.plain(FRAME, ["radar", "camera"])
    for time, mass in enumerate(masses):
        centre.push(["radar", "camera"][time % 2], "t", time, mass)
    assert centre.estimate("t").mass.to_dense() == pytest.approx(combine(masses).to_dense())


def test_contradicting_certainties_give_total_conflict_and_no_error():
    centre = LiveCentre.plain(FRAME, ["radar", "camera"])
    centre.push("radar", "t", 1, Mass(FRAME, {"tank": 1}))
    centre.push("camera", "t", 1, Mass(FRAME, {"car": 1}))
    assert centre.estimate("t").conflict == pytest.approx(1)
    assert centre.estimate("t").mass.probability() == pytest.approx([0.5, 0, 0.5], abs=1e-6)


@pytest.mark.parametrize("forgetting", [{}, {"half_life": 5}, {"window": 5}])
def test_what_is_held_does_not_grow(monkeypatch, forgetting):
    monkeypatch.setattr(inbox, "REMEMBERED_TIMES", 20)
    centre = LiveCentre.plain(FRAME, ["radar"], **forgetting)
    report, sizes = Mass(FRAME, {"tank": 0.1, FRAME.all: 0.9}), []
    for time in range(1, 301):
        assert centre.push("radar", "t", time, report)
        centre.estimate("t")
        sizes.append(len(pickle.dumps(centre)))
    assert sizes[299] <= sizes[49] * 1.05
    with pytest.warns(match="so far behind"):
        assert not centre.push("radar", "t", 3, report)


def test_wrong_reports_are_refused_and_change_nothing():
    centre = LiveCentre.plain(FRAME, ["radar"])
    report = Mass(FRAME, {"tank": 0.5, FRAME.all: 0.5})
    for arguments, cause in [
        (("sonar", "t", 1, report), "unknown sensor 'sonar'"),
        (("radar", "t", np.nan, report), "finite"),
        (("radar", "t", 1, Mass.vacuous(Frame(["x", "y"]))), "one mass on"),
    ]:
        with pytest.raises(ValueError, match=cause):
            centre.push(*arguments)
    assert centre.push("radar", "t", 0.8, Mass.vacuous(FRAME)) and centre.push(
        "radar", "t", 1, report
    )
    centre.estimate("t")
    with pytest.raises(ValueError, match="already fused"):
        centre.estimate("t", 0.5)
    assert centre.estimate("t").mass.belief("tank") == pytest.approx(0.5)


def for_(label, share=0.2):
    return Mass(FRAME, {label: share, FRAME.all: 1 - share})


def calibrated(**settings):
    """A centre that drops a class at half the leader's plausibility, every second."""
    margins = np.full((1, 3), np.log(2))
    return LiveCentre(Centre(FRAME, {"radar": Reliability()}, margins=margins, **settings), None, 1)


def test_reading_between_periods_changes_no_set():
    read, unread = calibrated(), calibrated()
    for time, label in [(0.25, "tank"), (0.5, "truck"), (0.75, "car"), (1, "car")]:
        for centre in (read, unread):
            centre.push("radar", "t", time, for_(label, 0.6))
        assert len(read.estimate("t").hypotheses) == (3 if time < 1 else 1)
    assert read.estimate("t").hypotheses == unread.estimate("t").hypotheses == ("car",)


def covering(sensors=1, *, pace=1.0, age=20):
    """A calibration whose margins are 3 wherever it has not been."""
    return Coverage(np.full((sensors, 3), 3.0), np.full(sensors, pace), age, age * 10**6, 3.0)


def test_a_class_is_out_until_it_leads():
    centre, sets = calibrated(), []
    for time, label in enumerate(["tank", "tank", "car", "car", "car", "car"], start=1):
        centre.push("radar", "t", time, for_(label, 0.4))
        sets.append(centre.estimate("t").hypotheses)
    assert sets == [FRAME.classes, ("tank",), ("tank",), *[("tank", "car")] * 2, ("car",)]


def test_on_a_longer_track_than_calibration_saw_classes_go_at_the_wider_margin():
    centre, sizes = calibrated(coverage=covering(age=2)), []
    for time in range(1, 16):
        centre.push("radar", "t", time, for_("tank", 0.2))
        sizes.append(len(centre.estimate("t").hypotheses))
    assert sizes == [3] * 13 + [1] * 2  # 14 · −ln 0.8 is the first past 3


@pytest.mark.parametrize("forgetting", [{"window": 30}, {"half_life": 30}])
@pytest.mark.parametrize("place", [0, 3])
def test_a_report_stamped_an_hour_ahead_voids_no_other(forgetting, place):
    centre, clean = (LiveCentre.plain(FRAME, ["radar"], **forgetting) for _ in "ab")
    for time in range(13):
        if time == place:
            centre.push("radar", "t", 3600 + time, for_("car"))
            assert centre.estimate("t").time == 3600 + time  # nothing speaks against it yet
        for each in (centre, clean):
            assert each.push("radar", "t", time, for_("tank"))
    with pytest.warns(match="far ahead"):
        estimate = centre.estimate("t")
    assert estimate.time == 12
    assert estimate.mass.to_dense() == pytest.approx(clean.estimate("t").mass.to_dense())
    assert centre.estimate("t", 3600 + place).mass.belief("car") == pytest.approx(0.2)


def test_reports_an_hour_apart_are_each_the_latest():
    centre = LiveCentre.plain(FRAME, ["radar"], window=30)
    for hour, label in enumerate(["tank", "car", "truck"]):
        centre.push("radar", "t", 3600 * hour, for_(label))
        assert centre.estimate("t").mass.belief(label) == pytest.approx(0.2)


@pytest.mark.parametrize("order", ["newest first", "shuffled"])
def test_a_backlog_counts_in_full_and_only_once(order):
    times = (
        np.arange(5000)[::-1]
        if order == "newest first"
        else np.random.default_rng(0).permutation(5000)
    )
    centre, report = LiveCentre.plain(FRAME, ["radar"]), for_("tank", 1e-4)
    assert all(centre.push("radar", "t", time, report) for time in times)
    assert not any(centre.push("radar", "t", time, report) for time in times[::50])
    assert centre.estimate("t").mass.ignorance() == pytest.approx((1 - 1e-4) ** 5000)


def test_a_look_into_the_future_leaves_the_present_as_it_was():
    centre = LiveCentre(Centre(FRAME, {"radar": Reliability()}, forgetting=Fading(window=10)))
    for time in (1, 2):
        centre.push("radar", "t", time, for_("tank"))
    assert centre.estimate("t", 11.5).mass.belief("tank") == pytest.approx(0.2)
    centre.push("radar", "t", 3, for_("tank"))
    assert centre.estimate("t").mass.belief("tank") == pytest.approx(1 - 0.8**3)


@pytest.mark.parametrize(("period", "skew"), [(1, 0), (None, 0), (None, 0.001)])
def test_a_read_between_the_sensors_first_looks_rules_nothing_out(period, skew):
    worth = dict.fromkeys(["poor", "sharp"], Reliability())
    centre = LiveCentre(
        Centre(FRAME, worth, margins=np.zeros((1, 3)), coverage=covering(2)), None, period
    )
    centre.push("poor", "t", 1, for_("car"))
    assert centre.estimate("t").hypotheses == centre.estimate("t", 1).hypotheses == FRAME.classes
    centre.push("sharp", "t", 1 + skew, for_("tank", 0.99))
    assert centre.estimate("t").hypotheses == ("tank",)
    for time in (1, 2):  # a sensor that never reports is not waited for
        centre.push("poor", "alone", time, for_("car", 0.8))
    assert centre.estimate("alone").hypotheses == ("car",)


def test_a_first_decision_has_a_whole_periods_looks_whenever_the_track_began():
    centre = Centre(
        FRAME, {"radar": Reliability()}, margins=np.zeros((1, 3)), coverage=covering(pace=10)
    )
    live = LiveCentre(centre, None, 10)
    for time in range(1007, 1021):
        live.push("radar", "t", time, for_("car" if time <= 1010 else "tank"))
        assert live.estimate("t").hypotheses == (FRAME.classes if time < 1020 else ("tank",))


@pytest.mark.parametrize(
    "times",
    [
        [0, *range(3600, 3612)],
        [3600, 3601, 0, *range(3602, 3612)],
        [1, 2, 3600, 3601, *range(3, 14)],
        [1, 2, 19, *range(3, 14)],
        [*range(14, 0, -1)],
    ],
    ids=["one early", "one early, third", "two ahead", "a little ahead", "newest first"],
)
def test_wrong_stamps_and_backlogs_do_not_stop_the_set_shrinking(times):
    live = calibrated(coverage=covering(pace=0))
    for time in times:
        live.push("radar", "t", time, for_("tank", 0.08))  # nine of these rule the others out
        estimate = live.estimate("t")
    assert estimate.hypotheses == ("tank",)


def test_an_estimate_that_is_read_later_is_that_of_its_own_time():
    centre = LiveCentre.plain(FRAME, ["radar", "camera"])
    tank, car = (Mass(FRAME, {name: 0.5, FRAME.all: 0.5}) for name in ("tank", "car"))
    centre.push("radar", "t", 1, tank)
    estimate = centre.estimate("t")
    for time in (1, 2):
        centre.push("camera", "t", time, car)
        assert centre.estimate("t").conflict > 0
    centre.drop("t")
    assert estimate.mass.belief("tank") == pytest.approx(0.5) and estimate.conflict == 0


def test_an_estimate_is_a_plain_record():
    centre = LiveCentre.plain(FRAME, ["radar"])
    centre.push("radar", "t", 1, Mass(FRAME, {"tank": 0.5, FRAME.all: 0.5}))
    estimate = centre.estimate("t")
    plain = Estimate(1.0, estimate.mass, ("tank", "truck", "car"), 0.0, False, {"radar": 1.0}, {})
    assert estimate == plain and vars(copy(estimate)) == vars(plain)
    assert repr(centre.estimate("t")) == repr(plain)
    assert repr(pickle.loads(pickle.dumps(centre.estimate("t")))) == repr(plain)
    assert repr(asdict(centre.estimate("t"))) == repr(asdict(plain))
    assert not hasattr(estimate, "masses")
    with pytest.raises(FrozenInstanceError):
        estimate.conflict = 1.0
