"""Encodings, codes for "empty", rows without a label and columns that are mostly empty."""

import io
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fusion_sim.recordings import describe
from fusion_sim.scenario import dump_scenario, load_scenario

TAKE, STEP = np.divmod(np.arange(48), 8)


@pytest.fixture
def frame():
    x1, x2 = np.random.default_rng(0).normal(size=(2, 48)).round(3)
    label = np.array(["boat", "buoy"])[TAKE % 2]
    return pd.DataFrame({"take": TAKE, "t": STEP, "label": label, "x1": x1, "x2": x2})


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("gbk", ("无人机", "飞鸟")),
        ("cp1252", ("bouée", "café")),
        ("utf-16", ("无人机", "飞鸟")),
        ("utf-8", ("буй", "лодка")),
        ("utf-8", ("a−1", "b")),
    ],
)
def test_text_as_excel_saves_it(scenario_of, table_of, write, frame, encoding, labels):
    text = frame.assign(label=np.array(labels)[TAKE % 2]).to_csv(index=False)
    assert table_of(scenario_of(frame, file=write(text.encode(encoding)))).label_names == labels


def test_a_stated_encoding_overrules(scenario_of, table_of, problems, write, frame):
    text = frame.replace({"boat": "лодка"}).to_csv(index=False)
    source = scenario_of(frame, file=write(text.encode("koi8-r")), encoding="koi8-r")
    assert table_of(source).label_names == ("buoy", "лодка")
    source["data"]["encoding"] = "utf-8"
    assert [(p.line, "not utf-8" in p.message) for p in problems(source)] == [(2, True)]


@pytest.mark.parametrize("code", [-9999, "?", 9.97e36])
def test_a_code_is_as_an_empty_cell(scenario_of, table_of, frame, code):
    blank = table_of(scenario_of(frame.assign(x1=frame["x1"].where(STEP != 2))))
    coded = frame.assign(x1=frame["x1"].astype(object).where(STEP != 2, code))
    assert table_of(scenario_of(coded, missing=[code])).digest == blank.digest


def test_codes_by_column_survive_a_dump(scenario_of, table_of, write, frame):
    frame.loc[0, ["x1", "x2"]] = 511
    scenario = load_scenario(scenario_of(frame, missing={"x2": 511}))
    assert_array_equal(table_of(write(dump_scenario(scenario))).features["s"][0], [511, np.nan])


@pytest.mark.parametrize(("cell", "keys"), [("", {}), ("NA", {}), ("?", {"missing": "?"})])
def test_rows_without_a_label_are_kept(scenario_of, table_of, frame, cell, keys):
    blank = (TAKE == 5) | (STEP == 0)
    table = table_of(scenario_of(frame.assign(label=frame["label"].mask(blank, cell)), **keys))
    assert table.label_names == ("boat", "buoy")
    assert_array_equal(table.labels, np.where(blank, -1, TAKE % 2))


def test_a_class_may_be_called_na_or_none(scenario_of, table_of, frame):
    source = scenario_of(frame.replace({"boat": "NA", "buoy": "none"}))
    assert_array_equal(table_of(source | {"classes": ["NA", "none"]}).labels, TAKE % 2)


def test_a_mostly_empty_column_does_not_silence_its_sensor(scenario_of, table_of, frame):
    table = table_of(scenario_of(frame.assign(x3=frame["x1"].where(STEP == 7), x4=np.nan)))
    assert_array_equal(table.features["s"], frame[["x1", "x2"]])
    assert table.layout.sensors[0].dropped == ("x3", "x4")
    assert "Sensor 's' does not use 'x3', 'x4': too often empty." in describe(table)


def test_a_slow_sensor_keeps_its_columns(scenario_of, table_of, frame):
    frame.loc[STEP != 7, ["x1", "x2"]] = np.nan
    assert table_of(scenario_of(frame)).columns == {"s": ("x1", "x2")}


@pytest.mark.parametrize("calculated", [True, False])
def test_a_formulas_zero_counts_only_if_calculated(
    scenario_of, table_of, problems, write, frame, calculated
):
    book, plain, saved = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    book.active["D3"], book.calculation.fullCalcOnLoad = "=B2", not calculated
    book.save(plain)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(saved, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", old.read(name)))
    source = scenario_of(frame, file=write(saved.getvalue(), "t.xlsx"))
    if calculated:
        assert table_of(source).features["s"][1, 0] == 0
    else:
        (problem,) = problems(source)
        assert (problem.line, problem.key) == (3, "column 'x1'")
        assert "never calculated" in problem.message


def test_a_data_frame_is_as_its_file(scenario_of, table_of, frame):
    clean = table_of(scenario_of(frame.assign(label=np.where(TAKE == 0, "", TAKE % 2))))
    stamps = pd.Timestamp("2024-03-31 02:59:57", tz="UTC") + pd.to_timedelta(STEP, "s")
    given = frame.assign(t=stamps, label=np.where(TAKE == 0, np.nan, TAKE % 2)).set_index("t")
    assert table_of(scenario_of(frame, file=given)).digest == clean.digest


def test_what_was_understood(scenario_of, table_of, frame):
    frame = frame.assign(t=STEP / 2, x1=frame["x1"].mask(STEP == 3))
    frame.loc[TAKE == 4, "label"] = ["wreck"] * 6 + [""] * 2
    source = scenario_of(pd.concat([frame, frame[:2]])) | {"classes": ["boat", "buoy"]}
    assert list(describe(table_of(source))) == [
        "Table: 42 rows, 6 episodes of 3.5 s.",
        "  class 'boat': 16 rows in 2 episodes",
        "  class 'buoy': 24 rows in 3 episodes",
        "  no label: 2 rows in 1 episode, neither learned from nor scored",
        "  6 rows are left out, as their labels are not among the classes: 'wreck'",
        "Sensor 's': 37 looks, usually 0.5 s apart.",
        "  columns: 'x1', 'x2'",
        "  left out: 2 rows repeating another",
        "  left out: 6 rows with an empty cell",
        "  left out: 5 rows with a label that is not a class",
    ]
