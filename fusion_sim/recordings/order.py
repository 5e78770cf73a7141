"""What the order of a file's rows says about their times.

Rows may come in any order, and are sorted. But a clock that wraps, restarts or is put back also
leaves rows out of order, and sorting those would tell another story. Such a *break* is a step back
by more than a late row explains, from which the clock goes on. A late row fills a hole, so a step
back onto a time that already has its row is a break too.

Rows have a `series`, which numbers those of each episode in each file.
"""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Flags, Integers
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.core.problems import quoted, refuse
from fusion_sim.recordings.layout import Feed
from fusion_sim.recordings.times import DAY, MIDNIGHT, unfolded

ROWS_AFTER_BREAK = 3  # that go on from a step back before it counts as one of the clock
_LATE_STEPS, _LATE_SECONDS = 5, 600  # a row that is later than either is not just late
_HABIT_SHARE, _HABIT_TIMES = 0.01, 10  # where so many rows are late, so many times later is allowed


def lateness(step: float) -> float:
    """The ticks by which a row may be out of order, if rows are usually `step` ticks apart."""
    return min(_LATE_STEPS * step, _LATE_SECONDS * TICKS_PER_SECOND)


def with_folds_settled(rows: pd.DataFrame) -> pd.DataFrame:
    """Each time in the hour that a time zone repeats, as the reading that follows the row above."""
    ticks, folds = rows["time"].to_numpy(copy=True), rows["fold"].to_numpy()
    if folds.any():
        above = (
            pd.Series(np.arange(len(rows)))
            .groupby(rows["series"].to_numpy())
            .shift(fill_value=-1)
            .to_numpy()
        )
        for row in np.flatnonzero((folds > 0) & (above >= 0)).tolist():
            previous = above[row]
            step = ticks[previous] - ticks[above[previous]] if above[previous] >= 0 else 0
            tick = unfolded(ticks[row], folds[row], ticks[previous], step)
            if tick is None:
                fix = "put the rows in order of time, or give each its offset from UTC"
                _refuse(rows, row, f"this time occurs twice on the night the clocks go back; {fix}")
            ticks[row] = tick
    return rows.drop(columns="fold").assign(time=ticks)


def past_midnight(rows: pd.DataFrame, feeds: Sequence[Feed]) -> pd.DataFrame:
    """Times of day go on into the next day, in episodes where a sensor's rows pass midnight."""
    series = rows["series"]
    passes = pd.Series(False, rows.index)
    for feed in feeds:
        own = rows[feed.slots].notna().any(axis=1)
        passes |= series.isin(series[own][rows["time"][own].groupby(series).diff() < -MIDNIGHT])
    steps = rows["time"].groupby(series).diff()
    days = ((steps < -MIDNIGHT).astype(int) - (steps > MIDNIGHT)).groupby(series).cumsum()
    return rows.assign(time=rows["time"] + DAY * days * (passes & _is_running(steps, series)))


def require_order(rows: pd.DataFrame, hint: str) -> None:
    """Refuse a break or a stray time among one sensor's rows. The hint says how to mend a break."""
    _require_files_apart(rows)
    series = rows["series"].to_numpy()
    order = np.argsort(series, kind="stable")
    rows, series = rows.iloc[order], series[order]
    ticks, follows = rows["time"].to_numpy(), np.diff(series, prepend=-1) == 0
    steps = np.diff(ticks, prepend=0) * follows
    backs = np.flatnonzero(steps < 0)
    if not len(backs):
        return
    by_time = np.lexsort((ticks, series))
    gaps = np.diff(ticks[by_time], prepend=0) * follows
    allowed = lateness(np.median(gaps[gaps > 0]))

    last = len(ticks) - 1
    goes_on = backs + ROWS_AFTER_BREAK - 1 <= last
    for ahead in range(1, ROWS_AFTER_BREAK):
        at = np.minimum(backs + ahead, last)
        goes_on &= follows[at] & (steps[at] >= 0) & (ticks[at] <= ticks[backs - 1])
    is_running = _is_running(pd.Series(steps), pd.Series(series)).to_numpy()
    is_taken = np.zeros(len(ticks), bool)
    is_taken[by_time] = follows & (gaps == 0)
    goes_on |= (is_taken & is_running)[backs]
    late = -steps[backs[~goes_on]]
    if len(late) >= max(_HABIT_SHARE * len(ticks), ROWS_AFTER_BREAK):
        allowed = max(allowed, _HABIT_TIMES * np.median(late))

    for row in _strays(series, by_time, gaps > allowed, is_running)[:1]:
        _refuse(rows, row, "this time is far from the others; mend or remove the row")

    breaks = backs[goes_on & (-steps[backs] > allowed)]
    for row in breaks[~_is_sorted_by_label(rows, series, by_time, breaks)][:1]:
        seconds = -steps[row] / TICKS_PER_SECOND
        _refuse(
            rows, row, f"the time steps back by {seconds:,.10g} s and goes on from there; {hint}"
        )


