import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fusion_sim import InputError, calibrate, load_recogniser, run
from fusion_sim.core import limits
from fusion_sim.live.stream import StreamFollower
from fusion_sim.recogniser import playback

SETTINGS = {
    "plain": {},
    "period": {"period": 0.7},
    "forgetting": {"forgetting": {"half_life": 2}},
    "window": {"ear": {"window": 1}},
    "pace": {"sonar": {"period": 0.5}},
}


@pytest.fixture(scope="module")
def file(recorded, tmp_path_factory):
    return calibrate(recorded(), jobs=1).save(tmp_path_factory.mktemp("trained") / "sea.fsim")


def moments(timeline):
    """Each target and time, with its set and its plausibilities."""
    for (target, time), rows in timeline.groupby(["target", "time"]):
        yield target, time, tuple(rows["class"][rows["in_set"]]), rows["plausibility"].to_numpy()


@pytest.mark.parametrize("setting", ["plain", "period", "forgetting"])
def test_a_timeline_is_what_the_live_centre_gives(recorded, new, setting, monkeypatch):
    monkeypatch.setattr(playback, "SPAN", 7)
    live = calibrate(recorded(**SETTINGS[setting]), jobs=1)
    new.loc[::3, "hum"] = np.nan
    timeline = live.recognise(new)
    assert timeline.groupby("target")["in_set"].mean().max() < 0.9
    for sensor, column in [("sonar", "echo"), ("ear", "hum")]:
        rows = new.dropna(subset=column)
        live.observe_many(sensor, rows["take"].astype(str), (rows["ms"] - 5000) / 1000, rows)
    for target, time, hypotheses, plausibility in moments(timeline):
        estimate = live.estimate(target, time)
        assert estimate.hypotheses == hypotheses
        assert estimate.mass.plausibility() == pytest.approx(plausibility, abs=1e-9)


@pytest.mark.parametrize("setting", ["period", "window", "pace"])
def test_a_held_out_episode_comes_out_as_in_its_run(recorded, takes, setting):
    scenario = recorded(**SETTINGS[setting])
    replayed = run(scenario, episode="4", jobs=1)
    live = calibrate(scenario, fold=replayed.calibration["fold"], jobs=1)
    found = live.recognise(takes(18, 0).query("take == 4").drop(columns="label"))
    (expected,) = replayed.timelines
    assert found["time"].unique() == pytest.approx(expected.times)
    assert found["belief"].to_numpy() == pytest.approx(expected.belief.ravel())
    assert found["in_set"].tolist() == expected.in_set.ravel().tolist()


