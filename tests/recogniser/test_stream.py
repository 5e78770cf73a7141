"""Streams as loggers write them: the answers of the file, or the line named, and never frozen."""

import io
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fusion_sim import InputError, calibrate, load_recogniser
from fusion_sim.cli.stream import follow
from fusion_sim.live.stream import StreamFollower
from fusion_sim.recordings.times import from_texts, one_time
from fusion_sim.scenes.scene import UNLABELLED

START = pd.Timestamp("2023-10-29 00:59:56", tz="UTC")  # 4 s before London's clocks go back
LOCAL = "Europe/London"
CLOCKS = {  # the keys of `data`, and the columns for some seconds
    "ms": ({"time": "t", "time_unit": "ms"}, lambda s: {"t": np.rint(1000 * s + 1.7e12)}),
    "midnight": ({"time": "t"}, lambda s: {"t": stamps(s - 3600).strftime("%H:%M:%S.%f")}),
    "zone": (
        {"time": ["d", "t"], "time_format": "%d/%m/%Y %H:%M:%S.%f", "time_zone": LOCAL},
        lambda s: {
            "d": stamps(s).tz_convert(LOCAL).strftime("%d/%m/%Y"),
            "t": stamps(s).tz_convert(LOCAL).strftime("%H:%M:%S.%f"),
        },
    ),
    "rate": ({"rate": 10}, lambda s: {}),
}


def stamps(seconds):
    return START + pd.to_timedelta(np.rint(1000 * seconds), "ms")


def take(seconds, on, rng, clock="ms"):
    """A fast sensor whose spread tells the class, and a slow one whose level does."""
    slow = np.where(np.arange(len(seconds)) % 5, np.nan, 1.5 * on + rng.normal(size=len(seconds)))
    fast = rng.normal(size=len(seconds)) * (1 + on)
    return pd.DataFrame({**CLOCKS[clock][1](seconds), "fast": fast, "slow": slow}).round(3)


@pytest.fixture(scope="module")
def trained():
    made = {}

    def trained(clock="ms"):
        if clock not in made:
            rng, seconds = np.random.default_rng(0), np.arange(120) / 10
            on = [((seconds >= 6) ^ (i % 2 == 1)) * 1 for i in range(12)]
            takes = [
                take(seconds, on[i], rng, clock).assign(take=i, label=on[i]) for i in range(12)
            ]
            node = {"node": "textbook"}
            scenario = {
                "data": {
                    "file": pd.concat(takes),
                    "episode": "take",
                    "folds": 2,
                    **CLOCKS[clock][0],
                },
                "sensors": [
                    {"name": "fast", "columns": "fast", "window": 1, "step": 0.5, **node},
                    {"name": "slow", "columns": "slow", **node},
                ],
                "fusion": {"risk": 0.2, "period": 1, "grace": 2},
            }
            made[clock] = calibrate(scenario, jobs=1)
        return deepcopy(made[clock])

    return trained


def lines_of(frame):
    return frame.to_json(orient="records", lines=True).splitlines()


@pytest.fixture
def stream(monkeypatch, capsys):
    def stream(live, lines, state=None):
        data = b"\n".join(line if isinstance(line, bytes) else line.encode() for line in lines)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        is_sound = follow(live, state)
        out, err = capsys.readouterr()
        return is_sound, [json.loads(line) for line in out.splitlines()], err.splitlines()

    return stream


def steady(count=150, seed=1):
    seconds = np.arange(count) / 10
    return take(seconds, (seconds >= 7) * 1, np.random.default_rng(seed))


def by_time(answers):
    return {each["elapsed"]: (each["hypotheses"], each["probability"]["1"]) for each in answers}


