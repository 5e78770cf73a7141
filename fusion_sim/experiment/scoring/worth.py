"""What each sensor is worth: in accuracy, in time and in the requirements."""

from collections.abc import Mapping

import pandas as pd

from fusion_sim.core.arrays import Floats
from fusion_sim.experiment.scoring.intervals import interval, paired
from fusion_sim.experiment.scoring.metrics import briefly_measured, metric_of
from fusion_sim.experiment.scoring.requirements import by_run, declarations_table
from fusion_sim.recogniser.ablation import Ablation
from fusion_sim.scenario import Scenario
from fusion_sim.scenes.tally import Rows

_OF_THE_LEADER = ("accuracy", "step_accuracy")  # all there is for a sensor alone, which has no set
_COLUMNS = (
    "sensor",
    "case",
    "metric",
    "mean",
    "low",
    "high",
    "change",
    "change_low",
    "change_high",
)


def worth_table(
    ablations: Mapping[Ablation, Rows], whole: Rows, scenario: Scenario
) -> pd.DataFrame:
    """From judges' rows: each ablation's metrics, and their paired change from the `whole`."""
    baseline, found = _values(whole, scenario), []
    for (sensor, case), rows in ablations.items():
        for name, values in _values(rows, scenario).items():
            if case == "without" or name in _OF_THE_LEADER:
                metric = metric_of(name)
                change = paired(values - baseline[name], metric)
                found.append((sensor, case, name, *interval(values, metric), *change))
    return pd.DataFrame(found, columns=_COLUMNS).dropna(subset="mean").reset_index(drop=True)


def _values(rows: Rows, scenario: Scenario) -> dict[str, Floats]:
    """Independent values: a run's mean, or in a replay a stretch's own."""
    table = pd.DataFrame(briefly_measured(rows, scenario))
    table = table if scenario.is_replay else table.groupby("run").mean()
    values = {name: table[name].to_numpy() for name in (*_OF_THE_LEADER, "time_to_single")}
    return values | by_run(declarations_table(rows, scenario), scenario)
