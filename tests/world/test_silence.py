"""A look that detects nothing, as a report of nothing."""

import numpy as np
import pytest

SECOND = 1_000_000
DETECTION = np.array([0.1, 0.5, 0.9])
DARK = {"detection": dict(zip("abc", DETECTION.tolist(), strict=True)), "silence": "evidence"}


def reports(world, runs=20, oracle=False):
    return world.observe(range(runs), "evaluation", oracle=oracle).observations.reports["eye"]


def test_every_look_is_reported_and_the_detections_stay_as_they_were(simulate):
    every, plain = reports(simulate(DARK)), reports(simulate(DARK | {"silence": "ignored"}))
    detected = every[~np.isnan(every.features[:, 0])]
    assert len(every.track) == 200 > len(plain.track)
    assert (detected.measured == plain.measured).all()
    assert (detected.features == plain.features).all()


def test_an_outage_is_silence_and_a_lost_report_is_not(simulate):
    down = reports(simulate(DARK | {"faults": ["outage"]}))
    assert down.features.shape == (200, 2) and np.isnan(down.features).all()
    assert not len(reports(simulate(DARK | {"link": {"loss": 1}})).track)


def test_silence_is_reported_only_where_every_class_would_be_seen(simulate):
    target = {"name": "t", "class": "c", "position": [0, 10], "velocity": [0, -1], "leaves": 9}
    eye = DARK | {"range": {"a": 3, "b": 8, "c": 8}, "faults": ["outage"]}
    assert (reports(simulate(eye, targets=[target]), 1).measured // SECOND).tolist() == [7, 8, 9]


def test_only_the_target_that_a_sensor_is_turned_to_can_be_silent(simulate):
    world = simulate(DARK | {"capacity": 1}, targets=["p", "q"])
    source = world.start([0], "evaluation")
    scene = source.advance(10 * SECOND, lambda sensor, waited, turn, lots: np.array([0.0, 1.0]))
    assert scene.observations.reports["eye"].track.tolist() == [1] * 10


def test_the_oracle_takes_silence_as_one_more_column_of_the_matrix(simulate):
    eye = DARK | {"features": None, "confusion": 0.8, "faults": [{"kind": "outage", "start": 8}]}
    heard = reports(simulate(eye), oracle=True)
    declared = np.full((3, 3), 0.1) + 0.7 * np.eye(3)
    matrix = np.column_stack([DETECTION[:, None] * declared, 1 - DETECTION])
    expected = matrix.T[np.nan_to_num(heard.features[:, 0], nan=3).astype(int)]
    expected[heard.measured >= 8 * SECOND] = 1
    assert np.exp(heard.log_likelihoods) == pytest.approx(expected)
