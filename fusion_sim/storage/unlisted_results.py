"""Recognising the files of version 0.1.0, which kept no list of what it wrote."""

import re
from pathlib import Path

_PAPER = "(accuracy|against_svm|clusters|correction|shift|shift_by_set)"
_FIGURE = "(timeline|comparison|sweep|accuracy|clusters|correction|shift)"
_BEGINNINGS = {  # by name
    r"scenario\.yaml": rb"format: 1\nname: .*\ndescription: ",
    r"summary\.json": rb'\{\n  "format": 1,\n  "version": ',
    r"timeline\.csv": rb"time,target,class,belief,plausibility,probability,in_set,",
    r"runs\.csv": rb"strategy,run,target,truth,decision,",
    r"sweep\.csv": rb".*,strategy,metric,mean,low,high,runs\n",
    r"report\.html": rb"<!doctype html>\n(?s:.*)<style>:root \{ --ink: ",
    rf"{_FIGURE}\.(png|svg)": rb"(?s:.*)Matplotlib v",
    rf"{_FIGURE}\.pdf": rb"%PDF-1\.4\n%\xac\xdc \xab\xba",  # Matplotlib's
    r"splits\.csv": rb"experiment,set,split,case,method,accuracy\r?\n",
    r"data\.md": rb"# Data, from the UCI ",
    rf"{_PAPER}\.csv": rb".*,mean,low,high\r?\n",
    rf"{_PAPER}\.md": rb"# .*\n\n\| ",
}
_WRITTEN_LAST = ("report.html", "shift.png")  # by a study, and by `paper`
_WRITING_SECONDS = 600  # no result takes longer to write
_COPYING_SECONDS = 0.25  # a copy of a folder dates its files in any order


def unlisted_results(folder: Path) -> list[Path]:
    """The files that begin as ours do, and date from when the result was written."""
    dates = {path: path.stat().st_mtime for path in folder.iterdir() if _begins_as_ours(path)}
    if ends := [date for path, date in dates.items() if path.name in _WRITTEN_LAST]:
        slack = _COPYING_SECONDS
    else:
        ends, slack = _when_a_study_stopped(folder / ".checkpoint"), _WRITING_SECONDS
    return [
        path
        for path, date in dates.items()
        if any(end - _WRITING_SECONDS <= date <= end + slack for end in ends)
    ]


def _when_a_study_stopped(checkpoint: Path) -> list[float]:
    """For a study that was cut short while it wrote its results: the date of its last runs."""
    record = checkpoint / "study.json"
    if record.is_file() and b'"version of fusion-sim"' in record.read_bytes():
        return [max(path.stat().st_mtime for path in checkpoint.rglob("*.*"))]
    return []


def _begins_as_ours(path: Path) -> bool:
    for name, beginning in _BEGINNINGS.items():
        if re.fullmatch(name, path.name) and path.is_file():
            with path.open("rb") as file:
                return re.match(beginning, file.read(4096)) is not None
    return False
