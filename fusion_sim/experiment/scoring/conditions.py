"""One recogniser in all of a scenario's conditions. It is as good as it is in the worst."""

from collections import UserDict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.experiment.scoring import promise
from fusion_sim.experiment.scoring.metrics import promised
from fusion_sim.experiment.scoring.requirements import (
    RESULTS,
    VERDICTS,
    on_limit,
    on_time,
    verdict_on,
)
from fusion_sim.experiment.scoring.scores import Scores

WORST = ("condition", "false_condition")  # where fewest are in time, and where most are false
_METRICS = ("accuracy", "step_accuracy", "true_class_lost", "time_to_single")

Row = dict[str, Any]


class Standing(UserDict[str, Scores]):
    """A recogniser's scores by condition, first those of the scenario as written."""

    @property
    def as_written(self) -> Scores:
        return next(iter(self.values()))

    @cached_property
    def promise(self) -> promise.Promise:
        """The worst verdict, in the condition that lost the most of those that have it."""
        if len(self) == 1:
            return self.as_written.promise

        def badness(name: str) -> tuple[int, float]:
            lost = means(self[name])[promised(self[name].scenario)]
            return promise.VERDICTS.index(self[name].promise.verdict), lost

        worst = max(self, key=badness)
        verdict, reason = self[worst].promise
        return promise.Promise(verdict, f"in the worst condition ({worst}), {reason}")

    @cached_property
    def requirements(self) -> pd.DataFrame:
        """`requirement`, `RESULTS` and `WORST`: each figure in its own worst condition."""
        by_condition = [own.requirements.to_dict("records") for own in self.values()]
        rows = [
            _worst(dict(zip(self, each, strict=True))) for each in zip(*by_condition, strict=True)
        ]
        return pd.DataFrame(rows, columns=["requirement", *RESULTS, *WORST])

    @cached_property
    def table(self) -> pd.DataFrame:
        """`condition`, `promise`, a few metrics, and any `requirement` with its `RESULTS`.

        It is empty for a scenario with no conditions.
        """
        rows = [
            {"condition": name, "promise": own.promise.verdict} | means(own) | row
            for name, own in self.items()
            for row in own.requirements.to_dict("records") or [{}]
        ]
        return pd.DataFrame(rows if self.as_written.scenario.conditions else [])


def means(scores: Scores) -> dict[str, float]:
    """Of the headline metrics, and the one that the risk bounds. NaN does not apply."""
    names = dict.fromkeys([*_METRICS, promised(scores.scenario)])
    return {n: scores.metrics[n].mean.value if n in scores.metrics else np.nan for n in names}


def _worst(rows: dict[str, Row]) -> Row:
    """One requirement's results, from those in each condition."""

    def lateness(name: str) -> tuple[int, float]:
        return VERDICTS.index(on_time(rows[name])), -rows[name]["mean"]

    def falseness(name: str) -> tuple[int, float, float]:
        row = rows[name]
        a_day = np.nan_to_num(row["false_per_day"])
        return VERDICTS.index(on_limit(row)), a_day, row["false_ever"]

    late, false = max(rows, key=lateness), max(rows, key=falseness)
    worst = rows[late] | {k: value for k, value in rows[false].items() if k.startswith("false_")}
    missing = next((row for row in rows.values() if row["missed_for"]), worst)
    if not worst["missed_for"]:  # a class may miss in a condition that is kinder to the others
        worst |= {key: missing[key] for key in ("missed_for", "weakest_class", "weakest_mean")}
    return worst | {"verdict": verdict_on(worst), "condition": late, "false_condition": false}
