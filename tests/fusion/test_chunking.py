"""However reports are cut into parts, down to one at a time, the findings are the same."""

from dataclasses import replace

import numpy as np
import pytest

from fusion_sim.belief import Mass, combine
from fusion_sim.fusion import Changes, Evidence, Fading, Health, Reliability, Status
from fusion_sim.fusion.thresholds import Coverage
from fusion_sim.live import LiveCentre

FORGETTING = [Fading(), Fading(3), Fading(window=4), Fading(2, 5)]
FORGETTING.insert(2, Changes.uniform(4, 6.0, expected=True))
FORGETTING.append(Changes.uniform(4, 15.0, expected=False))
PRESETS = ["dempster", "cautious", "vote", "bayes", "pcr6", "resilient"]
JUMPY = Health(typical=-1.5, spread=0.7, limit=1.5, repeats=0, doubt=0.2)


def outputs(found):
    """Every output of some scenes' findings, (tracks, steps, ...)."""
    parts = [
        {name: getattr(each, name) for name in ("in_set", "came_back", "unknown")}
        | {name: getattr(each.estimates, name) for name in ("conflict", "trust", "status")}
        | {"mass": each.estimates.mass.to_dense()}
        for each in found
    ]
    return {name: np.concatenate([part[name] for part in parts], axis=1) for name in parts[0]}


@pytest.fixture
def centre_for(make_centre):
    def make(preset, forgetting, **parts):
        learned = {
            "margins": np.full((3 if preset == "resilient" else 1, 4), 0.7),
            "misfit_limits": -0.9,
            "coverage": Coverage(np.full((3, 4), 1.2), np.full(3, 0.5), 11, 10**9, 1.0),
        }
        if isinstance(forgetting, Changes):
            learned["changes"], forgetting = forgetting, None
        if preset in ("dempster", "resilient") and not parts:
            learned["conflict_limit"] = 0.5
        if preset in ("dempster", "resilient", "pcr6") and not parts:
            learned["health"] = dict.fromkeys(("esm", "infrared", "radar"), JUMPY)
        return make_centre(preset, Reliability(0.9, 0.6, 0.1, 0.98), forgetting, learned, **parts)

    return make


def with_repeats(evidence):
    radar = evidence["radar"]
    radar.signature[3:8] = radar.signature[3]
    return evidence


def assert_alike_in_any_chunks(follow, centre, evidence, rng):
    whole = outputs(follow(centre, evidence))
    for cuts in (range(1, 15), np.sort(rng.choice(np.arange(1, 15), 3, replace=False))):
        for name, values in outputs(follow(centre, evidence, cuts)).items():
            assert values.astype(float) == pytest.approx(whole[name].astype(float), abs=1e-9), name
    return whole


@pytest.mark.parametrize("forgetting", FORGETTING)
@pytest.mark.parametrize("preset", PRESETS)
def test_scenes_of_any_length(make_evidence, centre_for, follow, preset, forgetting):
    centre, rng = centre_for(preset, forgetting), np.random.default_rng(0)
    for seed in range(3):
        assert_alike_in_any_chunks(follow, centre, with_repeats(make_evidence(seed)), rng)


def test_these_cases_have_all_that_is_to_be_compared(make_evidence, centre_for, follow):
    centre = centre_for("dempster", Fading())
    found = outputs(follow(centre, with_repeats(make_evidence(0))))
    assert set(found["status"].ravel()) == set(Status) and found["trust"].min() < 0.99
    assert all(0 < found[name].mean() < 1 for name in ("in_set", "came_back", "unknown"))


@pytest.mark.parametrize("forgetting", FORGETTING[:3])
def test_sensors_first(evidence, centre_for, follow, forgetting):
    centre = centre_for("resilient", forgetting, order="sensors_first", over_time="pcr6")
    evidence = with_a_punctual_sensor(evidence)
    whole = assert_alike_in_any_chunks(follow, centre, evidence, np.random.default_rng(1))
    for step, estimate in enumerate(push_one_at_a_time(centre, evidence, track=0)):
        assert estimate.mass.to_dense() == pytest.approx(whole["mass"][0, step], abs=1e-9)


