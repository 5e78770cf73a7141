"""Several sensors as one: which looks are joined, and what the `joint` strategy makes of them."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fusion_sim import InputError, Strategy, calibrate, compare, load_recogniser, run, save
from fusion_sim.recogniser import resolve
from fusion_sim.recogniser.joining import Joiner, joined_libraries
from fusion_sim.scenario import filled_in

SECOND = 1_000_000
LINK = {"delay": 0.4, "jitter": 3, "loss": 0.2, "duplicate": 0.2}


def rows_of(reports):
    columns = reports.track, reports.measured, reports.arrived, reports.features
    return sorted(map(tuple, np.column_stack(columns).tolist()))


def joined(world):
    """The joint library of fold 0, the join, and the join for training runs."""
    blank = resolve(filled_in("joint"), world.scenario).join
    return joined_libraries(blank, {sensor: world.library(sensor) for sensor in world.sensors})


def joint_reports(world, runs, purpose="evaluation"):
    """Scene by scene."""
    joiner = Joiner(joined(world)[1 if purpose == "evaluation" else 2])
    source = world.start(runs, purpose)
    scenes = (source.advance(until).observations for until in source.schedule(stepwise=False))
    return [joiner.advance(seen.reports, seen.times[:, -1], seen.awaited) for seen in scenes]


@pytest.fixture
def untidy(simulate):
    others = [{"name": "ear", "period": 2, "phase": 0.3, "link": LINK}]
    targets = [{"name": "one"}, {"name": "two", "appears": 4}]
    eye = {"period": 0.7, "link": LINK}
    return simulate(eye, others, duration=30, targets=targets, strategies=["joint"])


def test_a_joint_look_holds_each_sensors_first_arrival_of_a_slot(untidy):
    reports = untidy.observe(range(5), "evaluation").observations.reports
    slots = defaultdict(dict)
    for sensor in ("ear", "eye"):
        for track, measured, *rest in sorted(rows_of(reports[sensor]), key=lambda row: row[2]):
            slots[track, measured // (2 * SECOND)].setdefault(sensor, (measured, *rest))
    expected = [
        (track, max(ear[0], eye[0]), max(ear[1], eye[1]), *ear[2:], *eye[2:])
        for (track, _), (ear, eye) in ((k, v.values()) for k, v in slots.items() if len(v) == 2)
    ]
    assert 50 < len(expected) < len(slots)
    assert rows_of(*joint_reports(untidy, range(5))) == sorted(expected)


@pytest.fixture
def gappy(recorded):
    rows = np.arange(200.0)
    columns = {"x": np.where(rows % 3, rows, np.nan), "y": np.where(rows % 5, -rows, np.nan)}
    columns["label"] = np.array(["a", "b"] * 100)
    return recorded(columns, None, {"link": LINK}, {"period": 2}, duration=60, strategies=["joint"])


@pytest.mark.parametrize("world", ["untidy", "gappy"])
def test_joining_does_not_depend_on_the_scenes(world, request, monkeypatch):
    world = request.getfixturevalue(world)
    (whole,) = joint_reports(world, [0])
    monkeypatch.setattr("fusion_sim.world.world.SCENE_REPORTS", 5)
    parts = list(map(rows_of, joint_reports(world, [0])))
    assert sum(map(bool, parts)) > 5
    assert sorted(row for part in parts for row in part) == rows_of(whole)


def test_a_simulated_library_pairs_samples_within_each_class(simulate):
    others = [{"name": "ear", "library": {"a": 3, "b": 9, "c": 5}}]
    world = simulate({"library": 6}, others, strategies=["joint"])
    joint, eye = joined(world)[0], world.library("eye")
    assert np.bincount(joint.labels).tolist() == [3, 6, 5]
    assert_array_equal(joint.features[joint.labels == 2, 2:], eye.features[eye.labels == 2][:5])


def test_a_sensor_may_be_missing_where_the_table_has_gaps(recorded):
    rows = np.arange(240.0)
    columns = {"x": np.where(rows % 7, rows, np.nan), "y": np.where(rows % 5, -rows, np.nan)}
    columns |= {"label": np.array(["a", "b"])[np.arange(240) // 20 % 2]}
    columns |= {"episode": rows // 20, "time": rows % 20}
    world = recorded(columns, {"episode": "episode", "time": "time"}, strategies=["joint"])
    x, y = (np.median(world.library(sensor).features) for sensor in ("left", "right"))

    def looks(episode):
        return [
            [row if row % 7 else x, -row if row % 5 else y]
            for row in range(20 * episode, 20 * episode + 20)
            if row % 35
        ]

    taught = world.training_episodes(0)[1]
    numbers = joint_reports(world, [taught], "fit")[0].features[:, 0]
    assert joined(world)[0].features[numbers.astype(int)].tolist() == looks(taught)
    held_out = next(episode for episode in range(12) if world.fold_of(episode) == 0)
    (reports,) = joint_reports(world, [held_out])
    assert reports.features.tolist() == looks(held_out)
    assert_array_equal(reports.arrived, reports.measured)


def test_joint_sees_what_no_sensor_can_alone():
    """The class is the product of two signs, so each sensor alone is at chance."""
    rng = np.random.default_rng(0)
    x, y = rng.choice([-1, 1], (2, 600))
    table = pd.DataFrame({"label": np.where(x == y, "same", "other")})
    table["x"], table["y"] = rng.normal([x, y], 0.2)
    sensors = [{"name": name, "columns": name} for name in "xy"]
    scenario = {"duration": 1, "data": {"file": table}, "sensors": sensors}
    apart = Strategy(name="apart", fuses="evidence")
    means = compare(scenario, ["dempster", apart, "joint"], 400, jobs=1).metrics
    accuracy = means[means["metric"] == "accuracy"].set_index("strategy")["mean"]
    assert accuracy["joint"] > 0.99 and accuracy["dempster"] > 0.97
    assert accuracy["apart"] == pytest.approx(0.5, abs=0.1)


def test_a_joint_run_shows_one_more_sensor_and_the_links_of_the_real_ones(untidy, tmp_path):
    made = run(untidy.scenario.model_copy(update={"duration": 8}), jobs=1)
    assert made.sensors == ("ear", "eye", "ear + eye")
    assert list(made.timelines[0].looks) == ["ear + eye"]
    assert list(made.reports.index) == ["ear", "eye"]
    (tmp_path / "out").mkdir()
    save(made, tmp_path / "out")
    assert "ear + eye" in (tmp_path / "out" / "report.html").read_text()


def test_joint_says_why_it_cannot_run(simulate):
    scenario = simulate(others=[{"name": "ear", "features": None, "confusion": 0.8}]).scenario
    with pytest.raises(InputError, match="cannot be joined: sensor 'ear' gives no features"):
        compare(scenario, ["joint"])


@pytest.mark.parametrize("strategy", ["joint", "dempster"])
def test_a_joint_node_is_saved_and_answers_live_as_on_a_file(strategy, tmp_path):
    rng, episode = np.random.default_rng(0), np.repeat(np.arange(60), 6)
    x, y = rng.choice([-1, 1], (2, 60))[:, episode]
    table = pd.DataFrame({"label": np.where(x == y, "same", "other"), "episode": episode})
    table = table.assign(time=np.arange(360) % 6, x=rng.normal(x, 0.6), y=rng.normal(y, 0.6))
    sensors = [{"name": name, "columns": name} for name in "xy"]
    scenario = {"data": {"file": table, "episode": "episode", "time": "time"}, "sensors": sensors}
    live = load_recogniser(calibrate(scenario, strategy, jobs=1).save(tmp_path / "joint.fsim"))
    new = table[:6]
    expected = live.recognise(new)["probability"].to_numpy().reshape(6, 2)
    for row, shares in zip(new.to_dict("records"), expected, strict=True):
        for sensor in "xy":
            live.observe(sensor, "t", row["time"], row)
            estimate = live.estimate("t")
        assert estimate.mass.probability() == pytest.approx(shares)
    assert estimate.mass.belief(new["label"][0]) > 0.9


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ({}, {"link": {"bandwidth": 1000}}),
        ({}, {"link": {"loss": 0.3}, "detection": 0.8}),
        ({"period": 2}, {"period": 3, "phase": 0.5}),
        ({"link": {"loss": 0.3}}, {"period": 2}),
    ],
)
@pytest.mark.parametrize("data", [None, {"episode": "episode", "time": "time"}])
def test_a_joint_look_at_a_table_never_mixes_rows(recorded, left, right, data):
    """Calibration knows only such looks, so any other would break the risk."""
    rows = np.arange(600.0)
    columns = {"x": rows, "y": np.where(rows % 5, -rows, np.nan), "time": rows % 30}
    columns |= {"episode": rows // 30, "label": np.array(["a", "b"])[np.arange(600) // 30 % 2]}
    world = recorded(columns, data, left, right, duration=29, strategies=["joint"])
    runs = [run for run in range(20) if world.fold_of(run) == 0]
    x, y = joint_reports(world, runs)[0].features.T
    whole = y != np.median(world.library("right").features)
    # In a replay, a sensor with a period reads its newest row that is not empty.
    rows_back = (x + y)[whole]
    assert whole.sum() >= 5 and set(rows_back) <= ({0, 1} if data and "period" in right else {0})
