import pickle

import numpy as np
import pytest

from fusion_sim import Frame, LiveCentre, Mass, combine
from fusion_sim.fusion import Reliability, live
from fusion_sim.scenario import Forgetting

FRAME = Frame(["tank", "truck", "car"])


@pytest.mark.parametrize(
    "forgetting", [Forgetting(), Forgetting(half_life=3), Forgetting(half_life=2, window=4)]
)
@pytest.mark.parametrize("preset", ["dempster", "cautious", "vote", "bayes", "pcr6", "resilient"])
def test_live_equals_batched(evidence, make_centre, preset, forgetting):
    margins = np.full((3 if preset == "resilient" else 1, 4), 0.7)
    centre = make_centre(preset, Reliability(0.9, 0.6, 0.1, 0.98), forgetting, margins)
    batched, pushed = centre.estimate(evidence), LiveCentre(centre)
    for step, now in enumerate(evidence.times[1]):
        for sensor, each in evidence.sensors.items():
            # Two seconds' worth, so that every report also comes a second time.
            for row in np.flatnonzero((now - 2e6 < each.arrived) & (each.arrived <= now)):
                mass = Mass.from_weights(evidence.frame, each.weights[row], each.sets)
                time = each.measured[row] / 1e6
                pushed.push(sensor, int(each.track[row]), time, mass, each.misfit[row])
        estimate = pushed.estimate(1, now / 1e6)
        assert estimate.mass.to_dense() == pytest.approx(batched.mass[1, step].to_dense(), abs=1e-9)
        assert estimate.hypotheses == tuple(np.array(list("abcd"))[batched.in_set[1, step]])
        assert estimate.conflict == pytest.approx(batched.conflict[1, step], abs=1e-9)


def test_any_masses_fuse_as_by_dempsters_rule():
    dense = np.random.default_rng(1).dirichlet(np.ones(7), 5)
    masses = list(Mass.from_dense(FRAME, np.pad(dense, [(0, 0), (1, 0)])))
    centre = LiveCentre.plain(FRAME, ["radar", "camera"])
    for time, mass in enumerate(masses):
        centre.push(["radar", "camera"][time % 2], "t", time, mass)
    assert centre.estimate("t").mass.to_dense() == pytest.approx(combine(masses).to_dense())


def test_contradicting_certainties_give_total_conflict_and_no_error():
    centre = LiveCentre.plain(FRAME, ["radar", "camera"])
    centre.push("radar", "t", 1, Mass(FRAME, {"tank": 1}))
    centre.push("camera", "t", 1, Mass(FRAME, {"car": 1}))
    assert centre.estimate("t").conflict == pytest.approx(1)
    assert centre.estimate("t").mass.probability() == pytest.approx([0.5, 0, 0.5], abs=1e-6)


@pytest.mark.parametrize("forgetting", [{}, {"half_life": 5}, {"window": 5}])
def test_what_is_held_does_not_grow(monkeypatch, forgetting):
    monkeypatch.setattr(live, "REMEMBERED_TIMES", 20)
    centre = LiveCentre.plain(FRAME, ["radar"], **forgetting)
    report, sizes = Mass(FRAME, {"tank": 0.1, FRAME.all: 0.9}), []
    for time in range(1, 301):
        assert centre.push("radar", "t", time, report)
        sizes.append(len(pickle.dumps(centre)))
    assert sizes[299] <= sizes[49] * 1.05
    assert not centre.push("radar", "t", 3, report)


def test_wrong_reports_are_refused_and_change_nothing():
    centre = LiveCentre.plain(FRAME, ["radar"])
    report = Mass(FRAME, {"tank": 0.5, FRAME.all: 0.5})
    for arguments, cause in [
        (("sonar", "t", 1, report), "unknown sensor 'sonar'"),
        (("radar", "t", np.nan, report), "finite"),
        (("radar", "t", 1, Mass.vacuous(Frame(["x", "y"]))), "one mass on"),
    ]:
        with pytest.raises(ValueError, match=cause):
            centre.push(*arguments)
    assert centre.push("radar", "t", 1, report)
    with pytest.raises(ValueError, match="already fused"):
        centre.estimate("t", 0.5)
    assert centre.estimate("t").mass.belief("tank") == pytest.approx(0.5)
