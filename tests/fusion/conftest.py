from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from fusion_sim.belief import Frame
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND
from fusion_sim.fusion import Evidence, Fading, Fuser, Memory, Reliability
from fusion_sim.recogniser import resolve
from fusion_sim.scenario import Strategy, filled_in, load_scenario

FRAME = Frame(["a", "b", "c", "d"])
SINGLES = (("a",), ("b",), ("c",), ("d",))
SETS = {"esm": (("a", "b"), ("c", "d")), "infrared": SINGLES, "radar": SINGLES}
TIMES = np.tile(np.arange(1, 16) * TICKS_PER_SECOND, (2, 1))


@pytest.fixture
def make_evidence():
    """Two tracks; reports come up to four seconds late, and out of order."""

    def make(seed=0):
        rng, sensors = np.random.default_rng(seed), {}
        for name, sets in SETS.items():
            measured = np.concatenate([np.sort(rng.choice(20, 9, replace=False)) + 1 for _ in "12"])
            arrived = measured + rng.integers(0, 9, 18)
            sensors[name] = Evidence(
                sets,
                np.repeat([0, 1], 9),
                measured * TICKS_PER_SECOND // 2,
                arrived * TICKS_PER_SECOND // 2,
                rng.exponential(0.5, (18, len(sets))),
                rng.normal(size=(18, 4)),
                np.arange(18.0),
            )
        return sensors

    return make


@pytest.fixture
def evidence(make_evidence):
    return make_evidence()


@pytest.fixture
def make_centre():
    def make(preset="dempster", worth=None, forgetting=None, learned=None, **parts):
        strategy = filled_in(Strategy(name="trial", preset=preset, **parts))
        sensors = [{"name": name, "confusion": 0.5} for name in SETS]
        scenario = {"classes": list(FRAME.classes), "duration": 1, "sensors": sensors}
        blueprint = resolve(strategy, load_scenario(scenario))
        return replace(
            blueprint.centre,
            reliability=dict.fromkeys(SETS, worth or Reliability()),
            forgetting=forgetting or Fading(),
            **(learned or {}),
        )

    return make


@pytest.fixture
def follow():
    """A centre's findings on estimates a second apart, in scenes that start at the steps `cuts`."""

    def follow(centre, evidence, cuts=(), times=TIMES):
        memories = {s: Memory(centre.frame, centre.retention(s), len(times)) for s in evidence}
        fuser, found, before = Fuser(centre, len(times)), [], -1
        for start, stop in pairwise([0, *cuts, times.shape[1]]):
            due, until = times[:, start:stop], times[0, stop - 1]
            for sensor, each in evidence.items():
                news = each[(before < each.arrived) & (each.arrived <= until)]
                memories[sensor].advance(news, due)
            awaited = min(
                e.measured[e.arrived > until].min(initial=NEVER) for e in evidence.values()
            )
            found.append(fuser.advance(memories, due, np.ones(due.shape, bool), awaited))
            before = until
        return found

    return follow


@pytest.fixture
def estimate(follow):
    return lambda centre, evidence: follow(centre, evidence)[0].estimates
