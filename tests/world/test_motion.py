"""Sensors that move, and ranges and speeds that depend on the class."""

import numpy as np
import pytest

SECOND = 1_000_000
ROUTE = {"from": [0, 60], "to": [0, 0], "speed": {"slow": 2, "b": 6, "c": {"between": [10, 20]}}}
CATEGORIES = {"slow": ["a", "b"]}  # the narrower name counts for b


def seconds_seen(scene, track):
    reports = scene.observations.reports["eye"]
    return (reports.measured[reports.track == track] // SECOND).tolist()


def test_a_moving_sensor_sees_what_it_passes(simulate):
    waypoints = [{"time": 0, "position": [-50, 0]}, {"time": 10, "position": [50, 0]}]
    targets = [{"name": "p", "position": [0, 0]}, {"name": "q", "position": [55, 0]}]
    eye = {"waypoints": waypoints, "range": 15}
    scene = simulate(eye, targets=targets, duration=12).observe([0], "evaluation")
    assert [seconds_seen(scene, track) for track in (0, 1)] == [[4, 5, 6], [9, 10, 11, 12]]
    ahead = eye | {"field_of_view": {"bearing": 90, "width": 90}}
    assert seconds_seen(simulate(ahead, targets=targets).observe([0], "evaluation"), 0) == [4, 5]


def test_each_class_is_seen_within_its_own_range(simulate):
    targets = [{"name": n, "class": n, "position": [0, 10], "velocity": [0, -1]} for n in "abc"]
    eye = {"range": {"slow": 2, "b": 5, "c": 8}}
    scene = simulate(eye, targets=targets, categories=CATEGORIES).observe([0], "evaluation")
    assert [seconds_seen(scene, track)[0] for track in range(3)] == [8, 5, 2]


@pytest.mark.parametrize("purpose", ["fit", "calibration", "evaluation"])
def test_a_target_moves_at_the_speed_of_the_class_that_it_has_in_that_run(simulate, purpose):
    targets = [{"name": "t", "count": 2, "route": ROUTE}]
    world = simulate({"range": 30}, targets=targets, categories=CATEGORIES, duration=20)
    scene = world.observe(range(30), purpose)
    first = np.array([seconds_seen(scene, track)[0] for track in range(60)])
    labels = scene.truth.labels[:, 0]
    assert [set(first[labels == label]) for label in range(3)] == [{15}, {5}, {2, 3}]


def test_scoring_and_maps_follow_the_course_that_the_sensors_saw(simulate):
    targets = [
        {"name": "p", "route": ROUTE},
        {"name": "q", "changes": [{"time": 2}], "route": ROUTE},
    ]
    world, ticks = simulate(targets=targets, categories=CATEGORIES), np.full((9, 1), 3 * SECOND)
    seen = world.start(range(9), "evaluation").script.courses
    for name, course, scored in zip("pq", seen, world.courses(range(9)), strict=True):
        assert (scored.positions(ticks) == course.positions(ticks)).all()
        assert (world.positions(name, ticks[4], run=4) == course.positions(ticks)[4]).all()


def test_speed_changes_with_the_class(simulate):
    target = {"name": "t", "class": "a", "appears": 1, "route": ROUTE}
    target["changes"] = [{"time": 4, "class": "b"}, {"time": 50, "class": "a"}]
    world = simulate(targets=[target], categories=CATEGORIES, duration=60)
    ticks = np.array([0, 1, 4, 5, 13, 55]) * SECOND
    assert world.positions("t", ticks)[:, 1] == pytest.approx([60, 60, 54, 48, 0, 0])
    path = world.courses([0])[0].path
    assert path.enters((0, 0), 6, np.ones(1)) == pytest.approx([12])
