"""Targets: their classes, their presence and their geometry."""

import numpy as np
import pytest
from scipy import stats

SECOND = 1_000_000


def seconds_seen(world):
    reports = world.observe([0], "evaluation").observations.reports["eye"]
    return (reports.measured / SECOND).tolist()


def test_random_classes_are_uniform_and_independent_between_targets(simulate):
    world = simulate(duration=1, targets=[{"name": "one"}, {"name": "two"}])
    one, two = world.observe(range(900), "evaluation").truth.labels.reshape(900, 2).T
    assert stats.chisquare(np.bincount(3 * one + two, minlength=9)).pvalue > 0.001


def test_a_class_changes_at_its_time(simulate):
    changes = [{"time": 4, "class": "b"}, {"time": 7.5}]
    world = simulate(targets=[{"name": "t", "class": "a", "changes": changes}])
    truth = world.observe(range(40), "evaluation").truth
    assert world.changes_class
    assert (truth.labels[:, :7] == [0, 0, 0, 1, 1, 1, 1]).all()
    assert set(truth.labels[:, 7:].ravel()) == {0, 2}
    assert (truth.changed == [-1] * 3 + [4 * SECOND] * 4 + [7.5 * SECOND] * 3).all()
    assert (truth.report_labels["eye"] == truth.labels.ravel()).all()


def test_a_change_to_the_present_class_is_no_change(simulate):
    world = simulate(targets=[{"name": "t", "changes": [{"time": 4, "class": "b"}]}])
    truth = world.observe(range(30), "evaluation").truth
    assert ((truth.changed[:, -1] == -1) == (truth.labels[:, 0] == 1)).all()


@pytest.mark.parametrize("purpose", ["fit", "calibration"])
def test_training_runs_know_nothing_of_named_classes_times_or_faults(simulate, by_run, purpose):
    def runs(first, second, faults, time=5):
        target = {"name": "t", "class": first, "changes": [{"time": time, "class": second}]}
        return simulate({"faults": faults}, targets=[target]).observe(range(300), purpose)

    scene = runs("a", "b", [])
    assert by_run(scene) == by_run(runs("c", "a", [{"kind": "spoof", "as": "b"}], time=2))
    assert (
        stats.kstest(scene.truth.changed[:, -1] / SECOND, stats.uniform(0, 10).cdf).pvalue > 0.001
    )
    labels = scene.truth.labels[scene.truth.changed[:, 0] < 0]
    pairs = np.bincount(3 * labels[:, 0] + labels[:, -1], minlength=9)
    assert (pairs[::4] == 0).all()
    assert stats.chisquare(np.delete(pairs, [0, 4, 8])).pvalue > 0.001


def test_an_unknown_class_is_seen_but_is_in_no_library(simulate):
    mean = {"a": [0], "b": [1], "c": [2], "ghost": [100]}
    world = simulate(
        {"features": {"mean": mean}},
        unknown_classes=["ghost"],
        targets=[{"name": "t", "class": "ghost"}],
    )
    scene = world.observe([0], "evaluation")
    assert (scene.truth.labels == 3).all()
    assert scene.observations.reports["eye"].features.min() > 90
    assert world.library("eye", 0).features.max() < 10
    assert world.observe(range(50), "calibration").truth.labels.max() == 2


def test_a_target_is_there_from_appearing_to_leaving(simulate):
    world = simulate(targets=[{"name": "t", "appears": 3, "leaves": 6}])
    seen = world.observe([0], "evaluation").observations
    assert (seen.times[seen.active] / SECOND).tolist() == seconds_seen(world) == [3, 4, 5, 6]


def test_positions_follow_velocity_or_waypoints(simulate):
    route = [{"time": 2, "position": [0, 0]}, {"time": 6, "position": [8, -4]}]
    world = simulate(
        targets=[
            {"name": "line", "appears": 1, "position": [5, 5], "velocity": [1, -2]},
            {"name": "route", "waypoints": route},
            {"name": "nowhere"},
        ]
    )
    ticks = np.array([1, 3, 9]) * SECOND
    assert world.positions("line", ticks).tolist() == [[5, 5], [7, 1], [13, -11]]
    assert world.positions("route", ticks).tolist() == [[0, 0], [2, -1], [8, -4]]
    assert world.positions("nowhere", ticks) is None


def test_range_limits_what_is_seen(simulate):
    passing = [{"name": "t", "position": [-4, 4], "velocity": [1, 0]}]
    world = simulate({"position": [1, 0], "range": 5}, targets=passing)
    assert seconds_seen(world) == [2, 3, 4, 5, 6, 7, 8]  # 3² + 4² = 5²


@pytest.mark.parametrize(
    ("bearing", "expected"), [(0, [3, 4, 5, 6, 7]), (90, [8, 9, 10]), (270, [1, 2]), (180, [])]
)
def test_the_field_of_view_is_clockwise_from_north(simulate, bearing, expected):
    passing = [{"name": "t", "position": [-5, 2.5], "velocity": [1, 0]}]
    world = simulate({"field_of_view": {"bearing": bearing, "width": 90}}, targets=passing)
    assert seconds_seen(world) == expected


def test_an_approaching_target_gets_clearer(simulate):
    target = {"name": "t", "class": "a", "position": [0, 50], "velocity": [0, -5]}
    world = simulate({"range_noise": {"reference": 20, "exponent": 2}}, targets=[target])
    features = world.observe(range(2000), "evaluation").observations.reports["eye"].features
    expected = np.maximum(1, np.arange(45, -5, -5) / 20) ** 2
    assert features.reshape(2000, 10, 2).std(axis=(0, 2)) == pytest.approx(expected, rel=0.05)
