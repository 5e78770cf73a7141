"""Tables as people save them give the clean file's values, or a message that names the cause."""

import gzip
import io
import os
import re
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fusion_sim.core import limits
from fusion_sim.scenario import (
    ScenarioError,
    dump_scenario,
    load_scenario,
    load_table,
    with_values,
)

CLEAN = """\
run,t,a_x,a_y,b,label
r10,0,1.5,-2,7,car
r10,0.5,2.25,1e-3,,car
r2,0,3,4,8,no
r2,2,5,6,9,no
r3,1,7,8,10,car
r4,1,9,10,11,no
"""
ROWS = [line.split(",") for line in CLEAN.splitlines()]


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def typed(cell):
    return float(cell) if cell[-1:].isdigit() and cell[0] != "r" else cell or None


@pytest.fixture
def replay(write):
    def replay(content=CLEAN, name="table.csv", **data):
        data = {"file": write(content, name), "episode": "run", "time": "t", "folds": 2, **data}
        sensors = [{"name": "a", "columns": "a_*"}, {"name": "b", "columns": "b"}]
        return {"data": data, "sensors": sensors}

    return replay


def table_of(source):
    return load_table(load_scenario(source))


def test_the_clean_table(replay):
    scenario = load_scenario(replay())
    table = load_table(scenario)
    assert scenario.classes == ["car", "no"]
    assert (scenario.fusion.period, scenario.sensors[0].period) == (None, None)
    assert table.columns == {"a": ("a_x", "a_y"), "b": ("b",)}
    assert table.features["a"][:3].tolist() == [[1.5, -2], [2.25, 0.001], [3, 4]]
    assert_array_equal(table.features["b"][:, 0], [7, np.nan, 8, 9, 10, 11])
    assert table.labels.tolist() == [0, 0, 1, 1, 0, 1]
    assert table.episode_names == ("r2", "r3", "r4", "r10")
    assert table.episodes.tolist() == [3, 3, 0, 0, 1, 2]
    assert table.times.tolist() == [0, 0.5, 0, 2, 0, 0]
    assert table.groups is None


SAVED = {
    "semicolons.csv": CLEAN.replace(",", ";"),
    "decimal commas.csv": CLEAN.replace(",", ";").replace(".", ","),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "quoted.csv": "\n".join(",".join(f'"{cell}"' for cell in row) for row in ROWS),
    "quoted commas.csv": re.sub(r"(\d)\.(\d+)", r'"\1,\2"', CLEAN),
    "semicolon in a name.csv": CLEAN.replace("a_y", '"a_y; m"'),
    "comma in a name.csv": CLEAN.replace(",", ";").replace("a_y", "a_y, m"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac.csv": CLEAN.replace("\n", "\r"),
    "blank rows.csv": "\n" + CLEAN.replace("\n", "\n\n,,,,,\n"),
    "title.csv": 'Trial 7; "label" is the truth, as seen\nsep=,\n\n' + CLEAN,
    "spaces.csv": CLEAN.replace(",", " , "),
    "upper case.csv": CLEAN.replace("run,t,a_x,a_y,b,label", "RUN,T,A_X,a_Y,B,Label"),
    "trailing commas.csv": CLEAN.replace("\n", ",,\n"),
    "not available.csv": CLEAN.replace(",,", ",NA,"),
    "minus sign.csv": CLEAN.replace("-2", "−2"),
    "marks in names.csv": CLEAN.replace("a_x,a_y", "a_x|m;s|1;2,a_y|m;s|3;4|5"),
    "line break in a name.csv": CLEAN.replace("a_y", '"a_y\n(m)"'),
    "comment.csv": "# Task: drive\n# Columns: " + CLEAN,
    "row names.csv": "\n".join(f'"r{i}",' * (i > 0) + ",".join(r) for i, r in enumerate(ROWS)),
    "aligned.dat": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "unicode text.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "frame.parquet": pd.read_csv(io.StringIO(CLEAN)).to_parquet(),
    "index.parquet": pd.read_csv(io.StringIO(CLEAN), index_col=["run", "t"]).to_parquet(),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "text.xlsx": workbook(ROWS),
    "numbers.xlsx": workbook([["notes"]], [["Trial"], [], *([typed(c) for c in r] for r in ROWS)]),
}


@pytest.mark.parametrize("name", SAVED)
def test_other_ways_to_save_give_the_same(replay, name):
    clean, table = table_of(replay()), table_of(replay(SAVED[name], name))
    for sensor in "ab":
        assert_array_equal(table.features[sensor], clean.features[sensor])
    assert table.digest == clean.digest


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("2.25", "abc", 3, "column 'a_x': expected a number or an empty cell, found 'abc'"),
        ("2.25", "inf", 3, "beyond the limit"),
        ("2.25", "1_0", 3, "expected a number"),
        ("2.25", '"2,25"', 3, "marks decimals with '.'"),
        ("2.25", "2,25", 3, "expected 6 cells, as in the header on line 1; found 7"),
        ("5,6,9", "5,6", 5, "found 5"),
        ("r2,0", ",0", 4, "column 'run': empty"),
        ("8,no", '8,"no', 4, "is a quote left open?"),
        ("r2,2", "r2,", 5, "column 't': expected a time"),
        ("r10,0,", "r10,01/02/2024,", 2, "ISO 8601"),
    ],
)
def test_a_bad_cell_is_named_by_row_and_column(replay, problems, old, new, line, words):
    problem = problems(replay(CLEAN.replace(old, new)))[0]
    assert (Path(problem.file).name, problem.line) == ("table.csv", line)
    assert words in str(problem)


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        (CLEAN.replace("label", "lable"), "t.csv", "did you mean 'lable'?"),
        (CLEAN.replace("a_y", "a_x"), "t.csv", "columns 3 and 4 are both called 'a_x'"),
        (CLEAN.replace("9,no", "9,No"), "t.csv", "'No' (line 5) and 'no' (line 4)"),
        (CLEAN.replace("r4", "r2").replace("r2,1", "r2,3"), "t.csv", "'no' has only 1 episode"),
        (CLEAN.replace("r2,0", "r3,1"), "t.csv", "two labels at one time, on lines 4 and 6"),
        (CLEAN.replace("7,car", ",car").replace("10,car", ",car"), "t.csv", "no row of 'car'"),
        (re.sub(r"(r\d+),(\d)[.5]*", r"\1,45352.41\2", CLEAN), "t.csv", "count of days"),
        (CLEAN.splitlines()[0], "t.csv", "no rows below the header"),
        ("", "t.csv", "has no columns"),
        (b"\x81\x00\xff" * 9, "t.csv", "set data.encoding"),
        (re.sub("car|no", "", CLEAN), "t.csv", "no row has a label"),
        (CLEAN, "t.parquet", "cannot be read as Parquet"),
        (CLEAN, "t.xls", "save it as .xlsx"),
        (CLEAN.split("\n", 1)[1], "t.csv", "name its columns in data.header"),
        (workbook([ROWS[0], [*ROWS[1][:2], "=1+1", *ROWS[1][3:]]]), "t.xlsx", "never calculated"),
        (gzip.compress(CLEAN.encode())[:40], "t.csv.gz", "cannot be unpacked"),
        (CLEAN, "t.xlsx", "cannot be read as an .xlsx"),
        (workbook(ROWS, ROWS), "t.xlsx", "choose one with data.sheet"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "bytes",
)
def test_a_bad_table_is_refused(replay, problems, content, name, words):
    assert words in str(problems(replay(content, name))[0])


