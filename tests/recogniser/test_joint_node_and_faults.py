import numpy as np
import pandas as pd

from fusion_sim import calibrate

MEANS = np.array([[0, 0, 0], [1, -1, 0], [0, 1, 1.5]])


def episode(seed):
    """The sensors share most of their noise, so that a joint node is worth much."""
    rng = np.random.default_rng(seed)
    label = rng.integers(3, size=3).repeat(15)
    looks = MEANS[label] + 0.7 * rng.normal(size=(45, 3)) + 1.5 * rng.normal(size=(45, 1))
    return pd.DataFrame(looks, columns=list("abc")).assign(case=seed, time=range(45), label=label)


def test_a_stuck_sensor_that_reports_late_has_no_say_through_the_joint_node():
    table = pd.concat(map(episode, range(30)))
    scenario = {
        "data": {"file": table, "episode": "case", "time": "time"},
        "sensors": [{"name": name, "columns": name} for name in "abc"],
        "fusion": {"period": 1, "grace": 3},
    }
    live, final = calibrate(scenario, jobs=1), {}
    assert live.centre.joint is not None
    for stuck_at in -4.0, 4.0:
        looks = episode(99)
        looks.loc[5:, "b"] = stuck_at
        for now in range(45):
            live.observe("a", stuck_at, now, [looks["a"][now]])
            live.observe("c", stuck_at, now, [looks["c"][now]])
            if now >= 3:
                live.observe("b", stuck_at, now - 3, [looks["b"][now - 3]])
            estimate = live.estimate(stuck_at)
        assert estimate.set_aside == {"b": "stuck"}
        final[stuck_at] = estimate.mass.probability()
    assert np.abs(final[-4] - final[4]).max() < 0.05
