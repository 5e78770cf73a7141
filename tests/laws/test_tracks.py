"""On random geometries, the promise holds through association and the sets stay small."""

import numpy as np
import pytest

from fusion_sim import compare

pytestmark = pytest.mark.statistical

RUNS, RISK = 250, 0.05


def encounter(seed):
    """Two boats come from anywhere, keep company for a time, and part 25 s before the end."""
    rng = np.random.default_rng(seed)
    noise, met, drift = rng.uniform(4, 10), rng.uniform(15, 24), rng.uniform(-6, 6, 2)
    came, went = rng.uniform(0, 2 * np.pi, 2)

    def boat(name, side):
        before, after = (side * np.array([np.sin(a), np.cos(a)]) for a in (came, went))
        aside = {0: 7 * met * before, met: before, 25: after, 50: 7 * 25 * after}
        places = {time: (time * drift + offset).tolist() for time, offset in aside.items()}
        return {"name": name, "waypoints": [{"time": t, "position": p} for t, p in places.items()]}

    # One look tells the last class from the rest, so a swap that goes unnoticed leaves a huge gap.
    features = {"mean": {"a": [0, 0], "b": [2, 0], "c": [0, 2], "d": [5, 5]}}
    radar = {"name": "radar", "position": [0, -800], "range": 1600, "detection": 0.9}
    radar |= {"measures": {"range": noise, "bearing": noise / 15}, "clutter": rng.uniform(0, 3)}
    radar |= {"features": features, "node": "gaussian_bayes"}
    ear = {"name": "ear", "position": rng.uniform(500, 900, 2).tolist(), "period": 2}
    ear |= {"measures": {"bearing": 1.5}, "clutter": 0.5, "confusion": 0.6}
    return {
        "seed": seed,
        "duration": 50,
        "classes": list("abcd"),
        "targets": [boat("one", 1), boat("other", -1)],
        "sensors": [radar, ear],
        "fusion": {"risk": RISK, "calibration_runs": 320},
        "strategies": [
            {"name": name, "association": name} for name in ("known", "aided", "position")
        ],
    }


@pytest.fixture(scope="module")
def results():
    """By geometry, each strategy's means."""
    runs = [compare(encounter(seed), runs=RUNS, jobs=1).runs for seed in range(4)]
    return [each.groupby("strategy").mean(numeric_only=True) for each in runs]


@pytest.mark.parametrize("strategy", ["aided", "position"])
def test_the_true_class_is_lost_at_most_at_the_risk(results, strategy):
    lost = np.array([each.loc[strategy, "true_class_lost"] for each in results])
    error = np.sqrt(RISK * (1 - RISK) / RUNS)  # as if the two boats of a run were lost together
    assert 0.005 < lost.mean() <= RISK + 2 * error / np.sqrt(len(lost))
    assert lost.max() <= RISK + 3 * error


def test_the_sets_shrink_again_when_the_boats_have_parted(results):
    for each in results:
        spare = each["final_set_size"] - each.loc["known", "final_set_size"]
        assert each.loc["known", "final_set_size"] <= 1.05 and each.loc["aided", "swapped"] > 0.1
        assert each.loc["aided", "accuracy"] >= 0.95
        assert each.loc["aided", "final_set_size"] <= 1.3
        assert spare["aided"] <= spare["position"] / 2
