"""What a centre learns from field runs."""

import numpy as np
from scipy.stats import norm

from fusion_sim import calibrate, load_scenario
from fusion_sim.recogniser.sampling import surveys
from fusion_sim.world import build_world


def test_late_reports_of_an_earlier_class_do_not_count_against_a_sensor():
    """Its looks are independent and its node is calibrated, so five of them are worth five."""
    features = {"mean": {"a": 0, "b": 2}}
    scenario = {
        "duration": 20,
        "classes": ["a", "b"],
        "targets": [{"name": "target", "changes": [{"time": 10}]}],
        "sensors": [{"name": "far", "library": 50, "features": features, "link": {"delay": 5}}],
        "fusion": {"calibration_runs": 100, "field_looks": 1000},
    }
    assert 0.7 < calibrate(scenario).centre.reliability["far"].factor(5) < 1.4


def test_a_vote_has_margins_for_the_day_that_its_decisive_sensor_is_silent():
    """The weak sensor's ballots for the true class often trail by more than −ln(risk) = 3."""
    sensors = [
        {"name": name, "library": 50, "features": {"mean": {"a": 0, "b": apart}}}
        for name, apart in [("decisive", 8), ("weak", 0.2)]
    ]
    fusion = {"calibration_runs": 200, "field_looks": 1000}
    scenario = {"duration": 30, "classes": ["a", "b"], "sensors": sensors, "fusion": fusion}
    without = calibrate(scenario | {"strategies": ["vote"]}).centre.coverage.without
    assert without[0].max() > 6 and without[1].max() < 1


def test_hundreds_of_weak_looks_add_up_to_each_class():
    """A look tells almost nothing, so any offset that the correction leaves decides a track."""
    means = {"a": 0, "b": 0.15, "c": 0.3}
    sensor = {"name": "faint", "features": {"mean": means}}
    scenario = {"duration": 600, "classes": list(means), "sensors": [sensor], "seed": 1}
    live = calibrate(scenario | {"fusion": {"calibration_runs": 3}})
    noise = norm.ppf(np.random.default_rng(0).permutation(600) / 600 + 1 / 1200)[:, None]
    for name, mean in means.items():
        live.observe_many("faint", [name] * 600, range(1, 601), mean + noise)
    assert [live.estimate(name).mass.probability().argmax() for name in means] == [0, 1, 2]


def test_a_surveyed_stretch_ages_only_at_estimates_that_had_a_report():
    """A slow sensor looks at every fifth estimate, so a stretch is as old as it has looks."""
    sensor = {"name": "slow", "period": 5, "confusion": 0.8}
    fusion = {"period": 1, "calibration_runs": 20, "field_looks": 200}
    scenario = {"duration": 30, "classes": ["a", "b"], "sensors": [sensor], "fusion": fusion}
    examples = build_world(load_scenario(scenario)).examples(0)
    survey = surveys((examples, {"it": calibrate(scenario).recogniser}, 0), batch=0)["it"]
    assert set(survey.sampled.age) == {1, 2, 3, 4, 5, 6}
    assert (survey.sampled.age == survey.totals["slow"].looks).all()
