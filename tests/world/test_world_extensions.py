"""Users' own feature models and faults."""

import pickle

import numpy as np
import pytest
from scipy import stats

from fusion_sim.core import extensions
from fusion_sim.core.errors import InputError


def swerling(rng, name, count, means):
    return rng.exponential(means[name], (count, 1))


def saturate(rng, features, seconds, limit):
    return np.where(seconds[:, None] == 5, np.nan, np.minimum(features, limit))


SWERLING = {"model": "swerling", "parameters": {"means": {"a": 1, "b": 5, "c": 20}}}


@pytest.fixture(autouse=True)
def registry(monkeypatch):
    monkeypatch.setitem(extensions._registered, "feature_model", {"swerling": swerling})
    monkeypatch.setitem(extensions._registered, "fault", {"saturate": saturate})


def test_a_custom_model_feeds_the_library_and_the_looks(simulate):
    world = simulate({"features": SWERLING, "bias": 2})
    scene, library = world.observe(range(100), "evaluation"), world.library("eye", 0)
    means = np.array([1, 5, 20])
    looks = (scene.observations.reports["eye"].features[:, 0] - 2) / means[
        scene.truth.report_labels["eye"]
    ]
    assert stats.kstest(looks, "expon").pvalue > 0.001
    assert stats.kstest(library.features[:, 0] / means[library.labels], "expon").pvalue > 0.001
    assert "custom feature model" in world.oracle_obstacle


def test_a_custom_fault_changes_or_withholds_looks_in_its_window(simulate):
    fault = {"kind": "saturate", "start": 4, "end": 7, "parameters": {"limit": -50}}
    world = simulate({"faults": [fault]})
    reports = world.observe([0], "evaluation").observations.reports["eye"]
    assert (reports.measured[(reports.features == -50).all(axis=1)] / 1e6).tolist() == [4, 6]
    assert len(reports.measured) == 9
    assert "'saturate', whose likelihood is not known" in world.oracle_obstacle


def test_a_world_takes_its_extensions_with_it(simulate, by_run, monkeypatch):
    faults = [{"kind": "saturate", "parameters": {"limit": 3}}]
    world = simulate({"features": SWERLING, "faults": faults})
    expected, packed = by_run(world.observe(range(3), "evaluation")), pickle.dumps(world)
    monkeypatch.setattr(extensions, "_registered", {})
    assert by_run(pickle.loads(packed).observe([2], "evaluation"))[2] == expected[2]


@pytest.mark.parametrize("result", [np.zeros(10), np.full((10, 2), np.inf)])
def test_an_unusable_result_names_the_extension(simulate, result):
    extensions.register("feature_model", "broken", lambda rng, name, count: result)
    extensions.register("fault", "broken", lambda rng, features, seconds: result)
    for eye in ({"features": {"model": "broken"}}, {"faults": [{"kind": "broken"}]}):
        with pytest.raises(InputError, match="'broken' must return"):
            simulate(eye).observe([0], "evaluation")


def test_a_bias_must_fit_the_features_of_a_custom_model(simulate):
    with pytest.raises(InputError, match="bias has 2 numbers"):
        simulate({"features": SWERLING, "bias": [1, 2]})