@pytest.mark.filterwarnings("ignore:.*too few samples", "ignore:a window of")
@pytest.mark.parametrize("seed", [0, 3, 16])
@pytest.mark.parametrize("clock", CLOCKS)
def test_a_file_a_stream_and_observe_agree(trained, stream, clock, seed):
    rng = np.random.default_rng(seed)
    # Jitter, a burst, shared stamps and a pause, in any order.
    parts = [[0.1] * 60, rng.uniform(0.07, 0.13, 40), [0.06] * 25, [0, 0, 0, 0, 0.5] * 4, [40]]
    steps = np.concatenate([[0], *(parts[i] for i in rng.permutation(5)), [0.1] * 20])
    seconds = np.arange(len(steps)) / 10 if clock == "rate" else np.cumsum(steps).round(3)
    frame = take(seconds, (np.arange(len(seconds)) > 80) * 1, rng, clock)
    frame.loc[pd.Series(seconds).where(frame["slow"].notna()).duplicated(), "slow"] = np.nan
    timeline = trained(clock).recognise(frame)
    expected = {
        at: (rows["class"][rows["in_set"]].tolist(), pytest.approx(rows["probability"].iloc[1]))
        for at, rows in timeline.groupby("time")
    }
    assert len({tuple(hypotheses) for hypotheses, _ in expected.values()}) > 1

    is_sound, answers, _ = stream(trained(clock), lines_of(frame))
    found = by_time(answers)
    assert is_sound and len(found) >= 15
    assert found == {at: expected[at] for at in found}

    live = trained(clock)
    live.observe_many("fast", ["p"] * len(frame), seconds, frame)
    for at, value in zip(seconds, frame["slow"], strict=True):
        if value == value:
            live.observe("slow", "p", at, {"slow": value})
    live.flush("p")
    for at, answer in expected.items():
        estimate = live.estimate("p", at)
        assert (list(estimate.hypotheses), estimate.mass.probability()[1]) == answer


@pytest.mark.parametrize("zone", [None, LOCAL])
@pytest.mark.parametrize(
    "text", ["2024-03-05T09:05:00.25+02:00", "2024-07-05 09:05:00", "2024/3/5 9:05:00", "9:05:00.5"]
)
def test_one_time_is_read_as_in_a_column(trained, text, zone):
    layout = trained().provenance.layout.model_copy(update={"time_zone": zone})
    ticks, _, form = from_texts([text], layout)
    assert one_time(text, layout) == (ticks[0], 0, form)


@pytest.mark.parametrize("shift", [3_600_000, 20_000, -1_000_000])
def test_a_stray_stamp_is_named_and_leaves_no_trace(trained, stream, shift):
    frame = steady()
    _, expected, _ = stream(trained(), lines_of(frame.drop(50)))
    frame.loc[50, "t"] += shift
    is_sound, answers, errors = stream(trained(), lines_of(frame))
    assert not is_sound and [error[:15] for error in errors] == ["error: line 51:"]
    assert answers[-20:] == expected[-20:]


def test_a_clock_that_restarts_starts_a_new_track(trained, stream):
    second = steady(seed=2)
    _, expected, _ = stream(trained(), lines_of(second))
    is_sound, answers, errors = stream(trained(), lines_of(pd.concat([steady(), second])))
    assert not is_sound and errors[-1].startswith("error: line 151: the clock of 'target' breaks")
    assert answers[1 - len(expected) :] == expected[1:]


def test_repeated_lines_count_once(trained, stream):
    lines = lines_of(steady())
    is_sound, answers, errors = stream(trained(), lines[:90] + lines[60:])
    assert is_sound and len(errors) == 1 and answers == stream(trained(), lines)[1]


def test_a_sensor_that_falls_silent_is_named_once(trained, stream):
    frame = steady(300)
    frame.loc[150:, "t"] += 1e6  # a pause of both is no silence
    assert not any("silent" in error for error in stream(trained(), lines_of(frame))[2])
    misspelt = steady(300).rename(columns={"slow": "slo"})
    (error,) = stream(trained(), lines_of(misspelt))[2]
    assert "'slow' has fallen silent" in error


@pytest.mark.parametrize(("sensor", "step"), [("slow", 1e6), ("slow", 0), ("fast", 1)])
def test_a_wrong_clock_is_named_once_and_gives_no_more_looks(trained, stream, sensor, step):
    lines = [json.dumps({"t": step * i, sensor: i % 7 + i / 999}) for i in range(230)]
    _, answers, errors = stream(trained(), lines)
    assert len([error for error in errors if repr(sensor) in error]) == 1
    assert len(answers) == {1e6: 7, 0: 1, 1: 0}[step]