def test_the_command_writes_what_run_writes(file, new, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    new.to_csv("new.csv", index=False)
    code, out, _ = cli(f"recognise {file} new.csv --out found")
    assert code == 0 and "3 new episodes" in out and "right" not in out and "wrong" not in out
    names = {"timeline.csv", "timeline.png", "summary.json", "report.html", "scenario.yaml"}
    assert {path.name for path in Path("found").iterdir()} >= names
    targets = json.loads(Path("found/summary.json").read_text())["targets"]
    assert [each["final_set"] for each in targets.values()] == [["boat"], ["buoy"], ["seal"]]
    written = pd.read_csv("found/timeline.csv", dtype={"target": str}, keep_default_na=False)
    frame = load_recogniser(file).recognise("new.csv").astype({"in_set": int, "unknown": int})
    pd.testing.assert_frame_equal(written, frame, check_dtype=False)

    Path("own").mkdir()
    new.to_csv("own/timeline.csv", index=False)
    assert "is an input" in cli(f"recognise {file} own/timeline.csv --out own --overwrite")[2]
    new.drop(columns="hum").to_csv("deaf.csv", index=False)
    code, _, err = cli(f"recognise {file} deaf.csv")
    assert code == 2 and "no column 'hum'" in err and not Path("outputs").exists()


def test_targets_that_no_column_tells_apart_are_remarked_on(file, new):
    with pytest.warns(match="several looks at one time"):
        load_recogniser(file).recognise(new.drop(columns="take").sort_values("ms"))
    with pytest.raises(InputError, match="expected paths or data frames, not ndarray"):
        load_recogniser(file).recognise(new.to_numpy())


def test_a_simulated_recogniser_reads_its_features_by_name(small):
    scenario = small(fusion={"calibration_runs": 20})
    frame = pd.DataFrame({"time": range(8), "radar": 0.0, "sonar": 0.0})
    with pytest.raises(InputError, match="'radar' have no names"):
        calibrate(scenario, jobs=1).recognise(frame)
    for sensor in scenario["sensors"]:
        sensor["features"]["names"] = [sensor["name"]]
    last = calibrate(scenario, jobs=1).recognise(frame + np.arange(8)[:, None] * [0, 0.01, 0.01])
    assert last.query("time == 7").set_index("class")["probability"].idxmax() == "jet"


@pytest.mark.parametrize("setting", ["plain", "forgetting", "window"])
def test_a_stream_comes_to_what_its_file_does(recorded, new, setting):
    live = calibrate(recorded(**SETTINGS[setting]), jobs=1)
    new = new[new["take"] > 0]
    new.loc[::7, "echo"] = -99
    follower, expected = StreamFollower(live), list(moments(live.recognise(new)))
    records = new.sort_values("ms", kind="stable").to_dict("records")
    answers = [each for record in records for each in follower.take(record)]
    latest = {(str(a["target"]), a["elapsed"]): a for a in [*answers, *follower.finish()]}
    if setting == "window":  # a window is known to be over only when the next row comes
        expected = [each for each in expected if round(each[1] % 1, 1) != 0.8 or each[1] > 7]
    for target, time, hypotheses, plausibility in expected:
        answer = latest[target, time]
        assert answer["hypotheses"] == hypotheses
        assert list(answer["plausibility"].values()) == pytest.approx(plausibility, abs=1e-9)
    assert len(expected) > 50 and not live._tracks


@pytest.fixture
def stream(file, cli, monkeypatch):
    def stream(*lines):
        text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        code, out, err = cli(f"recognise {file} -")
        return code, [json.loads(line) for line in out.splitlines()], err.splitlines()

    return stream


def test_a_faulty_line_is_named_and_the_stream_goes_on(stream, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 100)
    look = {"target": "x", "time": "2024-03-05T12:00:00Z", "sensor": "sonar", "features": [3]}
    later = look | {"time": "2024-03-05 13:00:02+01:00", "features": [2.5]}
    faults = {
        "not JSON": "{",
        "expected an object": "[1]",
        "longer than 100 bytes": "9" * 350,
        "unknown sensor 'solar'": look | {"sensor": "solar"},
        "expected 1 feature(s), found 2": look | {"features": [1, 2]},
        "could not convert": look | {"features": {"echo": "loud"}},
        "or a timestamp, not None": {"echo": 1},
        "fit no sensor": {"time": 1, "eco": 1},
    }
    code, answers, errors = stream(look, *faults.values(), "", later)
    assert code == 2 and [each["elapsed"] for each in answers] == [0, 2]
    assert answers[1]["probability"]["boat"] > answers[0]["probability"]["boat"] > 0.5
    for number, (cause, error) in enumerate(zip(faults, errors, strict=True), start=2):
        assert error.startswith(f"error: line {number}: ") and cause in error


def test_a_stream_forgets_a_target_when_told_to_or_when_it_has_too_many(stream, monkeypatch):
    monkeypatch.setattr(limits, "STREAM_TARGETS", 2)
    looks = [{"take": name, "ms": 1000 * i, "echo": i} for i, name in enumerate("abacaba")]
    code, answers, errors = stream(*looks[:6], {"take": "a", "drop": True}, looks[6])
    assert code == 0 and [each["elapsed"] for each in answers] == [0, 0, 2, 0, 4, 0, 0]
    assert errors[0] == "warning: line 4: too many targets, so 'b' is forgotten"