def test_accents_match_however_they_are_stored(replay):
    text = CLEAN.replace("car", "cafe\u0301", 1).replace("car", "café").replace(",b,", ",e\u0301,")
    values = {"classes": ["cafe\u0301", "no"], "sensors.b.columns": "é"}
    assert load_table(with_values(replay(text), values)).labels.tolist() == [0, 0, 1, 1, 0, 1]


def test_a_sheet_can_be_chosen(replay):
    table = table_of(replay(workbook(ROWS[:3], ROWS), "t.xlsx", sheet="s1"))
    assert len(table.labels) == 6


@pytest.mark.parametrize("mark", ".,")
def test_a_mark_that_may_group_thousands_needs_the_option(replay, problems, mark):
    text = CLEAN.replace("1.5", "1").replace("0.5", "1").replace(",", ";")
    text = text.replace("2.25", f"2{mark}250")
    (problem,) = problems(replay(text))
    assert (problem.line, problem.key) == (3, "column 'a_x'")
    assert "set data.decimal" in problem.message
    assert table_of(replay(text, decimal=mark)).features["a"][1, 0] == 2.25


def test_thousands_among_decimal_commas_are_not_read_as_decimals(replay, problems):
    text = CLEAN.replace(",", ";").replace(".", ",").replace(";11;", ";1.100;")
    assert [problem.line for problem in problems(replay(text))] == [7]


def test_timestamps_count_from_the_start_of_their_episode(replay, problems):
    stamps = ["2024-03-31T00:59:59+00:00", "2024-03-31 03:00:00.5+02:00"]
    stamps += ["2024-01-01T00:01:00Z", "2024-01-01T00:00:00Z", *["2025-01-01T00:00Z"] * 2]

    def stamped(stamps):
        return [ROWS[0], *([r[0], t, *r[2:]] for r, t in zip(ROWS[1:], stamps, strict=True))]

    text = "\n".join(map(",".join, stamped(stamps)))
    assert table_of(replay(text)).times.tolist() == [0, 1.5, 60, 0, 0, 0]
    assert "time zone" in problems(replay(text.replace("01:00Z", "01:00")))[0].message
    book = workbook(stamped([datetime(2024, 1, 1, 0, minute) for minute in range(6)]))
    assert table_of(replay(book, "t.xlsx")).times.tolist() == [0, 60, 0, 60, 0, 0]


