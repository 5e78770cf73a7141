import numpy as np
import pytest

from fusion_sim import compare, run

BUDGET = {"training_rows": 300, "folds": 2}
LOOSE = {"risk": 0.5, "false_alarm": 0.1}  # which need 24 cases of a class


def columns(labels, **others):
    x, y = (labels == "b") + np.random.default_rng(0).normal(size=(2, len(labels)))
    return {"label": labels, "x": x, "y": y, **others}


@pytest.mark.parametrize("keys", [{}, {"duration": 5}])
def test_a_sample_keeps_the_shares_of_common_classes_and_all_of_a_rare_one(recorded, keys):
    labels = np.repeat(["a", "b", "c"], [3000, 1000, 40])
    world = recorded(columns(labels), BUDGET, fusion=LOOSE, **keys)
    library = world.library("left", 0)
    a, b, c = np.bincount(library.labels)
    assert (a, b, c) == (pytest.approx(223, abs=25), pytest.approx(74, abs=25), 20)
    assert not world.folds.held_out(0)[library.rows].any()
    assert set(world.folds.pool(0, held_out=False).rows) == set(library.rows)
    assert len(world.folds.pool(0, held_out=True).rows) == 2020


def test_a_sensor_with_few_rows_keeps_them_all(recorded):
    table = columns(np.tile(["a", "b"], 2000))
    table["y"][200:] = np.nan
    world = recorded(table, BUDGET, fusion=LOOSE)
    assert len(world.library("right", -1).labels) == 200
    assert 300 <= len(world.library("left", -1).labels) <= 500


@pytest.mark.parametrize(("risk", "episodes"), [(0.5, 24), (0.2, 60), (0.05, 100)])
def test_episodes_stay_whole_and_enough_for_the_risk(recorded, risk, episodes):
    episode = np.arange(4000) // 20
    table = columns(np.array(["a", "b"])[episode % 2], take=episode, t=np.arange(4000) % 20)
    data = BUDGET | {"episode": "take", "time": "t"}
    world = recorded(table, data, fusion=LOOSE | {"risk": risk})
    assert np.bincount(world.library("left", -1).labels).tolist() == [20 * episodes] * 2
    assert len(world.training_episodes(-1)) == 2 * episodes


def test_a_small_group_is_not_lost(recorded):
    person = np.where(np.arange(4000) < 2, "rare", np.where(np.arange(4000) < 2000, "p", "q"))
    table = columns(np.tile(["a", "b"], 2000), person=person)
    world = recorded(table, BUDGET | {"group": "person"}, fusion=LOOSE)
    assert {0, 1} <= set(world.library("left", -1).rows)


def test_every_row_is_still_tested_and_a_note_tells_of_the_sample(recorded):
    table, apart = columns(np.tile(["a", "b"], 500)), [{"name": "apart", "fuses": "evidence"}]
    keys = {"fusion": LOOSE, "strategies": apart}
    result = compare(recorded(table, BUDGET, **keys).scenario, jobs=1)
    assert len(result.runs) == 1000
    assert sum("data.training_rows" in note for note in result.notes) == 1
    whole = run(recorded(table, {"folds": 2}, **keys).scenario, jobs=1)
    assert not any("data.training_rows" in note for note in whole.notes)
