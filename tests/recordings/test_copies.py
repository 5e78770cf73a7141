"""Copies of an episode share a group, and episodes that are merely alike do not."""

import numpy as np
import pandas as pd
import pytest


def recording(episodes):
    frames = [
        pd.DataFrame({"take": take, "t": 9 * take + np.arange(len(x)), "label": take % 2, "x": x})
        for take, x in enumerate(episodes)
    ]
    return pd.concat(frames)


@pytest.fixture
def originals():
    return list(np.random.default_rng(0).normal(size=(10, 20)).round(3))


def together(table):
    """The sets of episodes that share a group."""
    sets = [set(table.episodes[table.groups == group]) for group in range(len(table.group_names))]
    return [episodes for episodes in sets if len(episodes) > 1]


def test_shifted_relabelled_and_overlapping_copies(scenario_of, table_of, originals):
    fresh = np.random.default_rng(1).normal(size=(2, 20))
    added = [
        originals[1],  # under the other label, and at other times
        originals[2][5:13],
        np.r_[originals[3][8:], fresh[0, :8]],
        np.r_[originals[4][15:], fresh[1, :15]],  # only a quarter
    ]
    table = table_of(scenario_of(recording(originals + added)))
    assert together(table) == [{1, 10}, {2, 11}, {3, 12}]
    assert table.copies == (("1", "10"), ("2", "11"), ("3", "12"))


def test_copies_join_the_groups_that_they_are_in(scenario_of, table_of, originals):
    frame = recording([*originals[:7], originals[0]])
    table = table_of(scenario_of(frame.assign(person=frame["take"] // 2), group="person"))
    assert together(table) == [{0, 1, 6, 7}, {2, 3}, {4, 5}]
    assert table.group_names == ("0 + 3", "1", "2")


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.integers(0, 2, 8),
        lambda rng: rng.normal(size=6).round(),
        lambda rng: np.full(30, rng.integers(0, 50)),
        lambda rng: rng.random(60) < 0.03,
        lambda rng: (20 + np.cumsum(rng.normal(0, 0.05, 30)) + rng.normal()).round(1),
    ],
    ids=["two levels", "rounded noise", "at rest", "rare events", "slow drift"],
)
def test_coarse_sensors_make_no_copies(scenario_of, table_of, draw):
    rng = np.random.default_rng(0)
    assert table_of(scenario_of(recording([1.0 * draw(rng) for _ in range(200)]))).groups is None


def test_a_long_copy_shows_even_on_a_coarse_sensor(scenario_of, table_of):
    episodes = list(np.random.default_rng(0).integers(0, 3, (8, 200)))
    assert together(table_of(scenario_of(recording([*episodes, episodes[3][50:]])))) == [{3, 8}]


def test_too_few_originals_are_refused_with_the_reason(scenario_of, problems, originals):
    (problem,) = problems(scenario_of(recording(originals[:2] * 2), folds=3))
    assert "copies, such as episodes '0', '2', are one group" in problem.message


@pytest.mark.parametrize("rows", [1, 3])
def test_copies_of_episodes_too_short_to_surprise(scenario_of, table_of, rows):
    episodes = list(np.random.default_rng(0).normal(size=(20, rows)).round(6))
    table = table_of(scenario_of(recording(episodes + episodes[:2])))
    assert together(table) == [{0, 20}, {1, 21}]
