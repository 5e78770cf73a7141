"""What the descriptions of several kinds of result share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from fusion_sim.experiment import Comparison, Design, Run, Sweep
from fusion_sim.report import wording
from fusion_sim.report.export.spreadsheets import table_csv
from fusion_sim.report.parts import About, File
from fusion_sim.report.tables import (
    MeanCell,
    TextTable,
)
from fusion_sim.scenario import dump_scenario

SCREEN_ROWS = 16
SHORT_HEADINGS = {
    "time_to_single": "Time to single",
    "true_class_lost": "Class lost",
    "lost_after_grace": "Lost after grace",
    "accuracy": "Accuracy",
    "step_accuracy": "Step accuracy",
    "change_delay": "Delay",
    "false_switches": "False switches",
    "cost": "Cost",
    "unknown_detected": "Unknown found",
}
_LOWER_BOUND = "> marks a lower bound, as some targets never came down to one class."
CONDITIONS_CSV: File[Any] = File(
    "conditions.csv",
    lambda result: table_csv(result.conditions),
    when=lambda result: len(result.conditions) > 0,
)


def about(result: Run | Comparison | Sweep | Design, subtitle: str) -> About:
    """The head of the report on a result of one scenario."""
    scenario = result.scenario
    return About(scenario.name, subtitle, scenario.description, result.notes, [scenario])


def scenario_yaml(result: Run | Comparison | Sweep | Design) -> bytes:
    return dump_scenario(result.scenario).encode()


def reports(result: Run | Comparison) -> TextTable:
    """What became of each sensor's reports."""
    header = [name.replace("_", " ").capitalize() for name in result.reports]
    rows = [
        [str(sensor), *(f"{int(count):,}" for count in counts)]
        for sensor, *counts in result.reports.itertuples()
    ]
    return TextTable("Reports", ["Sensor", *header], rows)


def composition(made_of: Mapping[str, Mapping[str, str]], caption: str = "") -> TextTable:
    """What each strategy is made of."""
    rows = [
        [name, " ".join(f"{part.capitalize()}: {text}." for part, text in parts.items())]
        for name, parts in made_of.items()
    ]
    return TextTable("What each strategy is made of", ["Strategy", "Parts"], rows, caption, names=2)


def screen_metrics(names: pd.Series) -> list[str]:
    """The four metrics that one screen has room for."""
    if wording.changes_class(names):
        return wording.main_metrics(names)
    wanted = ["time_to_single", wording.promised(names), "accuracy", "cost", "unknown_detected"]
    return [name for name in wanted if name in set(names)][:4]


def without_intervals(table: TextTable) -> TextTable:
    """A table's means alone, so that each row takes one line."""
    rows = [[c.mean if isinstance(c, MeanCell) else c for c in row] for row in table.rows]
    caption = table.caption
    if any(cell.startswith(">") for row in rows for cell in row[table.names :]):
        caption = f"{_LOWER_BOUND} {caption}".strip()
    return replace(table, rows=rows, caption=caption)