def _is_running(steps: pd.Series, series: pd.Series) -> pd.Series:
    """For each row, whether its series is mostly in order, as opposed to shuffled or reversed."""
    return (steps < 0).groupby(series).transform("mean") <= 1 / 4


def _strays(series: Integers, by_time: Integers, after_pause: Flags, is_running: Flags) -> Integers:
    """The rows that are by far the first or the last in time, but not in the file.

    They are too few to be a clock that goes on. `after_pause` is in order of time. A series that
    is not running may be reversed, so there they may lie at either end of the file.
    """
    firsts, ends = series.searchsorted(series), series.searchsorted(series, "right")
    bouts = np.cumsum(after_pause | (np.arange(len(series)) == firsts))
    sizes = np.bincount(bouts)[bouts]
    is_earliest, is_latest = bouts == bouts[firsts], bouts == bouts[ends - 1]
    at_top, at_bottom = by_time < firsts + sizes, by_time >= ends - sizes
    is_amid = (is_earliest | is_latest) & ~at_top & ~at_bottom
    has_wrapped = is_earliest & is_running & ~at_top
    return np.sort(by_time[(is_amid | has_wrapped) & (sizes < ROWS_AFTER_BREAK)])


def _is_sorted_by_label(
    rows: pd.DataFrame, series: Integers, by_time: Integers, breaks: Integers
) -> Flags:
    """Which steps back only begin the rows of another label, which sort into whole stretches."""
    if "label" not in rows or not len(breaks):
        return np.zeros(len(breaks), bool)
    labels = pd.factorize(rows["label"])[0]
    begins = np.flatnonzero(np.diff(labels[by_time], prepend=-1) | np.diff(series, prepend=-1))
    lengths = pd.Series(np.diff(begins, append=len(rows))).groupby(series[begins]).median()
    is_whole = lengths.loc[series[breaks]].to_numpy() >= ROWS_AFTER_BREAK
    return np.asarray((labels[breaks] != labels[breaks - 1]) & is_whole)


def _require_files_apart(rows: pd.DataFrame) -> None:
    """Files that continue one episode must not cover the same time."""
    if rows["file"].nunique() == 1:
        return
    times = rows["time"].reset_index(drop=True).groupby(rows["series"].to_numpy())
    firsts, ends = times.idxmin().to_numpy(), times.max().to_numpy()
    spans = rows.iloc[firsts][["episode", "time", "file"]].assign(end=ends, row=firsts)
    spans = spans.reset_index(drop=True).sort_values("time", kind="stable")
    before = spans.groupby("episode")[["end", "file"]].shift()
    for at in spans.index[spans["time"] < before["end"]][:1]:
        message = f"its times overlap those of the same episode in {before['file'][at]}"
        _refuse(rows, spans["row"][at], f"{message}; give each recording a name of its own")


def _refuse(rows: pd.DataFrame, row: int, message: str) -> NoReturn:
    at = rows.iloc[row]
    refuse(
        at["file"], message, int(at["line"]), at["episode"] and f"episode {quoted(at['episode'])}"
    )
