"""Sensors that choose where to look."""

from dataclasses import replace

import numpy as np
import pytest

from fusion_sim import InputError, calibrate, compare, load_recogniser, load_scenario, run, save
from fusion_sim.core import extensions
from fusion_sim.fusion.tasking import Outlook, informed
from fusion_sim.scenes.scene import Aim
from fusion_sim.world import build_world

POLICIES = ("informed", "round_robin", "random")


def strategies(*policies):
    return [{"name": p, "preset": "bayes", "correction": "none", "tasking": p} for p in policies]


def test_each_policy_takes_as_long_as_its_closed_form(spotters):
    scenario = spotters({"capacity": 1, "detection": 0.5}, duration=50, requirements=[])
    result = compare(scenario | {"strategies": strategies(*POLICIES)}, runs=400, jobs=1)
    times = result.runs.groupby("strategy")["time_to_single"].mean()
    # Two looks settle a target. In turn, the second comes 4 s after the first, at 2.5 s on average.
    assert times[list(POLICIES)].tolist() == pytest.approx([2 * 2.5, 2.5 + 4, 8], rel=0.06)
    alone = run(scenario | {"strategies": strategies("random")}, number=7, jobs=1).metrics
    among = result.runs.query("strategy == 'random' and run == 7")
    assert alone["time_to_single"].tolist() == among["time_to_single"].tolist()


def test_a_slewing_sensor_sees_nothing_while_it_turns(spotters, tmp_path):
    targets = [{"name": "t", "count": 3, "position": [0, 1]}, {"name": "u", "position": [0, 9]}]
    result = run(
        spotters({"capacity": 1, "slew": 1.5, "range": 5}, targets=targets, duration=9), jobs=1
    )
    aims = np.array([each.aims["s0"] for each in result.timelines])
    assert aims.sum(axis=0).tolist() == [Aim.TURNING, Aim.TURNING, Aim.LOOKING] * 3
    assert sorted(result.metrics["time_to_single"][:3]) == [3, 6, 9] and not aims[3].any()
    assert tmp_path / "tasking.png" in save(result, tmp_path)


def test_branches_have_the_same_luck_wherever_they_look(small, monkeypatch):
    monkeypatch.setattr("fusion_sim.world.world.STEPPED_REPORTS", 80)  # three steps at a time
    scenario = small(
        {"correlation": 0.5, "link": {"loss": 0.3}}, targets=[{"name": "t", "count": 3}]
    )
    everything = build_world(load_scenario(scenario)).observe(range(4), "evaluation")
    whole = everything.observations.reports["radar"]
    known = dict(
        zip(zip(whole.track, whole.measured, strict=True), whole.features[:, 0], strict=True)
    )
    scenario["sensors"][0]["capacity"] = 2
    source = build_world(load_scenario(scenario)).start(range(4), "evaluation")
    branches, seen = {1: source, -1: source.branch(["radar"])}, {1: set(), -1: set()}
    for until in source.schedule(stepwise=True):
        for sign, branch in branches.items():
            scene = branch.advance(until, lambda *given, sign=sign: sign * given[-1])
            new = scene.observations.reports["radar"]
            keys = list(zip(new.track, new.measured, strict=True))
            assert [known[key] for key in keys] == new.features[:, 0].tolist()
            seen[sign].update(keys)
    assert seen[1] != seen[-1] and seen[1] | seen[-1] == set(known)


def test_informed_goes_where_this_sensor_helps_and_minds_the_turn():
    gap = np.array([[0.0, 9, 9], [0, 0, 9], [0, 9, 0], [0, 9, 1]])
    overlap = np.array([[1, 1, 0.7], [1, 1, 0.7], [0.7, 0.7, 1]])  # it cannot tell 0 from 1
    outlook = Outlook("s", gap, 3.5, gap < 3.5, overlap, np.ones((3, 3)), *np.zeros((3, 4)))
    assert np.argsort(informed(outlook))[2:].tolist() == [2, 3]
    assert informed(replace(outlook, turn=np.array([0, 0, 0, 2.0]))).argmax() == 2
    twins = replace(outlook, overlap=0.7 + 0.3 * np.eye(3), gap=gap[[0, 1, 2, 2]])
    twins = replace(twins, contending=twins.gap < 3.5)
    alone, helped = informed(twins), informed(replace(twins, others=overlap))
    assert alone[1] == pytest.approx(alone[2]) and helped[1] > 3 * helped[2]


def test_a_policy_of_your_own_and_a_wrong_one(spotters, monkeypatch):
    own = {"stare": lambda outlook: -outlook.waited, "wrong": lambda outlook: "there"}
    monkeypatch.setitem(extensions._registered, "tasking", own)
    timelines = run(spotters({"capacity": 1}, strategies=strategies("stare")), jobs=1).timelines
    assert sorted(len(each.looks["s0"].measured) for each in timelines) == [0, 0, 0, 8]
    with pytest.raises(InputError, match="a number for each"):
        run(spotters({"capacity": 1}, strategies=strategies("wrong")), jobs=1)


def test_a_saved_recogniser_directs_a_sensor_live_and_decides(spotters, tmp_path):
    scenario = spotters({"capacity": 1, "slew": 1}, {"detection": 0.1}, costs={"undecided": 0.1})
    live = load_recogniser(calibrate(scenario, jobs=1).save(tmp_path / "r.fsim"))
    live.observe("s1", "known", 1, "c")
    visits = []
    for time in range(2, 6):
        (target,) = live.next_look("s0", ["x", "known", "y"], time)
        if visits[-1:] == [target]:
            live.observe("s0", target, time, "a")
        visits.append(target)
    assert "".join(visits) in ("xxyy", "yyxx")
    assert [live.decide(each) for each in ("x", "known", "new")] == ["a", "c", "(undecided)"]
    with pytest.raises(InputError, match="no `capacity`"):
        live.next_look("s1", ["x"], 6)
