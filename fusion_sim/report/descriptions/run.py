"""The report on one run: each target's story, its timeline and its metrics."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from fusion_sim.core.problems import counted
from fusion_sim.experiment import METRICS, Run, Timeline
from fusion_sim.report import (
    look_outcomes,
    story,
    strategies,
    stretches,
    titles,
    track_story,
    wording,
)
from fusion_sim.report.descriptions import common, requirements
from fusion_sim.report.export.spreadsheets import (
    categories_csv,
    segments_csv,
    table_csv,
    timeline_csv,
)
from fusion_sim.report.export.summary import run_summary
from fusion_sim.report.figures.look import look_figure
from fusion_sim.report.figures.tasking import tasking_figure
from fusion_sim.report.figures.timeline import timeline_figure
from fusion_sim.report.figures.tracks import tracks_figure
from fusion_sim.report.page.data import run_view
from fusion_sim.report.parts import (
    DETAILS,
    FOLDER,
    NOTEBOOK,
    PAGE,
    PAPER,
    SCREEN,
    TERMINAL,
    Description,
    File,
    Interactive,
    Part,
    Picture,
    Remarks,
    Stories,
    TablePart,
)
from fusion_sim.report.tables import (
    NEVER,
    TextTable,
)
from fusion_sim.report.wording import first_few

_SCREEN_LINES = 24  # shared between the targets' stories
_AROUND_A_STORY = 2  # lines: a blank one and the heading
_SHORTEST_STORY, _LONGEST_STORY = 4, 150
_MOST_ROWS = 150  # of one look each, in the page and the details


def _lines_for_each(run: Run) -> int:
    # A recording that changes class shares the screen with the table of its classes.
    lines = _SCREEN_LINES * 2 // 3 if stretches.has_changes(run) else _SCREEN_LINES
    return lines // max(len(run.timelines), 1) - _AROUND_A_STORY


def _stories_fit(run: Run) -> bool:
    return _lines_for_each(run) >= _SHORTEST_STORY


def _is_tasked(run: Run) -> bool:
    return any(timeline.aims for timeline in run.timelines)


def _has_tracks(run: Run) -> bool:
    return len(run.tracks.columns) > 0


def _stories(run: Run, limit: int) -> list[story.Story]:
    return stretches.stories(run, limit) if run.is_recognition else story.stories(run, limit)


def _outcome(run: Run, timeline: Timeline) -> story.Line:
    if run.is_recognition:
        return stretches.outcome(run, timeline)
    (last,), _ = story.story(run, timeline, limit=1)
    time = story.first_loss(run, timeline)
    if last.tone != "wrong" and time is not None:
        text = f"{last.text}; its class was lost at {wording.seconds(time)}"
        last = replace(last, text=text, tone="wrong")
    for name, declared, withdrawn in story.withdrawals(run, timeline)[:1]:
        span = f"from {wording.seconds(declared)} to {wording.seconds(withdrawn)}"
        last = replace(last, text=f"{last.text}; declared {name} {span}")
    return last


def outcomes(run: Run) -> TextTable:
    """A line for each of many targets. If there are too many, those that went wrong come first."""
    ends = [(story.heading(each), _outcome(run, each)) for each in run.timelines]
    caption = ""
    if len(ends) > common.SCREEN_ROWS:
        ends.sort(key=lambda end: (end[1].tone != "wrong", end[1].tone != "warning"))
        caption = f"{common.SCREEN_ROWS} of {len(ends):,} targets: "
        caption += "the wrong and the undecided first."
    rows = [[name, wording.seconds(end.time), end.text] for name, end in ends[: common.SCREEN_ROWS]]
    return TextTable("", ["Target", "Time", "Outcome"], rows, caption, names=3)


def endings(run: Run) -> TextTable:
    """How each target's story ended."""
    ending = stretches.outcome if run.is_recognition else story.ending
    rows = [[story.heading(each), ending(run, each).text] for each in run.timelines]
    return TextTable("", ["Target", "Outcome"], rows, names=2)


def targets(run: Run) -> TextTable:
    """The metrics of each target."""
    metrics = wording.in_order(run.metrics)

    def cell(metric: str, row: dict[str, Any]) -> str:
        if metric == "time_to_single" and row.get("never_single") == 1:
            return NEVER
        value = row[metric]
        is_count = METRICS[metric].kind == "number" and float(value).is_integer()
        return f"{value:.0f}" if is_count else wording.amount(metric, value)

    rows = [
        [row["target"], row["truth"], *(cell(name, row) for name in metrics)]
        for row in run.metrics.to_dict("records")
        if row["truth"]
    ]
    return TextTable("Metrics", ["Target", "Truth", *map(wording.label, metrics)], rows, names=2)


