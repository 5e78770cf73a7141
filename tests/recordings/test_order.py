"""Rows in any order are sorted, but a clock that breaks is never sorted into another story."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

ROWS = 40
STEP = np.arange(ROWS)


def recording(times):
    """Four takes. The first has these times, and the others are in order."""
    take = np.repeat(range(4), ROWS)
    plain = sorted(times) if isinstance(times[0], str) else STEP
    frame = pd.DataFrame({"take": take, "t": [*times, *[*plain] * 3], "label": take % 2})
    return frame.assign(x=np.random.default_rng(0).normal(size=len(take)))


@pytest.mark.parametrize(
    ("times", "line", "words"),
    [
        (STEP % 20 + 0.3 * (STEP >= 20), 22, "steps back by 18.7 s"),
        ((STEP + 236) % 256, 22, "wrapped or restarted"),
        (np.where(STEP == 9, 90, STEP), 11, "far from the others"),
        (np.where(STEP == 9, 0, STEP + 50), 11, "far from the others"),
        (np.where(STEP == 9, 30.5, STEP), 12, "steps back by 20.5 s"),
        ((STEP + 218) % 256, 40, "far from the others"),
        ((STEP + 217) % 256, 41, "far from the others"),
        (np.where(np.isin(STEP, [9, 30]), 0, STEP + 50), 11, "far from the others"),
        (np.where(np.isin(STEP, [9, 10]), STEP, STEP + 50), 11, "far from the others"),
        (np.where(STEP == 30, 12, STEP), 32, "steps back by 17 s"),
    ],
    ids=[
        *("restart", "wrap", "stray ahead", "stray behind", "stray within"),
        *("wrap in the last two", "wrap in the last", "two strays", "two together", "taken time"),
    ],
)
def test_a_break_is_refused_with_its_row(scenario_of, problems, times, line, words):
    (problem,) = problems(scenario_of(recording(times)))
    assert problem.line == line and words in problem.message


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "way", ["shuffled", "reversed", "jumbled", "one late", "late last", "by label"]
)
def test_disorder_is_sorted(scenario_of, table_of, way, seed):
    rng, frame = np.random.default_rng(seed), recording(STEP)
    frame["label"] = frame["t"] // 10 % 2
    keys = {
        "shuffled": rng.random(len(frame)),
        "reversed": -frame.index,
        "jumbled": frame.index + rng.normal(0, 2, len(frame)),
        "one late": np.where(frame.index == 5 + seed, 30, frame.index),
        "late last": np.where(frame.index == 5 + seed, ROWS, frame.index),
        "by label": frame["label"],
    }
    table = table_of(scenario_of(frame.iloc[np.argsort(np.array(keys[way]), kind="stable")]))
    order = np.lexsort((table.times, table.episodes))
    assert table.features["s"][order, 0] == pytest.approx(frame["x"])


def night(day, zone="Europe/London", every="5min"):
    """Four takes of one night, in the time of the wall clock."""
    times = pd.date_range(f"{day} 00:00", periods=ROWS, freq=every, tz=zone).tz_localize(None)
    return recording(STEP).assign(t=np.tile(times.astype(str), 4))


@pytest.mark.parametrize("day", ["2023-03-26", "2023-10-29"])
@pytest.mark.parametrize("minutes", [5, 60])
def test_daylight_saving(scenario_of, table_of, day, minutes):
    table = table_of(scenario_of(night(day, every=f"{minutes}min"), time_zone="Europe/London"))
    assert_array_equal(table.times, np.tile(60 * minutes * STEP, 4))


def test_half_hours_that_repeat_are_not_interleaved(scenario_of, problems):
    (problem,) = problems(scenario_of(night("2023-10-29", every="30min")))
    assert problem.line == 6 and "set data.time_zone" in problem.message


def test_reversed_rows_may_have_a_pause_at_either_end(scenario_of, table_of):
    times = STEP + 40 * (STEP > 0) + 40 * (STEP > 37)
    table = table_of(scenario_of(recording(times)[::-1]))
    assert_array_equal(np.sort(table.times[table.episodes == 0]), times)


def test_daylight_saving_that_cannot_be_read(scenario_of, problems):
    (problem,) = problems(scenario_of(night("2023-10-29")))
    assert problem.line == 26 and "set data.time_zone" in problem.message
    skipped = problems(scenario_of(night("2023-03-26", "UTC"), time_zone="Europe/London"))
    assert skipped[0].line == 14 and "skip" in skipped[0].message
    backwards = problems(scenario_of(night("2023-10-29")[::-1], time_zone="Europe/London"))
    assert "occurs twice" in backwards[0].message
    assert (
        "unknown time zone"
        in problems(scenario_of(night("2023-10-29"), time_zone="Mars"))[0].message
    )


def test_midnight_in_one_column_or_two(scenario_of, table_of, problems, write):
    times = pd.Series(np.tile(pd.date_range("2024-05-01 23:59:50", periods=ROWS, freq="s"), 4))
    frame = recording(STEP).assign(t=times.dt.strftime("%H:%M:%S"), d=times.dt.strftime("%m/%d/%Y"))
    for keys in ({}, {"time": ["d", "t"], "time_format": "%m/%d/%Y %H:%M:%S"}):
        assert_array_equal(table_of(scenario_of(frame, **keys)).times, np.tile(STEP, 4))
    # Intervals in times of day do not say which day they are on.
    labels = write("start,end,label\n00:00:00,00:00:09,a\n00:00:09,00:00:20,b\n", "labels.csv")
    assert "give the dates too" in problems(scenario_of(frame, labels=labels))[0].message
