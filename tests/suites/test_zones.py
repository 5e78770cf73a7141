"""Deadlines at lines and polygons, against small steps along the path."""

import numpy as np
import pytest
from matplotlib.path import Path as Outline

from fusion_sim import ScenarioError, compare, load_scenario
from fusion_sim.scenario import Zone
from fusion_sim.world import zones
from fusion_sim.world.course import Path

NOTCHED = [(-2, -2), (2, -2), (2, 2), (0, -1), (-2, 2)]


def test_a_path_reaches_a_polygon_when_small_steps_first_find_it_inside():
    rng = np.random.default_rng(0)
    seconds, since = np.sort(rng.uniform(0, 10, (60, 3))), rng.uniform(0, 5, 60)
    path = Path(seconds, rng.uniform(-5, 5, (60, 3, 2)), np.zeros((60, 2)))
    times = since[:, None] + np.arange(0, 10, 0.001)
    inside = np.array([Outline(NOTCHED).contains_points(each) for each in path.at(times)])
    expected = np.where(inside, times, np.inf).min(axis=1)
    assert (expected == since).any() and np.isinf(expected).any()
    assert zones.reaches(path, Zone(polygon=NOTCHED), since) == pytest.approx(expected, abs=0.002)


def test_a_line_is_crossed_only_between_its_ends():
    starts = np.array([[0, 10], [1, -4], [1.5, 10], [0, 10]], float)
    path = Path(np.zeros((4, 1)), starts[:, None], np.array([[0, -2], [0, 1], [0, -2], [1, 0]]))
    line = Zone(line=[(-1, 0), (0, 0), (0, 0), (1, 0)])
    assert zones.reaches(path, line, np.zeros(4)).tolist() == [5, 4, np.inf, np.inf]
    assert zones.distance(np.array([[0.5, 3], [4, -4]]), line).tolist() == [3, 5]


def approaching(spotters, before):
    return spotters(
        {"detection": 0.3},
        targets=[{"name": "t", "count": 4, "position": [0, 35], "velocity": [0, -10]}],
        requirements=[{"name": "r", "declare": "bad", "before": before, "probability": 0.5}],
    )


def test_three_looks_come_before_the_line_and_later_ranges_are_negative(spotters):
    result = compare(approaching(spotters, {"line": [[-5, 0], [5, 0]]}), runs=300, jobs=1)
    assert result.requirements["mean"][0] == pytest.approx(1 - 0.7**3, abs=0.05)
    declared = result.declarations.dropna(subset="time")
    assert declared["range"].to_numpy() == pytest.approx(35 - 10 * declared["time"].to_numpy())


@pytest.mark.parametrize(
    ("before", "message"),
    [
        ({"position": [1, 1]}, "found none"),
        ({"range": 1, "line": [[0, 0], [1, 1]]}, "found 'range', 'line'"),
        ({"line": [[1, 1], [1, 1]]}, "at least 2 different points"),
        ({"polygon": [[0, 0], [1, 1]]}, "at least 3 different points"),
        ({"line": [[0, 0], [1, 1]], "position": [1, 1]}, "has no effect on a line"),
    ],
)
def test_a_zone_has_one_shape(spotters, before, message):
    with pytest.raises(ScenarioError, match=message):
        load_scenario(approaching(spotters, before))