def test_a_whole_number_with_a_point_names_a_target(trained, stream):
    lines = [json.dumps({"take": take, "t": 0, "slow": 1}) for take in (3.0, 3.5)]
    _, answers, errors = stream(trained(), lines)
    assert [each["target"] for each in answers] == [3] and len(errors) == 1


def test_times_in_another_unit_or_form_are_refused(trained, stream):
    is_sound, _, errors = stream(trained(), lines_of(steady().eval("t = (t - 1.7e12) * 1000")))
    assert not is_sound and any("0.01 Hz here, but at 10 Hz" in error for error in errors)
    lines = [
        json.dumps({"t": t, "slow": 1}) for t in ("2024-05-01T10:00:00Z", "2024-05-01 10:00:01")
    ]
    assert "error: line 2: its time is a timestamp with no" in stream(trained(), lines)[2][0]


@pytest.mark.filterwarnings("ignore:.*too few samples")
def test_a_long_pause_has_few_estimates(trained):
    frame = steady()
    frame.loc[100:, "t"] += 30 * 86_400_000
    times = trained().recognise(frame)["time"].unique()
    assert len(times) == 9 + 1000 + 6 and times[-1] == 30 * 86_400 + 15


def test_new_recordings_keep_their_labels(trained):
    frame = steady().assign(label=np.repeat(["0", "", "1"], [50, 23, 77]))
    (episode,) = trained().read(frame).episodes
    truth = episode.advance(episode.due[-1]).truth
    assert truth.labels[0].tolist() == [0] * 4 + [UNLABELLED] * 3 + [1] * 8
    assert truth.changed[0].tolist() == [-1] * 7 + [7_300_000] * 8
    (plain,) = trained().read(frame.drop(columns="label")).episodes
    assert np.array_equal(plain.looks["fast"][1], episode.looks["fast"][1])