def test_a_glob_never_takes_in_the_label_episode_time_or_group(replay):
    source = replay(CLEAN.replace("a_x", "x [m]"), group="run")
    table = load_table(
        with_values(source, {"sensors.a.columns": ["*"], "sensors.b.columns": ["x [m]"]})
    )
    assert table.columns == {"a": ("x [m]", "a_y", "b"), "b": ("x [m]",)}


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("sensors.a.columns", "label", "only the label column"),
        ("sensors.a.columns", "a_z", "matches no column; did you mean 'a_"),
        ("sensors.a.bias", "[1, 2, 3]", "a list of 2"),
        ("sensors.a.correlation", "0.5", "has no effect for a sensor with 'columns'"),
        ("sensors.a.library", "5", "has no effect for a sensor with 'columns'"),
        ("sensors.b", "{name: b, features: {mean: {car: 0, no: 1}}}", "in a replay, every"),
        ("targets.target.class", "car", "has no effect in a replay"),
        ("targets", "[a, b]", "a replay has one target"),
        ("classes", "[car, no, bus]", "no row of the table has the label 'bus'"),
        ("data.time_format", "'%Q'", "data.time_format: "),
        ("data.folds", "5", "5 folds need as many episodes, and the table has 4"),
        ("data.time", "null", "needs both 'episode' and 'time'"),
        ("data.group", "a_x", "episode 'r2' has two groups"),
        ("data.group", "person", "no column 'person'"),
        ("data.file", "absent.csv", "No such file"),
        ("data.encoding", "klingon", "unknown encoding"),
        ("data.missing", "{a_z: 1}", "data.missing.a_z: "),
        ("sensors.a.window_features", "mine", "has no effect without a 'window'"),
        ("sensors.a.header", "[a, b]", "use 'data.header'"),
        ("data.labels", "absent.csv", "data.labels: "),
        ("sensors.b.file", "'absent/*.csv'", "matches no file"),
        ("data.file", "null", "or a 'file' for each sensor"),
        ("data.dataset", "iris", "found both"),
        ("data", "null", "needs a table"),
    ],
)
def test_a_scenario_must_fit_its_table(replay, key, value, words):
    with pytest.raises(ScenarioError) as caught:
        with_values(replay(), {key: value})
    assert words in str(caught.value)


def test_a_subset_of_classes_beside_a_simulated_sensor(write, tmp_path):
    labels = ["10", "9", "010", "x"] * 3
    write("v,label\n" + "".join(f"{i},{label}\n" for i, label in enumerate(labels)), "t.csv")
    path = write("""\
        duration: 3
        classes: [010, 9]
        unknown_classes: [10]
        data: {file: t.csv, folds: 3}
        sensors:
          - {name: real, columns: v}
          - {name: made, features: {mean: {010: 0, 9: 1, 10: 2}}}
        """)
    scenario = load_scenario(path)
    table = load_table(scenario)
    assert table.features["real"][:, 0].tolist() == [0, 1, 2, 4, 5, 6, 8, 9, 10]
    assert table.labels.tolist() == [2, 1, 0] * 3
    (tmp_path / "elsewhere").mkdir()
    assert load_scenario(write(dump_scenario(scenario), "elsewhere/copy.yaml")) == scenario
    with pytest.raises(ScenarioError, match="too few for 4 folds"):
        with_values(path, {"data.folds": 4})


def test_a_changed_file_is_read_again_even_with_the_same_size_and_time(replay):
    scenario = load_scenario(replay())
    file, before = scenario.data.file, load_table(scenario)
    status = file.stat()
    file.write_text(CLEAN.replace("1.5", "2.5"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    load_table(scenario).features["a"][:] = 0  # a caller's copy is its own
    after = load_table(scenario)
    assert after.features["a"][0, 0] == 2.5
    assert after.digest != before.digest


@pytest.mark.parametrize("name", ["tabs.tsv", "packed.csv.gz", "text.xlsx"])
@pytest.mark.parametrize(("limit", "most"), [("TABLE_BYTES", 120), ("TABLE_CELLS", 20)])
def test_limits(replay, problems, monkeypatch, name, limit, most):
    monkeypatch.setattr(limits, limit, most)
    assert "than the limit of" in problems(replay(SAVED[name], name))[0].message


def test_digits_match_scikit_learn():
    from sklearn.datasets import load_digits

    sensors = [{"name": "corner", "columns": "pixel_[0-3]_[4-7]"}]
    table = table_of({"duration": 1, "data": {"dataset": "digits"}, "sensors": sensors})
    digits = load_digits()
    assert_array_equal(table.features["corner"], digits.images[:, :4, 4:].reshape(-1, 16))
    assert_array_equal(table.labels, digits.target)


def test_a_real_recording_matches_pandas():
    shared = Path(__file__).parents[3] / "shared"
    if not shared.is_dir():
        pytest.skip("the public recordings are not beside this checkout")
    table = table_of(shared / "scenarios/hydraulic.yaml")
    frame = pd.read_csv(shared / "data/recordings/hydraulic.csv.gz")
    assert_allclose(table.features["PS1"], frame.filter(regex=r"^PS1\."), rtol=1e-14)
    assert_array_equal(table.labels, frame["label"])
    assert_array_equal(table.times, frame["time"])
