"""What became of rows that were each judged on one look. With no time, there is no story."""

import numpy as np

from fusion_sim.core.problems import counted
from fusion_sim.experiment import Run, Timeline
from fusion_sim.experiment.studies.classification import TIMELESS
from fusion_sim.fusion import Status
from fusion_sim.fusion.evidence import TIE
from fusion_sim.report import wording
from fusion_sim.report.tables import TextTable
from fusion_sim.report.wording import first_few


def outcomes(run: Run, most: int) -> TextTable:
    """A line for each row. If there are too many, the wrong and then the undecided are shown."""
    timelines, caption = [each for each in run.timelines if len(each.times)], ""
    if len(timelines) > most:
        caption = f"{most} of {len(timelines):,} rows, the wrong and the undecided first. "
        caption += "timeline.csv has them all."
        timelines.sort(key=lambda each: (not _is_wrong(run, each), each.in_set[-1].sum() == 1))
    actions = {}
    if "action" in run.metrics:
        actions = dict(zip(run.metrics["target"], run.metrics["action"], strict=True))
    shown = timelines[:most]
    columns = {
        "Row": [each.target if run.is_recognition else f"run {run.number}" for each in shown],
        "Truth": [each.truth[-1] for each in shown],
        "Leads": [first_few(_leaders(run, each)) for each in shown],
        "Not ruled out": [_not_ruled_out(run, each) for each in shown],
        "Decision": [actions.get(each.target, "") for each in shown],
        "Set aside": [_set_aside(run, each) for each in shown],
        "Leader's probability": [f"{each.probability[-1].max():.1%}" for each in shown],
    }
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    rows = list(zip(*columns.values(), strict=True))
    return TextTable("", list(columns), rows, caption, names=len(columns) - 1)


def scores(run: Run) -> TextTable:
    """How well the answers agree with the new rows' own labels."""
    metrics = [name for name in TIMELESS if name in run.scores]
    rows = [[wording.label(name), wording.amount(name, run.scores[name])] for name in metrics]
    labelled = sum(any(each.truth) for each in run.timelines)
    return TextTable(f"Against the labels, on {counted(labelled, 'row')}", ["Metric", "Mean"], rows)


def _leaders(run: Run, timeline: Timeline) -> list[str]:
    return [run.classes[index] for index in np.flatnonzero(timeline.gap[-1] <= TIE)]


def _is_wrong(run: Run, timeline: Timeline) -> bool:
    truth = timeline.truth[-1]
    if truth in run.classes:
        return bool(timeline.unknown[-1]) or _leaders(run, timeline) != [truth]
    return bool(truth) and not timeline.unknown[-1]


def _not_ruled_out(run: Run, timeline: Timeline) -> str:
    if timeline.unknown[-1]:
        return '"none of these classes"'
    return first_few([run.classes[index] for index in np.flatnonzero(timeline.in_set[-1])])


def _set_aside(run: Run, timeline: Timeline) -> str:
    statuses = zip(run.sensors, map(Status, timeline.status[-1]), strict=True)
    aside = [f"{sensor} ({status.name.lower()})" for sensor, status in statuses if status]
    return first_few(aside) if aside else ""
