"""Where each row is tested once, one with a few empty cells is a look with medians in them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fusion_sim import InputError, calibrate, load_recogniser
from fusion_sim.live import LiveRecogniser
from fusion_sim.live.stream import StreamFollower
from fusion_sim.recordings import describe
from fusion_sim.scenario import load_scenario
from fusion_sim.world import build_world

COLUMNS = {"a": ["a0", "a1", "a2", "a3"], "b": ["b0", "b1", "b2"]}
FEWEST = {"a": 3, "b": 2}  # cells of a look
CELLS = [*COLUMNS["a"], *COLUMNS["b"]]


def gappy(rows, seed):
    rng = np.random.default_rng(seed)
    take = np.arange(rows) // 6
    values = rng.normal(size=(rows, len(CELLS))) + (take % 2)[:, None] + 5
    frame = pd.DataFrame(values, columns=CELLS).mask(rng.random(values.shape) < 0.2)
    return frame.assign(take=take, t=np.arange(rows) % 6, label=np.where(take % 2, "up", "down"))


def by_hand(frame, training):
    filled = frame.copy()
    for sensor, columns in COLUMNS.items():
        filled[columns] = frame[columns].fillna(training[columns].median())
        filled.loc[frame[columns].count(axis=1) < FEWEST[sensor], columns] = np.nan
    return filled


def scenario(frame, sensor=None, **data):
    sensors = [{"name": name, "columns": own, **(sensor or {})} for name, own in COLUMNS.items()]
    return {"data": {"file": frame, "folds": 2, **data}, "sensors": sensors}


def world_of(source):
    return build_world(load_scenario(source))


TABLE, NEW = gappy(96, 0), gappy(24, 1).drop(columns="label").assign(take=0, t=range(24))
REPLAY = {"episode": "take", "time": "t"}
NEW.loc[[0, 23], CELLS] = 5.0


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    live = calibrate(scenario(TABLE), fold=0, jobs=1)
    return live.save(tmp_path_factory.mktemp("empty") / "gappy.fsim")


@pytest.fixture(scope="module")
def filled():
    """The new rows, with the medians of the rows that fold 0 learns from."""
    return by_hand(NEW, TABLE[~world_of(scenario(TABLE)).folds.held_out(0)])


@pytest.mark.parametrize("fold", [0, 1])
def test_libraries_and_tested_rows_take_the_medians_of_the_folds_training_rows(fold):
    world = world_of(scenario(TABLE))
    held_out = world.folds.held_out(fold)
    expected = by_hand(TABLE, TABLE[~held_out])
    runs = [run for run in world.run_numbers(None) if world.fold_of(run) == fold]
    reports = world.observe(runs, "evaluation", fold).observations.reports
    for name, columns in COLUMNS.items():
        assert_allclose(world.library(name, fold).features, expected[~held_out][columns].dropna())
        shown = np.unique(reports[name].features, axis=0)
        assert_allclose(shown, np.unique(expected[held_out][columns].dropna(), axis=0))


@pytest.mark.parametrize("kind", ["drawn", "replayed"])
def test_where_a_target_has_many_looks_a_row_needs_every_cell(kind):
    table = TABLE.fillna(dict.fromkeys(CELLS[1:], 5))
    drawn, replayed = scenario(table) | {"duration": 5}, scenario(table, **REPLAY)
    world = world_of(drawn if kind == "drawn" else replayed)
    assert_array_equal(world.folds.has_look["a"], TABLE["a0"].notna())


def test_a_recogniser_that_saw_no_empty_cell_fills_none():
    live = calibrate(scenario(TABLE.fillna(5)), jobs=1)
    with pytest.raises(InputError, match="sensor 'a'"):
        live.observe("a", "target", 0, [1, 2, 3, np.nan])


def test_corruption_does_not_reach_the_medians_and_filling_is_no_fault():
    never = {"faults": [{"kind": "noise", "std": 1, "probability": 1e-9}]}
    world = world_of(scenario(TABLE, never, corruption={"noisy": 1, "noisy_sensors": 2}))
    runs = [run for run in world.run_numbers(None) if world.fold_of(run) == 0]
    heard = world.observe(runs, "evaluation", 0).observations.reports["a"]
    own = TABLE[COLUMNS["a"]]
    medians = own[~world.folds.held_out(0)].median().to_numpy()
    empty = own.isna().to_numpy()[world.repeats_and_rows(runs)[1][heard.track]]
    assert empty.any() and np.isfinite(heard.features).all()
    assert_array_equal(np.isclose(heard.features, medians, rtol=1e-12), empty)
    assert not world.corruptions(runs)["faulty"].any()


def test_a_recognisers_medians_have_the_bias_of_the_field():
    feed = world_of(scenario(TABLE, {"bias": 2})).layout(-1).sensors[0]
    assert_allclose(feed.medians, TABLE[COLUMNS["a"]].median() + 2)


def test_a_file_is_as_one_filled_in_by_hand(saved, filled):
    live = load_recogniser(saved)
    with pytest.warns(UserWarning) as notes:
        timeline = live.recognise(NEW)
    with pytest.warns(UserWarning, match="has no look"):
        expected = live.recognise(filled)
    pd.testing.assert_frame_equal(timeline, expected)
    count = (NEW[COLUMNS["a"]].count(axis=1) == 3).sum()
    assert f"training medians in {count} rows" in str(notes[0].message)


def test_a_stream_is_as_one_filled_in_by_hand(saved, filled):
    def answers(frame):
        follower = StreamFollower(load_recogniser(saved))
        frame = frame.assign(time=frame["t"])
        records = frame.astype(object).where(frame.notna(), None).to_dict("records")
        return [answer for record in records for answer in follower.take(record)]

    assert answers(NEW) == answers(filled) != []


def test_live_looks_are_as_those_filled_in_by_hand(saved, filled):
    live = load_recogniser(saved)
    for name, columns in COLUMNS.items():
        whole = filled.dropna(subset=columns)
        live.observe_many(name, ["by hand"] * len(whole), whole["t"], whole)
        one_by_one = [live.observe(name, "one", row["t"], row) for _, row in NEW.iterrows()]
        at_once = live.observe_many(name, ["many"] * len(NEW), NEW["t"], NEW)
        assert one_by_one == at_once.tolist() == NEW.index.isin(whole.index).tolist()
        assert not all(one_by_one)
    expected = live.estimate("by hand").mass.probability()
    for target in ("one", "many"):
        assert_allclose(live.estimate(target).mass.probability(), expected)
    assert not live.observe_many("b", ["none"], [0], [[1, np.nan, np.nan]]).any()
    with pytest.raises(InputError, match="sensor 'b'"):
        live.classify("b", [1, np.nan, np.nan])
    with pytest.raises(InputError, match="sensor 'b'"):
        live.observe("b", "short", 0, [1, np.nan])


def test_a_recogniser_without_medians_needs_every_cell(saved):
    live = load_recogniser(saved)
    layout = live.provenance.layout
    feeds = [f.model_dump(exclude={"fills", "medians"}) for f in layout.sensors]
    earlier = type(layout).model_validate(layout.model_dump() | {"sensors": feeds})
    provenance = type(live.provenance)(**vars(live.provenance) | {"layout": earlier})
    live = LiveRecogniser(live.recogniser, live.period, (), provenance)
    read = np.vstack([episode.looks["a"][1] for episode in live.read(NEW).episodes])
    assert_allclose(read, NEW[COLUMNS["a"]].dropna())
    with pytest.raises(InputError, match="sensor 'a'"):
        live.observe("a", "target", 0, [1, 2, 3, np.nan])


def test_the_account_counts_the_rows_that_are_filled_in_and_left_out(table_of):
    table, cells = table_of(scenario(TABLE)), TABLE[COLUMNS["a"]].count(axis=1)
    text = "\n".join(describe(table))
    assert table.columns["a"] == tuple(COLUMNS["a"])  # though under half of the rows are whole
    assert (cells == 4).mean() < 0.5
    assert f"Sensor 'a': {(cells >= 3).sum()} looks" in text
    assert f"left out: {(cells < 3).sum()} rows with an empty cell" in text
    assert f"'a' has empty cells filled in with training medians in {(cells == 3).sum()} " in text


def test_raw_samples_are_not_filled_in(table_of):
    table = table_of(scenario(TABLE.fillna(dict.fromkeys(CELLS[1:], 5)), {"window": 2}, **REPLAY))
    assert table.unused["a"]["with an empty cell"] == TABLE["a0"].isna().sum()


def test_copies_are_found_before_cells_are_filled_in():
    row = TABLE[TABLE[CELLS].count(axis=1) == 6][:1]
    at_median = row.fillna(TABLE[CELLS].median())
    folds = world_of(scenario(pd.concat([TABLE, row, at_median], ignore_index=True))).folds
    assert folds.original[-2:].tolist() == [row.index[0], len(TABLE) + 1]


def test_a_column_that_only_test_rows_have_is_refused():
    frame = TABLE.assign(part=np.where(TABLE["take"] < 4, "train", "test"))
    source = scenario(frame.assign(b0=frame["b0"].mask(frame["part"] == "train")), split="part")
    del source["data"]["folds"]
    with pytest.raises(InputError, match="'b0' is empty in all the rows that training learns"):
        world_of(source).library("b", 0)
