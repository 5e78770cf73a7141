import numpy as np
import pandas as pd
import pytest

from fusion_sim import Strategy, calibrate, compare, load_recogniser

MEANS = {"a": [0, 0], "b": [1, 0], "c": [0, 1]}
SCENARIO = {
    "duration": 8,
    "classes": list(MEANS),
    "sensors": [{"name": name, "features": {"mean": MEANS}, "library": 30} for name in "rst"],
    "fusion": {"calibration_runs": 900, "field_looks": 1000},
}


def test_each_tuned_number_reaches_its_stage_and_is_saved(tmp_path):
    tuning = {"slack": 2, "doubt": 0.5, "misfit_cap": 3, "change_allowance": 0.1}
    tuning |= {"prior_spread": 1e-6, "sensor_spread": 1e-6, "confidence": 0}
    usual = calibrate(SCENARIO, jobs=1).centre
    calibrate(SCENARIO, Strategy(name="own", tuning=tuning), jobs=1).save(tmp_path / "own")
    own = load_recogniser(tmp_path / "own").centre
    assert (own.health["r"].slack, own.health["r"].doubt, own.changes.allowance) == (2, 0.5, 0.1)
    assert own.health["r"].limit < usual.health["r"].limit
    assert own.conflict_doubt == own.conflict_limit / 2 < np.inf
    assert [each.scale for each in own.reliability.values()] == pytest.approx([1] * 3, abs=1e-3)
    assert own.margins.mean() < usual.margins.mean()


def test_strategies_that_differ_in_tuning_do_not_share_their_health():
    jumpy = Strategy(name="jumpy", tuning={"doubt": 1e-3})
    both, alone = (
        compare(SCENARIO, strategies, 60, jobs=1).runs.groupby("strategy")["final_set_size"].mean()
        for strategies in (["dempster", jumpy], [jumpy])
    )
    assert both["jumpy"] == alone["jumpy"] > both["dempster"]


def test_ten_rows_seldom_call_a_known_class_a_stranger():
    strange = []
    for seed in range(4):
        rng, labels = np.random.default_rng(seed), np.arange(110) % 2
        rows = pd.DataFrame(rng.normal(size=(110, 2)) + 2 * labels[:, None], columns=["x", "y"])
        scenario = {
            "duration": 1,
            "data": {"file": rows[:10].assign(label=labels[:10]), "folds": 2},
            "sensors": [{"name": "s", "columns": ["x", "y"]}],
            "fusion": {"calibration_runs": 400},
        }
        live = calibrate(scenario, jobs=1)
        live.observe_many("s", range(100), np.ones(100), rows[10:])
        strange += [live.estimate(target).unknown for target in range(100)]
    assert np.mean(strange) <= 0.02


def test_classes_that_one_day_alone_shows_do_not_make_the_sensors_look_worthless():
    """Held out, that day is scored by nodes that know only the class of the other days."""
    rng, label = np.random.default_rng(0), np.r_[np.arange(300) // 25 % 3, np.zeros(300, int)]
    table = pd.DataFrame(rng.normal(size=(600, 2)) + 4 * label[:, None], columns=["x", "y"])
    table = table.assign(label=label, day=np.arange(600) // 150, time=np.arange(600) % 150)
    scenario = {
        "data": {"file": table, "episode": "day", "time": "time", "folds": 2},
        "sensors": [{"name": name, "columns": name} for name in "xy"],
    }
    live = calibrate(scenario, Strategy(name="apart", fuses="evidence"), fold=0, jobs=1)
    assert min(each.scale for each in live.centre.reliability.values()) > 0.9
