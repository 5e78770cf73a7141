"""Raw samples become looks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fusion_sim.core import extensions
from fusion_sim.recordings.unlabelled import read_unlabelled

TAKE, SAMPLE = np.divmod(np.arange(4 * 320), 320)  # 6.4 s at 50 Hz
HERTZ = np.array([2.1, 7.3])


@pytest.fixture
def frame():
    noise = np.random.default_rng(0).normal(0, 0.05, len(TAKE))
    x = 5 + 2 * np.sin(2 * np.pi * HERTZ[TAKE % 2] * SAMPLE / 50 + TAKE) + noise
    return pd.DataFrame({"take": TAKE, "t": 1.7e9 + SAMPLE / 50, "label": TAKE % 2, "x": x})


def looks(table):
    return pd.DataFrame(table.features["s"], columns=table.columns["s"])


def test_tones_of_one_level_are_told_apart(scenario_of, table_of, frame):
    table = table_of(scenario_of(frame, {"window": 2}))
    assert_allclose(table.times, [1.98, 3.98, 5.98] * 4)
    assert table.unused == {"s": {"in a window with too few samples": 80}}
    for name, value in {"mean": 5, "std": 2**0.5, "peak": 2}.items():
        assert_allclose(looks(table)[f"x.{name}"], value, atol=0.3)
    for name in ("frequency", "centroid"):
        assert_allclose(looks(table)[f"x.{name}"], HERTZ[table.labels], atol=0.1)


def test_noise_has_more_entropy_than_a_tone_and_a_constant_none(scenario_of, table_of, frame):
    noise = np.random.default_rng(0).normal(size=len(TAKE))
    found = looks(table_of(scenario_of(frame.assign(x1=noise, x2=0.1), {"window": 2})))
    assert found["x1.entropy"].min() > 0.85 > 0.6 > found["x.entropy"].max()
    assert not found.filter(like="x2").drop(columns="x2.mean").to_numpy().any()


def test_a_window_spans_neither_episodes_nor_labels(scenario_of, table_of, frame):
    label = (SAMPLE >= 130).astype(int)
    table = table_of(scenario_of(frame.assign(label=label, x=10 * TAKE + label), {"window": 1}))
    assert_array_equal(looks(table)["x.mean"], 10 * table.episodes + table.labels)
    assert_allclose(table.times[table.episodes == 0], [0.98, 1.98, 3.58, 4.58, 5.58, 6.38])


def test_a_slow_sensor_beside_a_windowed_one(scenario_of, table_of, frame):
    source = scenario_of(frame.assign(y=frame["x"].where(SAMPLE % 150 == 0)), {"window": 3})
    source["sensors"].append({"name": "slow", "columns": "y"})
    table = table_of(source)
    assert_allclose(table.times[:5], [0, 2.98, 3, 5.98, 6])
    assert np.isnan(table.features["slow"][:5, 0]).tolist() == [False, True, False, True, False]


def test_samples_that_are_all_empty_are_refused(scenario_of, problems, frame):
    (problem,) = problems(scenario_of(frame.assign(x=np.nan), {"window": 2}))
    assert "no row has all the cells" in problem.message


def test_a_new_recording_gets_the_same_looks(scenario_of, table_of, frame):
    table = table_of(scenario_of(frame, {"window": 2}))
    new = read_unlabelled(table.layout, frame[TAKE == 3].drop(columns=["take", "label"]))
    assert_allclose(new.features["s"], table.features["s"][table.episodes == 3])


def test_the_users_own_features(scenario_of, table_of, problems, frame, monkeypatch):
    source = scenario_of(frame, {"window": 2, "window_features": "ends"})
    assert "unknown window function 'ends'" in problems(source)[0].message

    def register(function):
        monkeypatch.setitem(extensions._registered, "window_features", {"ends": function})

    register(lambda samples, times: {"first": samples[0, 0], "span": times[-1]})
    found = looks(table_of(source))
    assert_allclose(found["first"][:3], frame["x"][:300:100])
    assert_allclose(found["span"], 1.98)
    register(lambda samples, times: samples[samples > 6])
    assert "the same features for every window" in problems(source)[0].message
