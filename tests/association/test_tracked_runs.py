"""Simulated runs with a tracker: the world's reports, and how tracks meet the other features."""

import re
from dataclasses import astuple, replace
from functools import partial

import numpy as np
import pytest

from fusion_sim import ScenarioError, calibrate, compare, design, load_scenario, run, save
from fusion_sim.association.rules import by_position
from fusion_sim.core import extensions
from fusion_sim.experiment.scoring.tracking import TrackJudge
from fusion_sim.recogniser import play
from fusion_sim.report import story
from fusion_sim.world import build_world

RADAR = {"name": "radar", "measures": {"position": 3}, "range": 300, "confusion": 0.7}
SMALL = {
    "duration": 12,
    "classes": ["a", "b"],
    "targets": [{"name": "near", "position": [50, 0]}, {"name": "far", "position": [900, 0]}],
    "sensors": [RADAR],
    "fusion": {"calibration_runs": 50},
}


def steps(scenario, recogniser, runs):
    start = partial(build_world(load_scenario(scenario)).start, runs, "evaluation")
    return list(play(start, {"": recogniser}))


def test_errors_and_clutter_are_as_stated():
    sensor = RADAR | {"measures": {"range": 4, "bearing": 2}, "clutter": 3, "position": [0, -50]}
    sensor |= {"field_of_view": {"bearing": 40, "width": 60}}
    sensor |= {"faults": [{"kind": "outage", "start": 10.5}]}
    world = build_world(load_scenario(SMALL | {"sensors": [sensor]}))
    seen = world.observe(range(300), "evaluation").observations
    true, false = seen.reports["radar"].measurement, seen.clutter["radar"]
    assert true.mean(axis=0) == pytest.approx([0, -50, 50 * 2**0.5, 45], abs=0.3)
    assert true[:, 2:].std(axis=0) == pytest.approx([4, 2], rel=0.05)
    counts = np.bincount(false.track * 10 + false.measured // 1_000_000 - 1, minlength=3000)
    assert len(counts) == 3000 and (counts.mean(), counts.var()) == pytest.approx((3, 3), rel=0.08)
    distance, bearing = false.measurement[:, 2:].T
    assert (bearing.min(), bearing.max()) == pytest.approx((10, 70), abs=0.1)
    assert np.mean(distance < 150) == pytest.approx(0.25, abs=0.02) and distance.max() < 300
    assert false.features.mean() == pytest.approx(0.5, abs=0.02)


def test_a_run_is_the_same_in_any_batch_and_step_by_step(meeting, monkeypatch):
    radar, ear = meeting["sensors"]
    late = {"delay": 1.5, "jitter": 2, "loss": 0.1}
    named = {"name": "ais", "period": 5, "confusion": 0.6}
    broken = radar | {"jitter": 0.3, "faults": [{"kind": "outage", "start": 20, "end": 27}]}
    scenario = meeting | {"sensors": [broken, ear | {"link": late}, named]}
    recogniser = calibrate(scenario, jobs=1).recogniser
    (batch,) = steps(scenario, recogniser, range(5))
    monkeypatch.setattr("fusion_sim.world.world.SCENE_REPORTS", 1)
    alone = steps(scenario, recogniser, [4])
    gaps = np.hstack([step.findings.estimates.gap for step in alone])
    assert len(alone) == 36 and alone[-1].tracks.of_targets.min() > 2  # the outage ended two
    assert gaps == pytest.approx(batch.findings.estimates.gap[-2:], abs=1e-6)


def test_a_sensor_that_names_targets_feeds_their_tracks_and_finds_the_rest():
    named = {"name": "ais", "confusion": 0.9}
    comes_in = {"name": "late", "position": [420, 0], "velocity": [-15, 0]}
    scenario = SMALL | {"sensors": [RADAR, named], "targets": [*SMALL["targets"], comes_in]}
    (step,) = steps(scenario, calibrate(scenario, jobs=1).recogniser, [0])
    totals = step.findings.estimates.totals
    assert (step.tracks.of_targets[:, -1] > 0).tolist() == [False, True, True]  # far, late, near
    assert totals["ais"].looks.tolist() == [list(range(1, 13))] * 3
    assert totals["radar"].looks[:, -1].tolist() == [0, 5, 12]


def test_a_pointed_sensor_needs_a_track_so_a_radar_earns_its_price():
    camera = {"name": "camera", "capacity": 1, "confusion": 0.95, "price": 1}
    scenario = SMALL | {"sensors": [RADAR | {"confusion": 0.5, "price": 5}, camera]}
    far, near = run(scenario, jobs=1).timelines
    assert not far.aims["camera"].any() and near.aims["camera"].tolist() == [0] * 3 + [2] * 9
    needed = {"name": "it", "declare": "a", "within": 12, "probability": 0.6}
    scenario |= {"targets": SMALL["targets"][:1], "requirements": [needed]}
    assert design(scenario, runs=60, jobs=1).best == ("radar", "camera")


def test_tracks_are_scored_by_hand(meeting, trained):
    (step,) = steps(meeting, trained.recogniser, [0])
    of_targets = np.array([[0] * 6 + [1] * 30, [2] * 10 + [0] * 8 + [3] * 18])
    picture = replace(step.tracks.picture[:6], track=np.arange(1, 7))
    in_set = np.array([[1, 0, 0]] * 4 + [[1, 1, 0], [0, 0, 1]], bool)
    rows = {"target": np.array([0, 1, 1, -1, -1, -1]), "unknown": np.arange(6) == 5}
    judge = TrackJudge(load_scenario(meeting), 2)
    changed = replace(step.tracks, of_targets=of_targets, picture=picture, in_set=in_set, **rows)
    judge.add(step.scene, changed)
    assert {name: values.tolist() for name, values in judge.columns().items()} == {
        "tracked": [30 / 36, 28 / 36],
        "swapped": [0, 1],
        "false_tracks": [3, 3],
        "false_tracks_declared": [1, 1],
    }


def test_known_association_is_a_limit_and_an_extension_is_a_rule(monkeypatch):
    rules = {"refuses": lambda candidates: by_position(candidates) * 0}
    monkeypatch.setitem(extensions._registered, "association", rules)
    strategies = [{"name": name, "association": name} for name in ("known", "aided", "refuses")]
    result = compare(SMALL | {"strategies": [*strategies, "oracle"]}, runs=10, jobs=1)
    tracked = result.runs.groupby(["strategy", "target"])["tracked"].mean()
    assert tracked["known", "near"] == 1 and tracked["refuses", "near"] == 0
    assert tracked["aided", "near"] == pytest.approx(10 / 12, abs=0.02)
    assert tracked["aided", "far"] == 0 and astuple(result.lead)[:2] == ("aided", "refuses")
    assert any("oracle is left out" in note for note in result.notes)


def test_the_story_says_why_a_set_reopened(meeting, tmp_path):
    result = run(meeting, number=3, jobs=1)
    text = "\n".join(line.text for line in story.story(result, result.timelines[0], 50)[0])
    assert "ketch came back, as its track may have swapped with that of starboard" in text
    assert {"tracks.csv", "report.html"} <= {
        p.name for p in save(result, tmp_path, figure_formats=())
    }
    assert not any("found and identified" in note for note in result.notes)


def test_without_measures_results_say_that_targets_were_identified():
    plain = run(SMALL | {"sensors": [{"name": "eye", "confusion": 0.7}]}, jobs=1)
    assert any("found and identified" in note for note in plain.notes)
    assert "tracked" not in plain.metrics and plain.tracks.empty


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"measures": {"range": 5}}, "or 'bearing' alone; found 'range'"),
        ({"measures": None, "clutter": 1}, "has no effect without 'measures'"),
        ({"range": None, "clutter": 1}, "spread over the sensor's 'range'"),
        ({"measures": {"bearing": 1}}, "no sensor can find a target"),
        ({"capacity": 1}, "no sensor can find a target"),
        ({"silence": "evidence", "detection": {"a": 0.5}}, "cannot go with 'measures'"),
    ],
)
def test_a_sensor_that_cannot_be_tracked_with_is_refused(changes, message):
    with pytest.raises(ScenarioError, match=re.escape(message)):
        load_scenario(SMALL | {"sensors": [RADAR | changes]})


