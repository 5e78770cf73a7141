"""Real tables: folds, drawn rows and replays. Each row's features are its own number."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fusion_sim.core.errors import InputError
from fusion_sim.scenario import load_scenario
from fusion_sim.world import build_world

SECOND = 1_000_000
SHARED = Path(__file__).parents[3] / "shared" / "scenarios"
ROWS = np.arange(120)
TABLE = {"x": ROWS, "y": ROWS, "label": np.array(list("aabc"))[ROWS % 4], "person": ROWS // 20}

# Eight episodes of 3 to 10 rows, 2 s apart, whose label changes from a to b on the third row.
EPISODE = np.repeat(np.arange(8), np.arange(3, 11))
STEP = np.concatenate([np.arange(length) for length in range(3, 11)])
RECORDING = {
    "x": np.arange(52),
    "y": np.where(STEP == 1, np.nan, np.arange(52)),
    "label": np.where(STEP < 2, "a", "b"),
    "take": [f"take{episode}" for episode in EPISODE],
    "time": 2 * STEP,
    "person": EPISODE // 2,
}
REPLAY = {"episode": "take", "time": "time", "folds": 2}


def shown(world, runs, purpose="evaluation", fold=None, sensor="left"):
    """The reports of a sensor, and the rows that they are."""
    fold = world.fold_of(runs[0]) if fold is None else fold
    reports = world.observe(runs, purpose, fold).observations.reports[sensor]
    return reports, reports.features[:, 0].astype(int)


def learned(world, fold, sensor="left"):
    return world.library(sensor, fold).features[:, 0].astype(int)


def test_folds_are_stratified_and_hold_each_row_out_once(recorded):
    world = recorded(TABLE, {"folds": 3}, duration=50)
    assert [world.fold_of(run) for run in range(5)] == [0, 1, 2, 0, 1]
    held_out = [np.unique(shown(world, range(fold, 90, 3))[1]) for fold in range(3)]
    assert sorted(np.concatenate(held_out)) == ROWS.tolist()
    for fold in range(3):
        assert sorted([*learned(world, fold), *held_out[fold]]) == ROWS.tolist()
        assert np.bincount(world.library("left", fold).labels).tolist() == [40, 20, 20]


@pytest.mark.parametrize("data", [{}, {"group": "person", "folds": 3}])
def test_the_seed_decides_the_folds(recorded, data):
    first, again, *others = (
        learned(recorded(TABLE, data, duration=1, seed=seed), 0).tolist() for seed in (1, 1, 2, 3)
    )
    assert first == again
    assert others != [first, first]


def test_a_group_stays_on_one_side(recorded):
    world = recorded(TABLE, {"folds": 3, "group": "person"}, duration=50)
    for fold in range(3):
        tested = set(shown(world, range(fold, 30, 3))[1] // 20)
        assert tested == set(range(6)) - set(learned(world, fold) // 20)
        assert len(tested) == 2


def test_looks_draw_uniformly_from_their_class_and_sensors_share_rows(recorded):
    targets = [{"name": "t", "class": "b"}]
    world = recorded(TABLE, {"folds": 2}, right={"period": 2}, duration=2000, targets=targets)
    rows = shown(world, [0])[1]
    assert set(TABLE["label"][rows]) == {"b"}
    assert (rows[1::2] == shown(world, [0], sensor="right")[1]).all()
    ranks = np.unique(rows, return_inverse=True)[1]
    pairs = np.bincount(15 * ranks[::2] + ranks[1::2], minlength=225)
    assert stats.chisquare(pairs).pvalue > 0.001


@pytest.mark.parametrize("purpose", ["fit", "calibration"])
def test_training_runs_show_the_librarys_own_rows(recorded, purpose):
    table = {**TABLE, "y": np.where(ROWS % 7 == 0, np.nan, ROWS)}
    world = recorded(table, duration=20, classes=["a", "b"], unknown_classes=["c"])
    scene = world.observe(range(20), purpose, 1)
    numbers = scene.observations.reports["right"].features[:, 0].astype(int)
    rows = learned(world, 1, "right")[numbers]
    assert (TABLE["label"][rows] == np.array(["a", "b"])[scene.truth.report_labels["right"]]).all()
    assert set(TABLE["label"][learned(world, 1, "right")]) == {"a", "b"}
    assert (rows % 7 != 0).all()


def test_a_class_too_rare_for_the_folds_is_refused(recorded):
    table = {**TABLE, "label": np.where(ROWS < 3, "rare", TABLE["label"])}
    targets = [{"name": "t", "class": "rare"}]
    with pytest.raises(InputError, match="no held-out row of class 'rare'"):
        recorded(table, duration=1, unknown_classes=["rare"], targets=targets)


def test_a_library_of_one_class_is_refused(recorded):
    table = {**RECORDING, "y": np.where((STEP < 2) | (EPISODE == 0), 1, np.nan)}
    with pytest.raises(InputError, match="'right' has complete rows of fewer than two classes"):
        recorded(table, REPLAY)


def test_runs_of_the_wrong_fold_are_refused(recorded):
    world = recorded(RECORDING, REPLAY)
    with pytest.raises(ValueError, match="held out"):
        world.observe([0], "evaluation", 1 - world.fold_of(0))
    with pytest.raises(ValueError, match="training episodes"):
        world.observe([0], "fit", world.fold_of(0))
    with pytest.raises(InputError, match="0 to 7"):
        world.fold_of(8)


def test_an_episode_is_replayed_as_recorded(recorded):
    world = recorded(RECORDING, REPLAY)
    assert world.episodes == tuple(f"take{episode}" for episode in range(8))
    assert world.changes_class and world.reports_per_run == 20
    assert "real table" in world.oracle_obstacle
    scene = world.observe([1], "evaluation", world.fold_of(1))
    assert (scene.observations.times / SECOND).tolist() == [[0, 2, 4, 6]]
    assert scene.truth.labels.tolist() == [[0, 0, 1, 1]]
    assert scene.truth.changed.tolist() == [[-1, -1, 4 * SECOND, 4 * SECOND]]
    assert shown(world, [1])[1].tolist() == [3, 4, 5, 6]
    assert shown(world, [1], sensor="right")[1].tolist() == [3, 5, 6]  # the empty cell


def test_a_replay_trains_on_other_people_only(recorded):
    world = recorded(RECORDING, {**REPLAY, "group": "person"})
    for fold in range(2):
        training = world.training_episodes(fold)
        tested = [run for run in range(8) if world.fold_of(run) == fold]
        assert sorted(training + tested) == list(range(8))
        assert not {run // 2 for run in training} & {run // 2 for run in tested}
        scene, library = world.observe(training, "fit", fold), world.library("right", fold)
        reports = scene.observations.reports["right"]
        rows = library.features[reports.features[:, 0].astype(int), 0].astype(int)
        assert (EPISODE[rows] == scene.truth.run[reports.track]).all()
        assert (2 * STEP[rows] * SECOND == reports.measured).all()


def test_rows_of_an_unknown_class_are_not_trained_on(recorded):
    table = {**RECORDING, "label": np.where(np.arange(52) == 6, "odd", RECORDING["label"])}
    world = recorded(table, REPLAY, classes=["a", "b"], unknown_classes=["odd"])
    assert world.observe([1], "evaluation", world.fold_of(1)).truth.labels.tolist() == [
        [0, 0, 1, 2]
    ]
    assert world.observe([1], "fit", 1 - world.fold_of(1)).truth.labels.tolist() == [[0, 0, 1]]


@pytest.mark.parametrize("purpose", ["evaluation", "calibration"])
def test_a_target_is_one_person_through_all_its_classes(recorded, purpose):
    targets = [{"name": "t", "changes": [{"time": 10}]}]
    world = recorded(TABLE, {"folds": 2, "group": "person"}, duration=20, targets=targets)
    rows = shown(world, range(0, 60, 2), purpose)[1]
    people = (rows if purpose == "evaluation" else learned(world, 0)[rows]).reshape(30, 20) // 20
    assert (people == people[:, :1]).all() and len(set(people[:, 0])) == 3


def test_short_episodes_are_padded(recorded):
    world = recorded(RECORDING, REPLAY)
    runs = world.training_episodes(0)
    seen = world.observe(runs, "fit", 0).observations
    assert seen.active.sum(axis=1).tolist() == [run + 3 for run in runs]
    assert seen.times[:, -1].tolist() == [2 * (run + 2) * SECOND for run in runs]


def test_periods_and_duration_apply_to_a_replay(recorded):
    world = recorded(RECORDING, REPLAY, {"period": 1.5}, {"period": 3}, fusion={"period": 4})
    reports, rows = shown(world, [3])  # rows 12 to 17, at 0 to 10 s
    assert (reports.measured / SECOND).tolist() == [1.5, 3, 4.5, 6, 9]
    assert rows.tolist() == [12, 13, 14, 15, 16]
    assert shown(world, [3], sensor="right")[1].tolist() == [12, 15, 16]
    times = world.observe([3], "evaluation", world.fold_of(3)).observations.times
    assert (times / SECOND).tolist() == [[4, 8, 12]]
    assert shown(recorded(RECORDING, REPLAY, duration=5), [3])[1].tolist() == [12, 13, 14]


def test_faults_bias_and_links_apply_to_a_replay(recorded):
    faults = [{"kind": "spoof", "as": "a", "start": 8}, {"kind": "outage", "end": 1}]
    world = recorded(RECORDING, REPLAY, {"bias": 1000, "faults": faults, "link": {"delay": 1}})
    reports, rows = shown(world, [7])
    assert (reports.arrived / SECOND).tolist() == [3, 5, 7, 9, 11, 13, 15, 17]
    assert rows[:3].tolist() == [1043, 1044, 1045]
    assert set(RECORDING["label"][rows[3:] - 1000]) == {"a"}
    assert not set(rows - 1000) & set(learned(world, world.fold_of(7)))


def test_an_episode_is_the_same_in_any_batch(recorded, by_run):
    faults = [{"kind": "noise", "std": 1}, {"kind": "spoof", "as": "a", "probability": 0.5}]
    left = {"jitter": 3, "detection": 0.8, "faults": faults, "link": {"jitter": 1, "loss": 0.2}}
    world = recorded(RECORDING, REPLAY, left, {"period": 1, "jitter": 4})
    runs = [run for run in range(8) if world.fold_of(run) == 0]
    together, copy = by_run(world.observe(runs, "evaluation")), pickle.loads(pickle.dumps(world))
    assert all(by_run(copy.observe([run], "evaluation"))[run] == together[run] for run in runs)


@pytest.mark.skipif(not SHARED.exists(), reason="the benchmark data is not beside the repository")
def test_every_row_of_a_real_recording_is_replayed_once():
    world = build_world(load_scenario(SHARED / "hydraulic.yaml"))
    replayed = []
    for fold in range(world.n_folds):
        runs = [run for run in range(144) if world.fold_of(run) == fold]
        scene = world.observe(runs, "evaluation", fold)
        assert np.ptp(np.bincount(scene.truth.labels[:, 0])) <= 2
        replayed += scene.observations.reports["PS1"].features.tolist()
    assert sorted(replayed) == sorted(world.table.features["PS1"].tolist())
