"""Several files give the table that one would, for training and for new recordings."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fusion_sim.recordings import Layout
from fusion_sim.recordings.unlabelled import read_unlabelled
from fusion_sim.scenario import (
    ScenarioError,
    dump_scenario,
    load_scenario,
    table_files,
    with_values,
)

TAKE, STEP = np.divmod(np.arange(48), 8)
X, Y = np.random.default_rng(0).normal(size=(2, 48)).round(3)
WIDE = pd.DataFrame({"take": TAKE, "t": 100 + 10 * TAKE + STEP, "x": X})
WIDE = WIDE.assign(y=np.where(STEP % 2, np.nan, Y), label=np.array(["a", "b"])[TAKE % 2])
INTERVALS = WIDE[STEP == 0].eval("start = t").eval("end = t + 8")[["take", "start", "end", "label"]]
FAST, SLOW = WIDE[["take", "t", "x"]], WIDE[["take", "t", "y"]].dropna().rename(columns={"y": "x"})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "trial [1]").mkdir()  # which is no pattern
    monkeypatch.chdir(tmp_path / "trial [1]")


def save(frame, path, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, index=False, **options)
    return path


def one_file(file, **data):
    sensors = [{"name": "fast", "columns": "x"}, {"name": "slow", "columns": "y"}]
    return {"data": {"file": file, "time": "t", "folds": 2, **data}, "sensors": sensors}


def two_files(fast=FAST, slow=SLOW, labels=INTERVALS, **data):
    files = {"fast": save(fast, "train_acc.csv"), "slow": save(slow, "train_gyro.csv")}
    data = {"time": "t", "folds": 2, "episode": "take", **data}
    data["labels"] = None if labels is None else save(labels, "labels.csv")
    sensors = [{"name": name, "columns": "x", "file": file} for name, file in files.items()]
    return {"data": data, "sensors": sensors}


def assert_is_wide(table, labels=TAKE % 2):
    order = np.lexsort((table.times, table.episodes))
    assert_array_equal(table.features["fast"][order, 0], X)
    assert_array_equal(table.features["slow"][order, 0], WIDE["y"])
    assert_array_equal(table.episodes[order], TAKE)
    assert_array_equal(table.times[order], STEP)
    assert_array_equal(table.labels[order], labels)


def test_a_file_per_sensor_and_a_table_of_intervals(table_of, write):
    scenario = load_scenario(two_files(slow=SLOW[::-1]))
    assert_is_wide(table_of(write(dump_scenario(scenario))))
    names = [file.name for file in table_files(scenario)]
    assert names == ["train_acc.csv", "train_gyro.csv", "labels.csv"]


def test_labels_may_be_in_one_sensors_file(table_of):
    assert_is_wide(table_of(two_files(slow=SLOW.assign(label=WIDE["label"]), labels=None)))


def test_one_long_recording_is_cut_where_a_label_begins(table_of):
    frames = [frame.drop(columns="take") for frame in (FAST, SLOW, INTERVALS.eval("end = end - 2"))]
    table = table_of(two_files(*frames, episode=None))
    assert_is_wide(table, np.where(STEP < 6, TAKE % 2, -1))
    assert_is_wide(table_of(one_file(save(WIDE.drop(columns="take"), "long.csv"))))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"slow": SLOW.eval("t = t + 3600")}, "train_gyro.csv, line 2: its times never overlap"),
        ({"slow": SLOW.eval("take = take + 10")}, "none of its episodes, such as '10', is in"),
        ({"slow": SLOW.drop(columns="t")}, "train_gyro.csv: no column 't'"),
        ({"labels": None}, "any other file has the column 'label'"),
        ({"labels": INTERVALS.eval("end = start")}, "line 2: expected an end after the start"),
        ({"labels": INTERVALS.assign(start=0, end=8)}, "no row of the recordings is in any"),
        (
            {"labels": INTERVALS.assign(take=0, start=100 + np.arange(6))},
            "line 3: this interval overlaps the one",
        ),
        ({"labels": INTERVALS.rename(columns={"end": "stop"})}, "no column 'end'"),
        ({"time": None, "episode": None}, "file: has no effect without 'data.time'"),
    ],
)
def test_files_that_do_not_fit_together(problems, changes, words):
    assert words in "\n".join(map(str, problems(two_files(**changes))))


def test_a_file_per_episode_with_the_label_and_group_in_its_path(table_of):
    for take, rows in WIDE.groupby("take"):
        columns = ["t", "x", "y"] if take else ["y", "x", "t"]
        save(rows[columns], f"walks/p{take // 2}/{rows['label'].iloc[0]}_1.csv")
    Path("walks/p0/._a_1.csv").write_bytes(b"\x00\x05")  # as macOS leaves them
    table = table_of(one_file("walks/{person}/{label}_*.csv", group="person"))
    assert_is_wide(table)
    assert_is_wide(table_of(one_file("**/{label}_**.csv")))
    assert table.episode_names[:2] == ("p0/a/1", "p0/b/1")
    assert [table.group_names[group] for group in table.groups[::16]] == ["p0", "p1", "p2"]


def test_files_without_a_header(table_of):
    source = one_file(save(WIDE, "w.csv", header=False), header=list(WIDE), episode="take")
    table = table_of(source)
    assert_is_wide(table)
    new = save(WIDE.drop(columns="label"), "new.csv", header=False)
    assert_is_wide(read_unlabelled(table.layout, new), -1)


@pytest.fixture
def trained(table_of):
    """The layout as a saved recogniser holds it."""

    def trained(source):
        text = json.dumps(table_of(source).layout.model_dump(mode="json"))
        assert "trial" not in text
        return Layout.model_validate(json.loads(text))

    return trained


def test_new_columns_are_matched_by_name(trained):
    source = one_file(save(WIDE.assign(x_rare=np.nan), "w.csv"), episode="take")
    layout = trained(with_values(source, {"sensors.fast.columns": "x*"}))
    new = WIDE.assign(x_new=1, label="")[["y", "x_new", "label", "x", "t", "take"]]
    assert_is_wide(read_unlabelled(layout, new), -1)
    files = [save(rows.drop(columns="take"), f"day{n}.csv") for n, rows in new.groupby("take")]
    for recordings in (files, "day*.csv"):
        table = read_unlabelled(layout, recordings)
        assert_is_wide(table, -1)
        assert table.episode_names[0] == "day0"
    with pytest.raises(ScenarioError, match="no column 'y'"):
        read_unlabelled(layout, new.drop(columns="y"))


def test_the_labels_of_new_recordings_are_kept(trained):
    assert_is_wide(read_unlabelled(trained(one_file(save(WIDE, "w.csv"), episode="take")), WIDE))


def test_new_files_find_their_sensors(trained):
    layout = trained(two_files())
    assert_is_wide(
        read_unlabelled(layout, [save(SLOW, "gyro2.x/gyro.csv"), save(FAST, "acc.csv")]), -1
    )
    assert_is_wide(read_unlabelled(layout, {"slow": SLOW, "fast": FAST}), -1)
    for name, frame in {"fast": FAST, "gyro": SLOW}.items():
        for take, rows in frame.groupby("take"):
            save(rows.drop(columns="take"), f"new/day{take}/{name}.csv")
    assert_is_wide(read_unlabelled(layout, "new/*/*.csv"), -1)
    with pytest.raises(ScenarioError, match="fit 'fast', 'slow' alike"):
        read_unlabelled(layout, [save(FAST, "one.csv"), save(SLOW, "two.csv")])
    with pytest.raises(ScenarioError, match="none is for the sensor 'slow'"):
        read_unlabelled(layout, "acc.csv")


def test_new_rows_without_times_are_a_period_apart(trained):
    layout = trained(one_file(save(WIDE, "w.csv"), time=None) | {"duration": 5})
    assert read_unlabelled(layout, WIDE[:3], period=0.5).times.tolist() == [0, 0.5, 1]


@pytest.fixture
def raw():
    if not (folder := Path(__file__).parents[3] / "shared/cases/raw").is_dir():
        pytest.skip("the publishers' files are not part of the project")
    return folder


def test_publishers_layouts(table_of, raw):
    def read(columns, **data):
        sensors = [{"name": "s", "columns": columns}]
        return table_of({"data": {"folds": 2, **data}, "sensors": sensors, "duration": 3600})

    arem = read("*_rss12", file=raw / "arem/{label}/*.csv", time="time", time_unit="ms")
    assert (arem.label_names, len(arem.episode_names)) == (("lying", "walking"), 4)
    assert (arem.times[1], arem.features["s"][0].tolist()) == (0.25, [29, 0])

    office = read("CO2", file=raw / "office_datatest.txt", label="Occupancy")
    assert_array_equal(office.features["s"][:, 0], pd.read_csv(raw / "office_datatest.txt")["CO2"])

    keys = {"label": "VesselType", "episode": "MMSI", "time": "BaseDateTime", "missing": [511]}
    ais, frame = read("Heading", file=raw / "ais.csv", **keys), pd.read_csv(raw / "ais.csv")
    frame = frame.drop_duplicates(["MMSI", "BaseDateTime", "Heading"])
    assert_array_equal(ais.features["s"][:, 0], frame["Heading"].replace(511, np.nan))
    assert_array_equal(ais.labels == -1, frame["VesselType"].isna())
