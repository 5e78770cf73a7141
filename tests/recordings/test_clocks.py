"""Every clock gives the same seconds, and times that cannot be right are refused."""

from datetime import time

import numpy as np
import openpyxl
import pandas as pd
import pytest

TAKE, STEP = np.divmod(np.arange(32), 8)


def recording(times):
    values = np.random.default_rng(0).normal(size=32)
    return pd.DataFrame({"take": TAKE, "t": times, "label": TAKE % 2, "x": values})


@pytest.mark.parametrize(
    ("times", "keys"),
    [
        (7200 + STEP, {}),
        (STEP - 3, {}),
        (1_700_000_000 + 5 * TAKE + STEP, {}),
        (1_700_000_000_000 + 1000 * STEP, {"time_unit": "ms"}),
        (1_700_000_000_123_456_000 + 10**9 * STEP, {"time_unit": "ns"}),
        (STEP / 60, {"time_unit": "min"}),
        (45_352 + STEP / 86_400, {"time_unit": "day"}),
        ([f"{9 + take}:00:0{step}" for take, step in zip(TAKE, STEP, strict=True)], {}),
        ([f"2024/3/5 9:05:0{step}" for step in STEP], {}),
        ([f"05.03.2024 09:05:0{step}" for step in STEP], {"time_format": "%d.%m.%Y %H:%M:%S"}),
        ([f"2024030509050{step}" for step in STEP], {"time_format": "%Y%m%d%H%M%S"}),
    ],
)
def test_an_episode_starts_at_its_first_row(scenario_of, table_of, times, keys):
    table = table_of(scenario_of(recording(times), **keys))
    assert table.times == pytest.approx(STEP, abs=2e-6)


def test_a_workbooks_time_cells(scenario_of, table_of, tmp_path):
    frame, book = recording([time(10, 0, step) for step in STEP]), openpyxl.Workbook()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert table_of(scenario_of(frame, file=tmp_path / "t.xlsx")).times.tolist() == STEP.tolist()


@pytest.mark.parametrize(
    ("times", "line", "words"),
    [
        (np.where(np.arange(32) == 15, 0, 1_700_000_000 + STEP), 17, "far from the others"),
        (np.where(STEP == 0, 0, 1_700_000_000 + STEP), 2, "far from the others"),
        (np.where(np.arange(32) == 3, 86_400, STEP), 5, "far from the others"),
        (["1.7E+09"] * 32, 2, "the same time"),
        (np.where(TAKE == 2, 5, STEP), 18, "the same time"),
        (1_700_000_000_000 + 1000 * STEP, 2, "set data.time_unit"),
        ([f"01/02/2024 10:00:0{step}" for step in STEP], 2, "data.time_format"),
        ([f"10:0{step}" for step in STEP], 2, "data.time_format"),
        ([*(f"00:00:0{step}" for step in range(6)), "23:59:58", "23:59:59"] * 4, 8, "midnight"),
    ],
)
def test_times_that_cannot_be_right(scenario_of, problems, times, line, words):
    (problem,) = problems(scenario_of(recording(times)))
    assert problem.line == line
    assert words in problem.message


def test_a_pause_is_not_a_stray_time(scenario_of, table_of):
    times = STEP + 3600 * (STEP > 3)
    assert table_of(scenario_of(recording(times))).times.tolist() == times.tolist()
