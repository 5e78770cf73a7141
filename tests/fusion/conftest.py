import numpy as np
import pytest

from fusion_sim.belief import Frame
from fusion_sim.clock import TICKS_PER_SECOND
from fusion_sim.fusion import Centre, Evidence, Reliability, SensorEvidence
from fusion_sim.fusion.learning import rule_named
from fusion_sim.scenario import Forgetting, Strategy, filled_in

FRAME = Frame(["a", "b", "c", "d"])
SINGLES = (("a",), ("b",), ("c",), ("d",))
SETS = {"esm": (("a", "b"), ("c", "d")), "infrared": SINGLES, "radar": SINGLES}


@pytest.fixture
def evidence():
    """Two tracks and fifteen estimates; reports come up to four seconds late, and out of order."""
    rng = np.random.default_rng(0)
    sensors = {}
    for name, sets in SETS.items():
        measured = np.concatenate([np.sort(rng.choice(20, 9, replace=False)) + 1 for _ in "12"])
        arrived = measured + rng.integers(0, 9, 18)
        sensors[name] = SensorEvidence(
            sets,
            np.repeat([0, 1], 9),
            measured * TICKS_PER_SECOND // 2,
            arrived * TICKS_PER_SECOND // 2,
            rng.exponential(0.5, (18, len(sets))),
            rng.normal(size=(18, 4)),
        )
    return Evidence(FRAME, np.tile(np.arange(1, 16) * TICKS_PER_SECOND, (2, 1)), sensors)


@pytest.fixture
def make_centre():
    def make(preset="dempster", worth=None, forgetting=None, margins=None, **parts):
        strategy = filled_in(Strategy(name="trial", preset=preset, **parts))
        return Centre(
            FRAME,
            strategy,
            dict.fromkeys(SETS, worth or Reliability()),
            forgetting or Forgetting(),
            rule_named(strategy.over_sensors),
            rule_named(strategy.over_time),
            margins,
        )

    return make
