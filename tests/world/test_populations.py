"""Targets that are counted and drawn, against the distributions that they are to have."""

import numpy as np
import pytest
import yaml
from scipy.stats import kstest

from fusion_sim import ScenarioError
from fusion_sim.scenario import dump_scenario, load_scenario

RUNS = range(600)
ROUTE = {"from": {"centre": [10, 0], "radius": 100}, "to": [10, 0], "speed": {"between": [4, 8]}}
RAID = {"name": "t", "count": 2, "appears": {"between": [1, 5]}, "route": ROUTE}


def is_uniform(values, low, high):
    return kstest(values, "uniform", (low, high - low)).pvalue > 0.001


def test_times_bearings_and_speeds_are_uniform_and_independent(simulate):
    world = simulate(targets=[RAID])
    assert [target.name for target in world.targets] == ["t1", "t2"]
    drawn = []
    for course in world.courses(RUNS):
        start, later = (course.positions(course.appears[:, None] + [0, 10**6]) - [10, 0]).swapaxes(
            0, 1
        )
        assert np.hypot(*start.T) == pytest.approx(100)
        drawn += [course.appears / 1e6, np.arctan2(*start.T), 100 - np.hypot(*later.T)]
        assert course.positions(np.full((600, 1), 10**8)) == pytest.approx(
            np.tile([10, 0], (600, 1, 1))
        )
    ranges = [(1, 5), (-np.pi, np.pi), (4, 8)] * 2
    assert all(is_uniform(values, *ends) for values, ends in zip(drawn, ranges, strict=True))
    assert np.abs(np.corrcoef(drawn) - np.eye(6)).max() < 0.15


def test_a_run_is_the_same_in_any_batch_and_its_scenario_loads_again(simulate, by_run):
    changing = {
        "name": "u",
        "changes": [{"time": {"between": [2, 8]}}],
        "leaves": {"between": [8, 9]},
    }
    world = simulate({"range": 90}, targets=[RAID, changing])
    alone, together = (by_run(world.observe(runs, "evaluation")) for runs in ([7], range(9)))
    assert alone[7] == together[7] != together[6]
    assert is_uniform(world.observe(RUNS, "evaluation").truth.changed[2::3, -1] / 1e6, 2, 8)
    assert load_scenario(yaml.safe_load(dump_scenario(world.scenario))) == world.scenario


def test_classes_are_drawn_from_their_category_by_their_priors_but_not_in_training(simulate):
    target = {"name": "t", "count": 3, "class": "x"}
    world = simulate(
        targets=[target], categories={"x": ["a", "c"]}, priors={"a": 1, "b": 5, "c": 3}
    )
    shown, taught = (world.observe(RUNS, p).truth.labels[:, 0] for p in ("evaluation", "fit"))
    assert np.bincount(shown) / 1800 == pytest.approx([0.25, 0, 0.75], abs=0.03)
    assert np.bincount(taught).tolist() == [600] * 3


def test_altitude_adds_to_the_distance(simulate):
    target = {"name": "t", "position": [8, 0], "velocity": [-1, 0], "altitude": 4}
    reports = (
        simulate({"range": 5}, targets=[target]).observe([0], "evaluation").observations.reports
    )
    assert (reports["eye"].measured / 1e6).tolist() == [5, 6, 7, 8, 9, 10]  # 3, 4, 5


def test_detection_goes_by_the_narrowest_name(simulate):
    world = simulate({"detection": {"a": 0.2, "x": 0.6}}, categories={"x": ["a", "b"]})
    labels = world.observe(RUNS, "fit").truth.report_labels["eye"]
    assert np.bincount(labels) / 2000 == pytest.approx([0.2, 0.6, 1], abs=0.04)


def test_entry_into_a_circle_agrees_with_a_fine_search(simulate):
    anywhere = [{"between": [-10, 10]}] * 2
    waypoints = [{"time": time, "position": anywhere} for time in (2, 4, 7)]
    targets = [
        {"name": "bent", "waypoints": waypoints, "appears": {"between": [0, 5]}},
        {"name": "line", "position": anywhere, "velocity": anywhere},
    ]
    for course in simulate(targets=targets).courses(range(100)):
        seconds = course.appears[:, None] / 1e6 + np.arange(0, 30, 0.005)
        inside = np.linalg.norm(course.path.at(seconds) - [1, 2], axis=-1) <= 4
        expected = np.where(inside, seconds, np.inf).min(axis=1)
        assert 10 < np.isfinite(expected).sum() < 90
        assert course.path.enters((1, 2), 4, seconds[:, 0]) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ([{"name": "t", "count": 2}, "t2"], "'t2' is repeated"),
        ([{"name": n, "count": 600} for n in "tu"], "more than the limit of 1,000"),
        ([{"name": "t", "appears": {"between": [5, 1]}}], "the smaller first"),
        ([{"name": "t", "appears": {"between": [-1, 1]}}], "at least 0"),
        ([{"name": "t", "appears": {"between": [0, 11]}}], "may not be there"),
        ([RAID | {"leaves": 4}], "after it appears"),
        ([RAID | {"position": [0, 0]}], "together with 'route'"),
        ([RAID | {"route": ROUTE | {"speed": {"between": [0, 1]}}}], "speeds above 0"),
        ([RAID | {"route": ROUTE | {"to": {"center": [0, 0], "radius": 1}}}], "mean 'centre'"),
        ([{"name": "t", "altitude": 5}], "no effect without"),
    ],
)
def test_mistakes_are_named(simulate, targets, message):
    with pytest.raises(ScenarioError, match=message):
        simulate(targets=targets)