def test_estimates_too_few_to_show_how_targets_move_are_refused():
    with pytest.raises(ScenarioError, match="at most a third of the duration"):
        load_scenario(SMALL | {"fusion": {"period": 12}})


def test_a_target_needs_a_place():
    with pytest.raises(ScenarioError, match="there is none for 'ghost'"):
        load_scenario(SMALL | {"targets": ["ghost"]})


def test_targets_at_rest_side_by_side_are_tracked():
    moored = [{"name": "one", "position": [50, 0]}, {"name": "two", "position": [60, 0]}]
    result = compare(SMALL | {"targets": moored}, ["dempster"], runs=20, jobs=1)
    assert result.runs["tracked"].mean() == pytest.approx(10 / 12, abs=0.05)


def test_with_clutter_results_say_that_requirements_leave_out_false_tracks():
    needed = {"requirements": [{"name": "it", "declare": "a", "within": 12, "probability": 0.6}]}
    for clutter in (0, 1):
        result = run(SMALL | needed | {"sensors": [RADAR | {"clutter": clutter}]}, jobs=1)
        assert any("false_tracks_declared" in note for note in result.notes) == bool(clutter)


def test_boats_that_start_side_by_side_are_in_doubt_until_they_part():
    def boat(name, side):
        legs = [(0, 0, side / 2), (8, 40, side / 2), (16, 80, 60 * side)]
        waypoints = [{"time": t, "position": [x, y]} for t, x, y in legs]
        return {"name": name, "class": name, "waypoints": waypoints}

    sure = RADAR | {"confusion": 0.999}
    scenario = SMALL | {"duration": 16, "targets": [boat("a", 1), boat("b", -1)], "sensors": [sure]}
    (step,) = steps(scenario, calibrate(scenario, jobs=1).recogniser, list(range(100)))
    truth = step.scene.truth.labels[..., None]
    chance = np.take_along_axis(step.findings.estimates.probability, truth, axis=-1)[..., 0]
    # At the third scan the tracks are confirmed, and either is as likely to be either boat's.
    assert np.mean(chance[:, 2] < 0.01) < 0.05
    assert np.mean(chance[:, -1] > 0.99) > 0.95