def with_a_punctual_sensor(evidence):
    """Live, it is the reports that tell the time."""
    ticks, rng = np.tile(np.arange(1, 31), 2) * 500_000, np.random.default_rng(0)
    looks = rng.exponential(0.1, (60, 2)), rng.normal(size=(60, 4)), np.arange(60.0)
    esm = Evidence(evidence["esm"].sets, np.repeat([0, 1], 30), ticks, ticks, *looks)
    return evidence | {"esm": esm}


def push_one_at_a_time(centre, evidence, track):
    """The live estimates at whole seconds, with a needless read after every report."""
    live = LiveCentre(centre, {sensor: each.sets for sensor, each in evidence.items()}, 1)
    for half_seconds in range(1, 31):
        now = half_seconds / 2
        for sensor, each in evidence.items():
            for row in np.flatnonzero((each.track == track) & (each.arrived == now * 1e6)):
                mass = Mass.from_weights(centre.frame, each.weights[row], each.sets)
                report = sensor, "t", each.measured[row] / 1e6, mass, each.misfit[row]
                assert live.push(*report) and not live.push(*report)
                live.estimate("t", now - 1e-6)
        estimate = live.estimate("t", now)
        if half_seconds % 2 == 0:
            yield estimate


@pytest.mark.parametrize("forgetting", FORGETTING)
@pytest.mark.parametrize("preset", PRESETS)
def test_live_reports_one_at_a_time(make_evidence, centre_for, follow, preset, forgetting):
    evidence = with_a_punctual_sensor(make_evidence(0))
    centre = centre_for(preset, forgetting)
    batch = outputs(follow(centre, evidence))
    for step, estimate in enumerate(push_one_at_a_time(centre, evidence, track=0)):
        expected = {name: values[0, step] for name, values in batch.items()}
        assert estimate.mass.to_dense() == pytest.approx(expected["mass"], abs=1e-9)
        assert estimate.hypotheses == tuple(np.array(list("abcd"))[expected["in_set"]])
        assert estimate.conflict == pytest.approx(expected["conflict"], abs=1e-9)
        assert list(estimate.trust.values()) == pytest.approx(expected["trust"])
        assert estimate.unknown == expected["unknown"]
        assert len(estimate.set_aside) == np.count_nonzero(expected["status"])


@pytest.mark.parametrize("window", [None, 6])
@pytest.mark.parametrize("rule", ["dempster", "cautious"])
def test_masses_whose_weights_are_negative(evidence, make_centre, follow, rule, window):
    centre = make_centre(rule, forgetting=Fading(window=window))
    centre = replace(centre, reliability={"radar": Reliability()})
    frame, timing, rng = centre.frame, evidence["radar"], np.random.default_rng(2)
    shares = rng.uniform(0.3, 0.45, 18)
    masses = Mass(frame, {("a", "b"): shares, ("b", "c"): 0.4, frame.all: 0.6 - shares})
    sets, weights = masses.decompose()
    assert weights.min() < 0
    radar = {"radar": replace(timing, sets=sets, weights=weights)}

    whole = assert_alike_in_any_chunks(follow, centre, radar, rng)["mass"][0]
    for step, estimate in enumerate(push_one_at_a_time(centre, radar, track=0)):
        now = (step + 1) * 1e6
        held = (timing.arrived <= now) & (now - timing.measured < (window or 99) * 1e6)
        rows = np.flatnonzero(held & (timing.track == 0))
        expected = combine(masses[rows], rule) if len(rows) else Mass.vacuous(frame)
        assert whole[step] == pytest.approx(expected.to_dense(), abs=1e-9)
        assert estimate.mass.to_dense() == pytest.approx(expected.to_dense(), abs=1e-9)
