"""From the accuracy on every split to means, paired differences and their intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fusion_sim.paper.experiments import AFTER, BEFORE, TEST_ROWS
from fusion_sim.paper.methods import FOREST, POOLED, SVM

MEAN = "Mean"


@dataclass(frozen=True)
class ScoreTable:
    """Estimates with the columns `row`, `column`, mean, low and high, in order of display."""

    title: str
    estimates: pd.DataFrame
    row: str
    column: str

    def readable(self) -> pd.DataFrame:
        """A grid of "mean ± half-width"."""
        long = self.estimates
        cells = long["mean"].map("{:z.1f}".format) + (long.high - long["mean"]).map(
            " ± {:.1f}".format
        )
        wide = long.assign(cell=cells).pivot(index=self.row, columns=self.column, values="cell")
        wide = wide.loc[long[self.row].unique(), long[self.column].unique()]
        return wide.rename_axis(columns=None)

    def markdown(self) -> str:
        return f"# {self.title}\n\n{markdown(self.readable().reset_index())}"


def markdown(table: pd.DataFrame) -> str:
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def summarise(scores: pd.DataFrame) -> dict[str, ScoreTable]:
    """The tables, from a row for each experiment, set, split, case and method."""
    of = dict(iter(scores.groupby("experiment")))
    accuracy, correction, shift = (
        _with_mean(of[name]) for name in ("accuracy", "correction", "shift")
    )
    clusters = of["clusters"]
    on_test = clusters[clusters.method.isin([f"{BEFORE}, {TEST_ROWS}", f"{AFTER}, {TEST_ROWS}"])]
    gain = _minus(on_test, f"{BEFORE}, {TEST_ROWS}").assign(method=f"Gain, {TEST_ROWS}")
    clusters = pd.concat([clusters, gain]).rename(columns={"case": "clusters"})
    rivals = _minus(accuracy[accuracy.method.isin([POOLED, FOREST, SVM])], SVM)
    shifted = _minus(shift, BEFORE)
    shifted = pd.concat([shift[shift.method == BEFORE], shifted])
    shifted = shifted[shifted["set"] == MEAN]
    by_set = _minus(shift, BEFORE).assign(method=lambda rows: rows.case + ": " + rows.method)
    return {
        "accuracy": _table("Test accuracy (%)", accuracy, "method", "set"),
        "against_svm": _table("Points gained over the tuned SVM", rivals, "method", "set"),
        "clusters": _table("Satimage accuracy (%) by clusters", clusters, "clusters", "method"),
        "correction": _table(
            "Points gained by the correction", _minus(correction, BEFORE), "method", "set"
        ),
        "shift": _table(
            "Mean accuracy (%) before P, and points gained, when the field differs",
            shifted,
            "method",
            "case",
        ),
        "shift_by_set": _table("Points gained when the field differs", by_set, "method", "set"),
    }


def _table(title: str, scores: pd.DataFrame, row: str, column: str) -> ScoreTable:
    """Means over splits, with 95% intervals.

    Splits of one set share rows, so their scores vary less than new samples would. Nadeau and
    Bengio (2003) allow for that by adding test rows / training rows, here 1, to 1 / splits.
    """
    over_splits = scores.groupby([row, column], sort=False).accuracy
    mean, count = over_splits.mean(), over_splits.count()
    half = stdtrit(count - 1, 0.975) * over_splits.std() * np.sqrt(1 / count + 1)
    estimates = pd.DataFrame({"mean": mean, "low": mean - half, "high": mean + half})
    return ScoreTable(title, estimates.reset_index(), row, column)


def _with_mean(scores: pd.DataFrame) -> pd.DataFrame:
    """The scores, followed by each split's mean over the sets."""
    means = scores.groupby(["split", "case", "method"], sort=False).accuracy.mean()
    return pd.concat([scores, means.reset_index().assign(set=MEAN)])


def _minus(scores: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """The other methods' differences from `baseline` on the same rows."""
    keys, is_baseline = ["set", "split", "case"], scores.method == baseline
    base = scores[is_baseline].set_index(keys).accuracy.rename("base")
    paired = scores[~is_baseline].join(base, on=keys)
    return paired.assign(accuracy=paired.accuracy - paired.base).drop(columns="base")
