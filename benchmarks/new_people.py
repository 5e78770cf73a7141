"""Train on six of dsa's people, save, load, and name the episodes of the other two.

python benchmarks/new_people.py dsa.csv.gz
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from fusion_sim import calibrate, load_recogniser

UNITS = ("torso", "rarm", "larm", "rleg", "lleg")


def trial(table: pd.DataFrame, strangers: list[object], file: Path) -> pd.DataFrame:
    """For each of the strangers' episodes: whether its class led at the end, or was ever lost."""
    new = table["subject"].isin(strangers)
    data = {"file": table[~new], "episode": "episode", "time": "time", "group": "subject"}
    sensors = [{"name": unit, "columns": f"{unit}_*"} for unit in UNITS]
    calibrate({"data": data | {"folds": 3}, "sensors": sensors}, jobs=1).save(file)
    timeline = load_recogniser(file).recognise(table[new].drop(columns=["label", "subject"]))
    truth = table.groupby(table["episode"].astype(str))["label"].first()
    timeline["true"] = timeline["class"] == timeline["target"].map(truth)
    last = timeline[timeline["time"] == timeline.groupby("target")["time"].transform("max")]
    leaders = last.loc[last.groupby("target")["probability"].idxmax()].set_index("target")
    kept = timeline[timeline["true"]].groupby("target")["in_set"].all()
    return pd.DataFrame({"named": leaders["true"], "lost": ~kept})


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1])
    people = sorted(table["subject"].unique().tolist())
    with tempfile.TemporaryDirectory() as folder:
        for start in range(0, len(people), 2):
            found = trial(table, people[start : start + 2], Path(folder, "dsa.fsim"))
            named, lost = found.sum()
            print(f"{people[start : start + 2]}: {named} of {len(found)} named, {lost} lost")
