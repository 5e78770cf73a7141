"""The monitor against the same test done one look at a time."""

from dataclasses import replace

import numpy as np
import pytest

from fusion_sim.belief import Frame
from fusion_sim.fusion import Centre, Evidence, Fuser, Health, Memory, Reliability, Status
from fusion_sim.fusion.health import IN_DOUBT, Looks
from fusion_sim.fusion.thresholds import Coverage

FRAME, SETS = Frame(["a", "b"]), (("a",), ("b",))
SLACK, FALSE_TRIPS = 0.75, 0.01
HEALTH = Health(limit=4, repeats=0, slack=SLACK, doubt=0.2)
TIMES = np.arange(1, 61)[None] * 10**6


def looks(misfit, seed=0):
    weights = np.random.default_rng(seed).exponential(0.2, (60, 2))
    return Evidence(SETS, np.zeros(60, int), TIMES[0], TIMES[0], weights, misfit, np.arange(60.0))


def sound(seed):
    return np.random.default_rng(seed).uniform(-1, 0.5, (60, 2))


def watching(*sensors):
    return Centre(
        FRAME, dict.fromkeys(sensors, Reliability()), health=dict.fromkeys(sensors, HEALTH)
    )


@pytest.mark.parametrize("seed", range(5))
def test_an_erratic_sensor_is_set_aside_from_where_its_trouble_began(follow, seed):
    jammed = (np.arange(60) // 12 % 2)[:, None]
    bad = looks(np.random.default_rng(seed).normal(2 * jammed, 1, (60, 2)))
    (found,) = follow(watching("bad", "good"), {"bad": bad, "good": looks(sound(9))}, times=TIMES)
    level, erratic, cleared, on_trial, history = 0, False, 0, 0, []
    for step in range(60):
        level = min(max(level + bad.misfit[step].min() - SLACK, 0), 4)
        erratic = level == 4 or (erratic and level > 0)
        on_trial = 0 if erratic else on_trial + bad.weights[step]
        if level == 0:
            cleared, on_trial = cleared + on_trial, 0
        history.append(erratic)
        expected = np.zeros(2) + cleared + on_trial
        assert found.estimates.opinions["bad"].weights[0, step] == pytest.approx(expected)
    assert (found.estimates.status[0, :, 0] == Status.ERRATIC).tolist() == history
    assert np.abs(np.diff(history)).sum() >= 2


@pytest.mark.parametrize("repeats", [0, 2])
@pytest.mark.parametrize("scene", [1, 7])
def test_reports_that_come_a_few_at_a_time_meet_the_same_verdicts(follow, repeats, scene):
    """Two long tracks: sound for long, and then jammed and stuck in turn."""
    rng, step = np.random.default_rng(0), np.tile(np.arange(300), 2)
    track, ticks = np.repeat([0, 1], 300), (step + 1) * 10**6
    misfit = rng.normal(2.0 * (step // 20 == 7 + track)[:, None], 1, (600, 2))
    signature = np.where((step // 6 == 40 + track) | (step // 2 == 50), -1.0, step)
    reports = Evidence(SETS, track, ticks, ticks, rng.random((600, 2)), misfit, signature)
    centre = Centre(FRAME, {"s": Reliability()}, health={"s": replace(HEALTH, repeats=repeats)})
    whole, parts = (
        [f.estimates.totals["s"] for f in follow(centre, {"s": reports}, at, ticks.reshape(2, -1))]
        for at in ((), range(scene, 300, scene))
    )
    assert set(whole[0].status.flat) == {IN_DOUBT, Status.SOUND, Status.STUCK, Status.ERRATIC}
    for name in ("status", "weights", "suspect"):
        joined = np.concatenate([getattr(each, name) for each in parts], axis=1)
        assert joined == pytest.approx(getattr(whole[0], name))


def test_centres_that_share_memories_each_judge_who_is_to_blame():
    far = looks(np.full((60, 2), 4.0))
    evidence = {"x": far, "y": looks(sound(1)), "z": looks(sound(2))}
    memories = {s: Memory(FRAME, watching(s).retention(s), 1) for s in evidence}
    for sensor, memory in memories.items():
        memory.advance(evidence[sensor], TIMES)
    outvoted, alone, again = (
        Fuser(watching(*sensors), 1).advance(memories, TIMES, TIMES > 0).estimates.opinions["x"]
        for sensors in ("xyz", "x", "xy")
    )
    assert not outvoted.weights[0, -1].any() and (again.weights == outvoted.weights).all()
    assert alone.weights[0, -1] == pytest.approx(far.weights.sum(axis=0))


def test_repeats_count_once_and_the_sensor_is_called_stuck(follow):
    stuck = looks(sound(1))
    stuck.signature[10:20] = stuck.signature[9]
    (found,) = follow(watching("s"), {"s": stuck}, times=TIMES)
    assert np.flatnonzero(found.estimates.status[0]).tolist() == list(range(11, 20))
    expected = np.delete(stuck.weights, range(10, 20), axis=0).sum(axis=0)
    assert found.estimates.opinions["s"].weights[0, -1] == pytest.approx(expected)


def test_when_most_sensors_are_erratic_none_is_set_aside(follow):
    far = {name: looks(np.full((60, 2), 4.0), seed) for seed, name in enumerate("xy")}
    (found,) = follow(watching(*"xyz"), far | {"z": looks(sound(2))}, times=TIMES)
    assert not found.estimates.status.any()
    assert found.estimates.opinions["x"].weights[0, -1] == pytest.approx(
        far["x"].weights.sum(axis=0)
    )


def test_limits_are_learned_from_what_sound_tracks_do(follow):
    rng, track = np.random.default_rng(0), np.repeat(np.arange(2000), 60)
    misfit = rng.exponential(1, (2, len(track), 2))
    health = Health().fitted(Looks(track, misfit[0], misfit[0, :, 0]), FALSE_TRIPS)
    ticks = np.tile(TIMES[0], 2000)
    fresh = Evidence(
        SETS, track, ticks, ticks, np.ones((len(track), 2)), misfit[1], misfit[1, :, 0]
    )
    centre = Centre(FRAME, {"s": Reliability()}, health={"s": health})
    (found,) = follow(centre, {"s": fresh}, times=np.tile(TIMES, (2000, 1)))
    tripped = found.estimates.totals["s"].erratic.any(axis=1).mean()
    assert health.repeats == 0 and tripped == pytest.approx(FALSE_TRIPS, abs=0.007)


def test_a_sensor_may_repeat_as_it_did_in_the_field():
    track, misfit, signature = np.repeat([0, 1], 20), np.zeros((40, 2)), np.arange(40.0)
    signature[5:8] = 4
    assert Health().fitted(Looks(track, misfit, signature), FALSE_TRIPS).repeats == 6
    signature[20:] = 0  # a light that is off for as long as the room is empty
    assert Health().fitted(Looks(track, misfit, signature), FALSE_TRIPS).repeats == np.inf


def test_of_two_sensors_one_that_breaks_is_no_sign_of_a_stranger(follow):
    def misfit(since):
        far = looks(np.where(np.arange(60)[:, None] < since, -0.5, np.full((60, 2), 4.0)))
        (found,) = follow(watching("x", "y"), {"x": far, "y": looks(sound(2))}, times=TIMES)
        return found.estimates.misfit[0, -1, 0]

    assert misfit(since=3) < 0 < 10 < misfit(since=0)


def test_no_class_goes_on_the_word_of_a_sensor_that_is_in_doubt(follow):
    """Its level rises by 0.05 a look, so it is in doubt from the 17th, and never erratic."""
    sure = replace(looks(np.full((60, 2), SLACK + 0.05)), weights=np.tile([0.1, 0], (60, 1)))
    blind = replace(looks(sound(2)), weights=np.zeros((60, 2)))
    coverage = Coverage(np.full((2, 2), 3.0), np.ones(2), 60, 10**9, 3.0)
    centre = replace(watching("sure", "blind"), margins=np.full((1, 2), 3.0), coverage=coverage)
    (found,) = follow(centre, {"sure": sure, "blind": blind}, times=TIMES)
    assert found.in_set.all() and not found.estimates.status.any()
    (found,) = follow(replace(centre, health={}), {"sure": sure, "blind": blind}, times=TIMES)
    assert found.in_set[0].sum(axis=1).tolist() == [2] * 30 + [1] * 30


def test_a_sensor_of_little_worth_is_still_tested_for_conflict(follow):
    """It may be worth little only as it repeats the others, and a joint node reads it in full."""
    worth = {"liar": Reliability(1e-3), "x": Reliability(0.5), "y": Reliability(0.2)}
    said = {"liar": [0, 9.0], "x": [4.0, 0], "y": [6.0, 0]}
    reports = {s: replace(looks(sound(1))[:1], weights=np.array([w])) for s, w in said.items()}
    (found,) = follow(Centre(FRAME, worth, conflict_limit=6), reports, times=TIMES[:, :1])
    assert found.estimates.conflict_removed[:, 0, 0] == pytest.approx([9, 3, 5])
    assert found.estimates.status[0, 0].tolist() == [Status.CONFLICTING, 0, 0]
