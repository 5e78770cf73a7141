"""Recordings as they come, through training, replays and reports."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from fusion_sim import calibrate, compare, run, save, show
from fusion_sim.report import timeline_figure

NODE = {"node": {"classifier": "textbook"}}


@pytest.fixture
def takes():
    """24 takes of 6 rows. The first has no label, and the second has none on its last rows."""
    take, t = np.divmod(np.arange(144), 6)
    x = take % 2 * 4 + np.random.default_rng(0).normal(size=144)
    label = np.where((take == 0) | ((take == 1) & (t > 2)), "", np.array(["a", "b"])[take % 2])
    return pd.DataFrame({"take": take, "t": t, "x": x, "label": label})


def replay(scenario_of, frame, **more):
    return scenario_of(frame, NODE, **more) | {"fusion": {"risk": 0.2}}


def test_rows_with_no_label_are_neither_learned_from_nor_scored(takes, scenario_of):
    plain = compare(replay(scenario_of, takes), ["dempster"], jobs=1)
    takes.loc[takes["label"] == "", "x"] = np.tile([4, 0, -9], 3)
    spoilt = compare(replay(scenario_of, takes), ["dempster"], jobs=1)
    assert plain.n_runs == 23 and set(plain.worst["truth"]) <= {"a", "b"}
    assert spoilt.calibration == plain.calibration
    pd.testing.assert_frame_equal(spoilt.runs, plain.runs)


@pytest.mark.parametrize("episode", ["0", "1"])
def test_nothing_is_right_or_wrong_where_the_truth_is_unknown(
    takes, scenario_of, episode, tmp_path
):
    result = run(replay(scenario_of, takes), episode=episode, jobs=1)
    (timeline,) = result.timelines
    assert timeline.truth == {"0": ("",) * 6, "1": ("b",) * 3 + ("",) * 3}[episode]
    console = Console(record=True)
    show(result, console)
    text = console.export_text()
    assert (
        re.search(f"(ends with|settles on) {'ab'[int(episode)]} *\n", text) and "wrong" not in text
    )
    assert ("right" in text) == ("truth: b)" in text) == (episode == "1")

    (tmp_path / "out").mkdir()
    save(result, tmp_path / "out", figure_formats=())
    summary = json.loads((tmp_path / "out/summary.json").read_text())["targets"]["target"]
    assert summary["truth"] is None
    assert any("right" in event for event in summary["events"]) == (episode == "1")
    sets = timeline_figure(result).axes[1]
    assert [label.get_text() for label in sets.get_yticklabels()] == ["a", "b"]
    assert list(sets.lines[-1].get_xdata()) == {"0": [], "1": [0, 3]}[episode]


def test_one_long_recording_follows_changes_if_it_has_grace(takes, scenario_of):
    long = takes.assign(t=takes.index, label=np.array(["a", "b"])[takes["take"] % 2])
    scenario = replay(scenario_of, long, episode=None)
    assert compare(scenario, ["dempster"], jobs=1).n_runs == 24
    scenario["fusion"]["grace"] = 3
    result = compare(scenario, ["dempster"], jobs=1)
    assert result.n_runs == 4 and result.runs["accuracy"].tolist() == [1] * 24
    live = calibrate(scenario, jobs=1)
    for time in range(100):
        live.observe("s", "new", time, [time / 1000 + (0 if time < 94 else 4)])
    assert live.estimate("new").hypotheses == ("b",)


def test_what_the_reader_decided_is_in_the_notes(takes, scenario_of):
    scenario = replay(scenario_of, takes.assign(x2=takes["x"].where(takes["t"] == 0)))
    for result in (run(scenario, jobs=1), compare(scenario, ["dempster"], jobs=1)):
        assert "Sensor 's' does not use 'x2': too often empty." in result.notes


def test_a_long_pause_in_training_has_few_estimates(takes, scenario_of):
    takes.loc[(takes["take"] == 2) & (takes["t"] > 2), "t"] += 30 * 86_400
    scenario = scenario_of(takes, NODE) | {"fusion": {"risk": 0.2, "period": 1}}
    (timeline,) = run(scenario, episode="2", jobs=1).timelines
    assert len(timeline.times) == 1 + 1000 + 3 and timeline.times[-1] == 30 * 86_400 + 5
