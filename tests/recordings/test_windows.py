"""Raw samples become looks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from fusion_sim.core import extensions
from fusion_sim.recordings import Layout
from fusion_sim.recordings.features import feature_names, features
from fusion_sim.recordings.unlabelled import read_unlabelled
from fusion_sim.scenario import load_scenario, load_table
from fusion_sim.world.replay import Replay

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
    assert not found.filter(like="x2").filter(regex=r"\.(?!mean|p\d)").to_numpy().any()


def test_windows_ignore_the_labels_and_spells_begin_at_the_change(scenario_of, table_of, frame):
    label = (SAMPLE >= 130).astype(int)
    table = table_of(scenario_of(frame.assign(label=label, x=10 * TAKE + label), {"window": 1}))
    first = table.episodes == 0
    assert_allclose(table.times[first], np.arange(6) + 0.98)
    assert_allclose(looks(table)["x.mean"][first], [0, 0, 0.4, 1, 1, 1])
    assert_allclose(table.spells.times, [0, 2.6] * 4)


def test_a_replay_dates_a_change_before_its_first_look(scenario_of, frame):
    source = scenario_of(frame.assign(label=(SAMPLE >= 130).astype(int)), {"window": 2})
    scenario = load_scenario(source | {"fusion": {"period": 1, "grace": 1}})
    replay = Replay(scenario, load_table(scenario))
    truth = replay.observe([0], "evaluation", replay.fold_of(0)).truth
    assert truth.labels[0].tolist() == [0, 0, 1, 1, 1, 1]
    assert truth.changed[0].tolist() == [-1, -1] + [2_600_000] * 4


def test_features_agree_with_scipy_in_any_unit():
    x = np.random.default_rng(0).gamma(2, size=(2, 64))
    x[1] += x[0]

    def named(signals):
        values = features(signals[None], np.array([50.0]), "full")[0]
        return pd.Series(values, feature_names(["a", "b"], "full"))

    found = named(x)
    assert_allclose(found["a.skew"], stats.skew(x[0]))
    assert_allclose(found["b.p25"], stats.scoreatpercentile(x[1], 25))
    assert_allclose(found["a.roughness"], np.abs(x[0, 1:] - x[0, :-1]).mean())
    assert_allclose(found["a~b.correlation"], stats.pearsonr(*x).statistic)
    free = "frequency|centroid|entropy|skew|correlation"
    assert_allclose(named(x * [[1e-9], [1e6]]).filter(regex=free), found.filter(regex=free))


def test_a_wide_sensor_has_as_many_pairs_as_neighbours():
    names = feature_names([f"c{i}" for i in range(100)], "full")
    assert sum("correlation" in name for name in names) == 99


def test_a_layout_saved_by_the_first_release_keeps_its_six_features(frame):
    saved = {"sensors": [{"name": "s", "columns": ["x"], "window": 2}], "time": "t"}
    table = read_unlabelled(Layout.model_validate(saved), frame[TAKE == 0])
    six = ("mean", "std", "peak", "frequency", "centroid", "entropy")
    assert table.columns["s"] == tuple(f"x.{name}" for name in six)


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