def remarks(run: Run) -> Iterator[str]:
    """What bears on all the targets' stories."""
    if not run.is_recognition:  # `train` has said it
        yield from strategies.on_joint_node(run.strategy, run.calibration)
    for sensor, spells in story.faults(run).items():
        told = [each.label if run.scenario.is_one_look else _spell(each) for each in spells]
        yield f"Injected into {sensor}: {'; '.join(told)}."
    sent, gone = run.reports["sent"], run.reports["lost"] + run.reports["dropped"]
    losses = [f"{count:,} of {sent[name]:,} from {name}" for name, count in gone.items() if count]
    if losses:
        yield f"Reports lost or dropped: {first_few(losses)}."
    yield from track_story.on_false_tracks(run)
    conflicts = story.total_conflicts(run)
    if conflicts:
        yield f"The sensors were in total conflict at {counted(conflicts, 'estimate')}."
    if len(run.declarations):
        yield from _on_requirements(run.declarations)


def _on_requirements(declarations: pd.DataFrame) -> Iterator[str]:
    for name, own in declarations.groupby("requirement"):
        targets = {
            "met for": own["target"][own["belongs"] & own["in_time"]],
            "missed for": own["target"][own["belongs"] & ~own["in_time"]],
            "falsely declared": own["target"][own["false"]],
        }
        parts = [f"{how} {first_few(list(names))}" for how, names in targets.items() if len(names)]
        if parts:
            yield f"Requirement {name}: {'; '.join(parts)}."


def _spell(spell: story.FaultSpell) -> str:
    end = "on" if spell.end == float("inf") else f"to {wording.seconds(spell.end)}"
    return f"{spell.label}, from {wording.seconds(spell.start)} {end}"


def _only_if(holds: Callable[[Run], bool], *parts: Part[Run]) -> list[Part[Run]]:
    """The parts, with one more condition on each."""

    def narrowed(part: Part[Run]) -> Part[Run]:
        return replace(part, when=lambda run: holds(run) and (part.when is None or part.when(run)))

    return [narrowed(part) for part in parts]


_OF_ONE_LOOK = _only_if(
    lambda run: run.scenario.is_one_look,
    TablePart(lambda run: look_outcomes.outcomes(run, common.SCREEN_ROWS), on=SCREEN | NOTEBOOK),
    TablePart(lambda run: look_outcomes.outcomes(run, _MOST_ROWS)),
    TablePart(look_outcomes.scores, on=TERMINAL | PAGE | PAPER),
    Remarks(remarks),
    Picture("timeline", look_figure, on=FOLDER | PAGE | NOTEBOOK, title="What each sensor said"),
)
_OVER_TIME = _only_if(
    lambda run: not run.scenario.is_one_look,
    Stories(lambda run: _stories(run, _lines_for_each(run)), on=SCREEN, when=_stories_fit),
    TablePart(outcomes, on=SCREEN, when=lambda run: not _stories_fit(run)),
    Stories(lambda run: _stories(run, _LONGEST_STORY), on=DETAILS),
    TablePart(stretches.time_by_class, on=TERMINAL | PAGE | PAPER, when=stretches.has_changes),
    TablePart(lambda run: stretches.scores(run, brief=True), on=SCREEN),
    Remarks(remarks),
    Interactive(lambda run: run_view(run, _stories(run, _LONGEST_STORY))),
    Picture("timeline", timeline_figure, on=FOLDER | NOTEBOOK),
    Picture("tasking", tasking_figure, title="Who looked at whom", when=_is_tasked),
    Picture("tracks", tracks_figure, title="Reports and tracks", when=_has_tracks),
    TablePart(endings, on=NOTEBOOK),
    TablePart(stretches.scores),
    TablePart(requirements.of_run),
    TablePart(targets, on=PAGE | PAPER, paper_columns=3, when=lambda run: not run.is_recognition),
)

DESCRIPTION = Description[Run](
    kind=Run,
    stem="run",
    about=lambda run: common.about(run, titles.of_run(run)),
    parts=[
        *_OF_ONE_LOOK,
        *_OVER_TIME,
        TablePart(common.reports),
        TablePart(
            lambda run: common.composition(strategies.run_made_of(run)), anchor="composition"
        ),
        File("scenario.yaml", common.scenario_yaml),
        File("timeline.csv", timeline_csv),
        File("segments.csv", segments_csv, when=lambda run: run.is_recognition),
        File("tracks.csv", lambda run: table_csv(run.tracks), when=_has_tracks),
        File("categories.csv", categories_csv, when=lambda run: bool(run.scenario.categories)),
        File("summary.json", run_summary),
    ],
)