@pytest.mark.parametrize("key", ["id", "sensor"])
def test_a_table_in_long_form(trained, stream, key):
    wide = take(np.arange(400) / 10, np.arange(400) // 50 % 2, np.random.default_rng(0))
    wide["label"] = np.arange(400) // 50 % 2
    long = wide.melt(["t", "label"], var_name=key).dropna().sort_values("t", kind="stable")
    long[key] += " 1"
    sensors = [
        {"name": s, "columns": "value", "where": {key: f"{s} 1"}, "node": "textbook"}
        for s in ("fast", "slow")
    ]
    data = {"file": long, "time": "t", "time_unit": "ms", "folds": 2}
    live = calibrate({"data": data, "sensors": sensors}, jobs=1)
    door = json.dumps({"t": 0, key: "door", "value": "open"})
    is_sound, answers, errors = stream(deepcopy(live), [door, door, *lines_of(long[:30])])
    assert len(errors) == 1 and "line 1: no sensor's `where` selects it" in errors[0]
    expected = live.recognise(long[:30])["probability"].iloc[-1]
    assert is_sound and answers[-1]["probability"]["1"] == pytest.approx(expected)


JUNK = [
    *(
        None,
        True,
        "",
        "x",
        "now",
        "nan",
        "1e999",
        "١٢",
        "\ud800",
        [],
        [[1]],
        [1, "x"],
        {},
        {"fast": {}},
    ),
    *(
        10**400,
        -(10**30),
        1e308,
        -1e12,
        1e12,
        float("nan"),
        float("inf"),
        0,
        1.7e12,
        "fast",
        "slow",
    ),
    *(
        "99999999999:00:00",
        "0001-01-01T00:00:00+23:59",
        "9999-12-31 23:59:59",
        "2024-13-01",
        "1,5.2",
    ),
    *("29/10/2023", "01:30:00.0", "23:59:59", "999999 days, 00:00:00", "31/12/9999", "-1:00:00"),
]


@pytest.mark.parametrize("clock", CLOCKS)
def test_no_line_gives_a_traceback(trained, stream, clock, tmp_path, seed=0):
    rng, seconds = np.random.default_rng(seed), np.arange(400) / 10
    frame = take(seconds, 0, rng, clock)
    lines = [
        b"\xff\xfe\x00",
        "[" * 100_000,
        "1" * 5000,
        '{"features": ' + "[" * 900 + "]" * 900 + "}",
    ]
    for record in map(json.loads, lines_of(frame)):
        keys = [*record, "time", "take", "sensor", "features", "drop"]
        for key in rng.choice(keys, rng.integers(3)):
            record[key] = JUNK[rng.integers(len(JUNK))]
        lines.append(json.dumps(record))
    is_sound, answers, errors = stream(trained(clock), lines, tmp_path / "state")
    assert not is_sound and answers
    assert all(error.startswith(("error: line ", "warning: line ")) for error in errors)
    json.dumps(answers, allow_nan=False)


@pytest.mark.parametrize("cut", [1, 53, 101])
def test_a_state_carries_a_stream_over_a_restart(trained, stream, tmp_path, cut):
    frame = steady()
    frame.loc[100, "t"] += 50_000  # a stray, which one cut follows
    lines, file = lines_of(frame), trained().save(tmp_path / "r.fsim")
    whole = stream(trained(), lines, tmp_path / "whole")[1]
    first = stream(trained(), lines[:cut], tmp_path / "state")[1]
    assert first + stream(load_recogniser(file), lines[cut:], tmp_path / "state")[1] == whole


def test_python_keeps_a_state_too(trained, tmp_path):
    frame, whole, path = steady(), trained(), tmp_path / "state"

    def feed(live, rows):
        live.observe_many("fast", [("p", 1)] * len(rows), rows.index / 10, rows)
        return live.estimate(("p", 1))

    feed(whole, frame[:77])
    whole.save_state(path)
    resumed = trained()
    resumed.load_state(path)
    expected, found = feed(whole, frame[77:]), feed(resumed, frame[77:])
    assert found.mass.to_dense().tolist() == expected.mass.to_dense().tolist()
    assert (found.time, found.hypotheses) == (14.4, expected.hypotheses)

    with pytest.raises(InputError, match="tracks of another recogniser"):
        trained("rate").load_state(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="is damaged"):
        resumed.load_state(path)
    path.write_text("t,x\n")
    with pytest.raises(InputError, match="is no state"):
        whole.save_state(path)
    assert path.read_text() == "t,x\n"


def test_a_kill_leaves_the_state_of_a_silent_stream(trained, stream, tmp_path):
    lines, state = lines_of(steady()), tmp_path / "state"
    stream(trained(), lines[:53], tmp_path / "expected")
    follower = StreamFollower(trained())

    def has_all_lines():
        if state.exists():
            follower.load_state(state)
        return any(each.clock.now == 5_200_000 for each in follower.targets.values())

    command = ["recognise", trained().save(tmp_path / "r.fsim"), "-", "--state", state]
    with subprocess.Popen(
        [sys.executable, "-m", "fusion_sim", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        cwd=Path(__file__).parents[2],
    ) as process:
        os.write(process.stdin.fileno(), "\n".join([*lines[:53], ""]).encode())
        deadline = time.monotonic() + 60
        while not has_all_lines() and time.monotonic() < deadline:
            time.sleep(0.05)
        process.kill()
    resumed = [stream(trained(), lines[53:], path)[1] for path in (state, tmp_path / "expected")]
    assert resumed[0] == resumed[1]


def test_threads_may_share_a_recogniser(trained):
    live, interval = trained(), sys.getswitchinterval()

    def feed(start):
        for step in range(start, 200, 2):
            live.observe("slow", "p", step / 2, [step / 200])
            live.estimate("p")

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(feed, range(2)))
    finally:
        sys.setswitchinterval(interval)
    live.estimate("p", 101)
    assert live._tracks["p"].open.memories["slow"].total.looks[0, -1] == 200
