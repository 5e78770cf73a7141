from copy import deepcopy
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from fusion_sim import InputError, calibrate
from fusion_sim.live import centre as live_centre
from fusion_sim.live.times import tick_of, ticks_of

NOON = 1_709_640_000  # 2024-03-05T12:00:00Z


@pytest.fixture(scope="module")
def trained(small):
    scenario = small(fusion={"forgetting": {"half_life": 20}})
    for sensor in scenario["sensors"]:
        means = {name: [mean[0], 0] for name, mean in sensor["features"]["mean"].items()}
        sensor["features"] = {"names": ["echo", "hum"], "mean": means}
    return calibrate(scenario, jobs=1)


@pytest.fixture
def fresh(trained):
    return lambda: deepcopy(trained)


def assert_same(one, other):
    assert (one.time, one.hypotheses, one.unknown) == (other.time, other.hypotheses, other.unknown)
    assert one.mass.to_dense() == pytest.approx(other.mass.to_dense(), abs=1e-9)


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows,
        lambda rows: pd.DataFrame({"note": "x", " HUM": rows[:, 1], "echo": rows[:, 0]}),
        lambda rows: {"hum": rows[:, 1], "echo": rows[:, 0]},
        lambda rows: [{"hum": hum, "echo": echo} for echo, hum in rows],
    ],
)
def test_a_batch_is_its_looks_one_by_one(fresh, form):
    rng, batched, single = np.random.default_rng(0), fresh(), fresh()
    targets, times = rng.choice(["p", "q"], 30), rng.integers(1, 9, 30)
    rows = rng.normal(1, 1, (30, 2))
    expected = [single.observe("radar", *look) for look in zip(targets, times, rows, strict=True)]
    assert batched.observe_many("radar", targets, times, form(rows)).tolist() == expected
    assert sum(expected) == len(set(zip(targets, times, strict=True))) < 30
    for target in "pq":
        assert_same(batched.estimate(target), single.estimate(target))


def test_long_batches_wait_for_the_other_sensors_and_do_not_pile_up(fresh, monkeypatch):
    monkeypatch.setattr(live_centre, "MOST_WAITING", 16)
    batched, single = fresh(), fresh()
    times, rows = np.arange(1, 201) / 25, np.random.default_rng(0).normal(0.7, 1, (200, 2))
    for part in np.split(np.arange(200), 5):
        for sensor in ("radar", "sonar"):
            batched.observe_many(sensor, ["p"] * 40, times[part], rows[part])
    assert len(batched._tracks["p"].inbox.waiting) <= 80 + 50  # a batch, and the open period
    monkeypatch.undo()
    for time, row in zip(times, rows, strict=True):
        single.observe("radar", "p", time, row), single.observe("sonar", "p", time, row)
    assert_same(batched.estimate("p"), single.estimate("p"))


def test_a_batch_with_a_fault_is_refused_whole(fresh):
    live, rows = fresh(), np.zeros((2, 2))
    for arguments, cause in [
        ((["p"], [1, 2], rows), "1 targets, 2 times and 2 rows"),
        (("pq", [1, 2], rows), "one for each look"),
        ((["p", "p"], [1, np.nan], rows), "finite"),
        ((["p", "p"], [1, 2], [[0, 0], [0, np.nan]]), "sensor 'radar'"),
        ((["p", "p"], [1, 2], {"echo": [0, 0]}), "lack 'hum'"),
    ]:
        with pytest.raises(InputError, match=cause):
            live.observe_many("radar", *arguments)
    assert live.observe_many("radar", [], [], []).shape == (0,)
    assert live.observe("radar", "p", 1, [0, 0])


def test_times_in_every_form():
    for time in [
        NOON + 0.25,
        timedelta(seconds=NOON + 0.25),
        np.timedelta64(NOON * 1000 + 250, "ms"),
        "2024-03-05T13:00:00.25+01:00",
        datetime(2024, 3, 5, 12, 0, 0, 250_000),
        np.datetime64("2024-03-05T12:00:00.250"),
        pd.Timestamp("2024-03-05 20:00:00.25", tz="Asia/Shanghai"),
    ]:
        assert [tick_of(time)] == ticks_of([time]) == [NOON * 10**6 + 250_000]
    for wrong in ["05/03/2024", None, pd.NaT, np.datetime64("NaT", "s"), np.inf]:
        with pytest.raises(InputError, match="seconds or a timestamp"):
            ticks_of([wrong])


def test_timestamps_age_reports_as_seconds_do(fresh):
    stamped, counted = fresh(), fresh()
    for live, time in [(stamped, datetime(2024, 3, 5, 12, tzinfo=UTC)), (counted, NOON)]:
        live.observe("radar", "p", time, [0, 0])
    assert_same(stamped.estimate("p", "2024-03-05T12:00:20Z"), counted.estimate("p", NOON + 20))


def test_an_estimate_that_is_not_final_lets_the_set_hear_the_other_sensor(fresh):
    peeking, patient = fresh(), fresh()
    for time in range(1, 9):
        for sensor, echo in [("radar", 1.5), ("sonar", 2)]:
            for live in (peeking, patient):
                live.observe(sensor, "p", time, [echo + time / 100, 0])
            last = peeking.estimate("p", final=False)
        assert_same(last, patient.estimate("p"))
    assert last.hypotheses == ("kite",)
