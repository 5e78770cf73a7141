"""Files as loggers and labelling tools write them give the table that their clean twins do."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fusion_sim.core import limits
from fusion_sim.recordings import assembly, copies, delimited, reading, warnings
from fusion_sim.recordings.unlabelled import read_unlabelled
from fusion_sim.scenario import ScenarioError, dump_scenario, load_scenario

TAKE, STEP = np.divmod(np.arange(120), 20)
X = np.random.default_rng(0).normal(size=120).round(2) + 0  # no -0
FRAME = pd.DataFrame(
    {"take": TAKE + 8, "t": STEP / 2, "label": np.array(["a", "b"])[TAKE % 2], "x": X}
)
INTERVALS = FRAME[STEP == 0].assign(start=0, end=10)[["take", "start", "end", "label"]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reading._read.cache_clear()  # as tests change the size of a batch


@pytest.fixture
def twin(scenario_of, table_of):
    return table_of(scenario_of(FRAME))


def in_files(frame, name, **options):
    for take, rows in frame.groupby("take"):
        rows.drop(columns="take").to_csv(name.format(take), index=False, **options)


@pytest.mark.parametrize("by_arrow", [False, True])
@pytest.mark.parametrize(
    ("edit", "note"),
    [
        (lambda lines: lines, None),
        (
            lambda lines: [lines[0], ",s,,1/min\n", ",,,Avg\n", *lines[1:]],
            "2 lines of units: line 2",
        ),
        (lambda lines: [*lines[:9], lines[0], *lines[9:]], "1 line repeating the header: line 10"),
        (lambda lines: [*lines, "13,1"], "1 line cut short at the end of a file: line 122"),
        (lambda lines: [*lines, "13,10,b,0.5"], "1 line cut short at the end of a file: line 122"),
        (lambda lines: [*lines[:5], "\n", ",,,\n", *lines[5:], "\0" * 99], None),
    ],
    ids=["clean", "units", "header", "cut", "cut number", "blanks"],
)
def test_lines_that_are_no_rows(
    scenario_of, table_of, write, twin, monkeypatch, edit, note, by_arrow
):
    monkeypatch.setattr(delimited, "_LONG", 0 if by_arrow else 10**9)
    lines = FRAME.to_csv(index=False, float_format="%.3f").splitlines(keepends=True)
    table = table_of(scenario_of(FRAME, file=write("".join(edit(lines)), "log.csv")))
    assert table.digest == twin.digest
    assert [note in each for each in warnings(table)] == [True] * bool(note)


def test_a_word_in_the_first_row_of_data_is_no_unit(scenario_of, problems):
    (problem,) = problems(scenario_of(FRAME.assign(x=["ERR", *X[1:]])))
    assert problem.line == 2 and "'ERR'" in problem.message


def test_a_rate_in_place_of_times(scenario_of, table_of, problems, write, twin):
    frame = FRAME.drop(columns="t")
    for sensor, data in [({}, {"rate": 2}), ({"rate": 2}, {})]:
        scenario = load_scenario(scenario_of(frame, sensor, time=None, **data))
        table = table_of(write(dump_scenario(scenario)))
        assert table.digest == twin.digest
        assert_array_equal(read_unlabelled(table.layout, frame).times, STEP / 2)
    assert "found both" in problems(scenario_of(FRAME, rate=2))[0].message


def test_a_table_in_long_form(scenario_of, table_of, problems):
    wide = scenario_of(FRAME.assign(y=-X))
    wide["sensors"].append({"name": "u", "columns": "y"})
    expected = table_of(wide)
    parts = [FRAME.assign(id="1"), FRAME.assign(id="door", x="open"), FRAME.assign(id="02", x=-X)]
    source = scenario_of(pd.concat(parts), {"where": {"id": 1}})
    source["sensors"].append({"name": "u", "columns": "*", "where": {"id": 2}})
    table = table_of(source)
    order = np.lexsort((table.times, table.episodes))
    for sensor in "su":
        assert_array_equal(table.features[sensor][order], expected.features[sensor])
    assert "120 lines that no sensor's `where` selects: line 122" in next(warnings(table))
    source["sensors"][1]["where"] = {"id": 3}
    assert "no row has '3' in 'id'" in problems(source)[0].message


def test_intervals_as_tools_export_them(scenario_of, table_of, problems, write, twin):
    frame = FRAME.drop(columns="label")
    overlapping = INTERVALS.assign(start=4.7).pipe(
        lambda late: pd.concat([INTERVALS.assign(end=4.9), late])
    )
    labels = write(overlapping.to_csv(index=False), "labels.csv")
    assert table_of(scenario_of(frame, labels=labels)).digest == twin.digest

    counted = pd.concat(
        [
            INTERVALS.assign(start=0, end=10),
            INTERVALS.assign(start=10, end=15),
            INTERVALS.assign(start=15, end=20),
        ]
    )
    labels = write(counted.to_csv(index=False, header=False, sep=" "), "labels.txt")
    keys = {"labels": labels, "labels_header": list(INTERVALS), "time": None, "rate": 2}
    assert table_of(scenario_of(frame, labels_unit="samples", **keys)).digest == twin.digest
    assert "set data.labels_unit" in problems(scenario_of(frame, **keys))[0].message

    audacity = "".join(f"{10 * i}.0\t{10 * i + 10}.0\t{'ab'[i % 2]}\n" for i in range(6))
    long = frame.assign(t=frame.index / 2)
    table = table_of(scenario_of(long, episode=None, labels=write(audacity, "marks.txt")))
    assert_array_equal(table.labels, twin.labels)


def test_a_default_label_for_files_with_no_interval(scenario_of, table_of, write, twin):
    labels = write(INTERVALS.query("label == 'b'").to_csv(index=False), "labels.csv")
    source = scenario_of(FRAME.drop(columns="label"), labels=labels, default_label="a")
    assert table_of(source).digest == twin.digest


@pytest.mark.parametrize("pattern", ["exp{take}_user*.csv", "exp{take}_user{user}.csv"])
def test_a_padded_number_in_a_path(scenario_of, table_of, problems, write, twin, pattern):
    in_files(FRAME.drop(columns="label"), "exp{0:02}_user{0}.csv")
    source = scenario_of(FRAME, file=pattern, labels=write(INTERVALS.to_csv(index=False), "l.csv"))
    assert_array_equal(table_of(source).labels, twin.labels)
    write(INTERVALS[1:].to_csv(index=False), "l.csv")
    assert "holds a row of episode '08" in next(warnings(table_of(source)))
    write(INTERVALS.eval("take = take + 50").to_csv(index=False), "l.csv")
    assert "episodes: '08" in problems(source)[0].message and "'58'" in problems(source)[0].message


def test_a_workbooks_merged_and_typed_cells(scenario_of, table_of, twin):
    book, start = openpyxl.Workbook(), pd.Timestamp("2024-05-01")
    book.active.append(list(FRAME))
    for take, t, label, x in FRAME.to_numpy().tolist():
        time = (start + pd.Timedelta(seconds=t)).to_pydatetime()
        book.active.append([take, time, label, x if t else str(x).replace(".", ",")])
    for first in range(2, 122, 20):
        book.active.merge_cells(f"C{first}:C{first + 19}")
    book.save("t.xlsx")
    for keys in ({}, {"decimal": ",", "time_format": "%d.%m.%Y %H:%M:%S"}):
        assert table_of(scenario_of(FRAME, file="t.xlsx", **keys)).digest == twin.digest


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("gbk", ["坐", "站"]),
        ("gbk", ["狗", "猫"]),
        ("cp1252", ["Tür", "°C"]),
        ("utf-8", ["坐", "é"]),
    ],
)
def test_files_have_one_encoding(scenario_of, table_of, encoding, labels):
    in_files(FRAME.assign(label=np.array(labels)[TAKE % 2]), "e{}.csv", encoding=encoding)
    assert set(table_of(scenario_of(FRAME, file="e{take}.csv")).label_names) == set(labels)


def test_a_partitioned_parquet_folder(scenario_of, table_of, problems, twin):
    FRAME.to_parquet("parts", partition_cols=["label", "take"])
    Path("parts/_SUCCESS").touch()
    table = table_of(scenario_of(FRAME, file="parts"))
    order = np.lexsort((table.times, table.episodes))
    assert_array_equal(table.features["s"][order], twin.features["s"])
    assert_array_equal(table.labels[order], twin.labels)
    Path("empty").mkdir()
    assert "give a pattern" in problems(scenario_of(FRAME, file="empty"))[0].message


def test_parquet_parts_keep_their_names_and_may_differ_in_type(scenario_of, table_of, monkeypatch):
    for label, rows in FRAME.drop(columns="label").groupby(TAKE % 2):
        Path(f"parts/label=0{label}").mkdir(parents=True)
        (rows if label else rows.assign(x=7)).to_parquet(f"parts/label=0{label}/0.parquet")
    table = table_of(scenario_of(FRAME, file="parts"))
    assert table.label_names == ("00", "01")
    assert_array_equal(table.features["s"][:, 0], [*[7] * 60, *X[TAKE % 2 == 1]])

    reading._read.cache_clear()
    monkeypatch.setattr(limits, "TABLE_CELLS", 400)
    monkeypatch.setattr(assembly, "BATCH_BYTES", 0)
    with pytest.raises(ScenarioError, match="pattern such as") as caught:
        table_of(scenario_of(FRAME, file="parts"))
    pattern = caught.value.problems[0].message.split()[-1]
    assert_array_equal(table_of(scenario_of(FRAME, file=pattern)).labels, table.labels)


def test_a_logger_that_starts_again_in_one_file(scenario_of, table_of, twin):
    header, *rows = FRAME.to_csv(index=False).splitlines(keepends=True)
    start = ["\ufeffLogger 2,serial 7\n", header]
    lines = [*start, *rows[:40], *start, *rows[40:80], "11,10\n", *start, *rows[80:]]
    Path("joined.csv").write_text("".join(lines), "utf-8")
    table = table_of(scenario_of(FRAME, file="joined.csv"))
    assert_array_equal(table.features["s"], twin.features["s"])
    assert "1 line cut short above a repeated header: line 85" in table.notes[1]


@pytest.mark.parametrize(
    ("column", "lost_bytes"), [("label", 3), ("label", 1), ("t", 7), ("x", 3), ("label", 0)]
)
def test_a_last_cell_cut_short(scenario_of, table_of, column, lost_bytes):
    frame = FRAME.assign(
        label=FRAME["label"].map({"a": "正常", "b": "故障"}),
        t=pd.Timestamp("2024-05-01") + pd.to_timedelta(STEP, "s"),
        x=-1.5,
    )
    frame = frame[[*frame.columns.drop(column), column]]
    content = frame.to_csv(index=False).strip().encode()
    Path("cut.csv").write_bytes(content[: len(content) - lost_bytes])
    table = table_of(scenario_of(FRAME, file="cut.csv"))
    assert set(table.label_names) == {"正常", "故障"}
    assert (len(table.labels), len(table.notes)) == ((119, 1) if lost_bytes else (120, 0))


@pytest.mark.parametrize(("first", "last", "at"), [(10, 99, 9), (0, 40, 0), (30, 60, 29)])
def test_a_sensor_that_falls_silent_is_named(scenario_of, table_of, first, last, at):
    take, step = np.divmod(np.arange(400), 100)
    x = np.random.default_rng(0).normal(size=400)
    # Every take also has a pause in all of its rows, which is no silence.
    frame = pd.DataFrame({"take": take, "t": step + 500 * (step > 80), "label": take % 2, "x": x})
    frame.loc[step == 81, "x"] = np.nan
    whole = table_of(scenario_of(frame))
    assert not whole.notes
    frame.loc[first:last, "x"] = np.nan
    for table in (table_of(scenario_of(frame)), read_unlabelled(whole.layout, frame)):
        (note,) = table.notes
        assert "falls silent 1 time(s)" in note and f"at {at} s of episode '0'" in note


def test_one_cause_gives_one_message(scenario_of, table_of, problems):
    wide = FRAME.join(pd.DataFrame({f"x{i}": X for i in range(128)}))
    layout = table_of(scenario_of(wide)).layout
    with pytest.raises(ScenarioError, match="and 127 more like it") as caught:
        read_unlabelled(layout, FRAME)
    assert len(caught.value.problems) == 1
    wide = wide.astype(str)
    wide.iloc[7, 3:] = "?"
    assert [problem.line for problem in problems(scenario_of(wide))] == [9]


@pytest.mark.parametrize("trouble", ["none", "split episode", "other rate", "sparse column"])
def test_a_file_at_a_time_gives_what_all_at_once_does(scenario_of, table_of, monkeypatch, trouble):
    frame = FRAME.assign(x2=X[::-1], file=TAKE)
    if trouble == "split episode":
        frame["file"] = (frame.index + 5) // 20
    elif trouble == "other rate":
        frame.loc[TAKE == 0, "t"] /= 2
    elif trouble == "sparse column":
        frame.loc[TAKE > 0, "x2"] = np.nan
    for number, rows in frame.groupby("file"):
        rows.to_csv(f"part{number}.csv", index=False)
    source = scenario_of(frame, {"window": 2}, file="part*.csv")
    whole = table_of(source)
    reading._read.cache_clear()
    monkeypatch.setattr(assembly, "BATCH_BYTES", 1)
    table = table_of(source)
    assert (table.layout, table.unused) == (whole.layout, whole.unused)
    assert_allclose(table.features["s"], whole.features["s"])
    assert_array_equal(table.times, whole.times)


def test_the_limit_is_on_looks_and_copies_are_still_found(
    scenario_of, table_of, problems, monkeypatch
):
    monkeypatch.setattr(assembly, "BATCH_BYTES", 1)
    monkeypatch.setattr(limits, "TABLE_CELLS", 4000)
    monkeypatch.setattr(copies, "_MOST_CELLS", 1000)
    x = np.random.default_rng(0).normal(size=(8, 1007))
    x[7, :-7] = x[5, 7:]  # a copy whose windows are not the original's
    for take, values in enumerate(x):
        pd.DataFrame({"x": values}).to_csv(f"{'ab'[take % 2]}_{take}.csv", index=False)
    keys = {"file": "{label}_*.csv", "episode": None, "time": None, "rate": 100}
    table = table_of(scenario_of(FRAME, {"window": 1}, **keys))
    assert len(table.labels) == 80 and table.copies == (("b/5", "b/7"),)
    assert "the looks have more than the limit" in problems(scenario_of(FRAME, **keys))[0].message
