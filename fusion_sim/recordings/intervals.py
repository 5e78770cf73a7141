"""Labels that come as a table of intervals."""

from pathlib import Path

import numpy as np
import pandas as pd

from fusion_sim.core.problems import refuse
from fusion_sim.recordings.columns import Columns
from fusion_sim.recordings.files import read_sheet
from fusion_sim.recordings.layout import Feed, Layout

_SETTING = ("data", "labels")


def read_intervals(path: Path, content: bytes, layout: Layout) -> pd.DataFrame:
    """Rows with `start`, `end`, `label`, and `episode` and `group` if it has them."""
    ends = Feed(name="", columns=("start", "end"))  # by which its header is found
    optional = {"group"} if layout.episode else {"group", "episode"}
    own = {"sensors": (ends,), "time": None, "episode": layout.episode or "episode"}
    layout = layout.model_copy(update=own)
    columns = Columns(read_sheet(path, content, layout, None), layout, optional)
    for name in ends.columns:
        columns.clocks |= columns.find(name, name, _SETTING)
    intervals = columns.rows().sort_values("start", kind="stable")
    intervals = intervals.drop_duplicates(intervals.columns.drop("line"))
    for line in intervals["line"][intervals["end"] <= intervals["start"]]:
        refuse(path, "expected an end after the start; the end itself is not in the interval", line)
    return intervals


def with_labels(rows: pd.DataFrame, intervals: pd.DataFrame) -> pd.DataFrame:
    """Rows in order of time, with the `label` and the `interval` that each is in."""
    source = intervals["file"].iloc[0]
    by = "episode" if "episode" in intervals and (rows["episode"] != "").any() else None
    before = intervals.groupby(by or "file")[["end", "line"]].shift()
    for at in intervals.index[intervals["start"] < before["end"]]:
        message = f"this interval overlaps the one on line {before['line'][at]:.0f}"
        refuse(source, message, int(intervals["line"][at]))
    asked = rows[["time", "episode"]].rename(columns={"episode": by or "_"})
    found = pd.merge_asof(asked, intervals, left_on="time", right_on="start", by=by)
    found = found.set_index(rows.index)
    if not (inside := found["time"] < found["end"]).any():
        fix = "they need the same clock and unit, and the same names of episodes"
        refuse(source, f"no row of the recordings is in any interval; {fix}", setting=_SETTING)
    given = {role: found[role].where(inside) for role in {"group"} & set(found)}
    label = found["label"].where(inside, "")
    return rows.assign(**given, label=label, interval=np.where(inside, found["line"], -1))
