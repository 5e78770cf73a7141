"""What of a result goes on one screen: its main table, and what needs attention."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from fusion_sim.experiment import Comparison, Design, Run, Sweep
from fusion_sim.report import design_words, story, tables, wording
from fusion_sim.report.tables import MeanCell, TextTable
from fusion_sim.report.wording import counted, first_few

MOST_ROWS = 16
_SUITES = 6
_HEADINGS = {
    "time_to_single": "Time to single",
    "true_class_lost": "Class lost",
    "lost_after_grace": "Lost after grace",
    "accuracy": "Accuracy",
    "cost": "Cost",
    "unknown_detected": "Unknown found",
}
_LOWER_BOUND = "> marks a lower bound, as some targets never came down to one class."


def outcomes(run: Run) -> TextTable:
    """A line for each of many targets. If there are too many, those that went wrong come first."""
    ends = []
    for timeline in run.timelines:
        (last,), _ = story.story(run, timeline, limit=1)
        if last.tone != "wrong" and (time := story.first_loss(run, timeline)) is not None:
            text = f"{last.text}; its class was lost at {wording.seconds(time)}"
            last = replace(last, text=text, tone="wrong")
        ends.append((story.heading(timeline), last))
    caption = ""
    if len(ends) > MOST_ROWS:
        ends.sort(key=lambda end: (end[1].tone != "wrong", end[1].tone != "warning"))
        caption = f"{MOST_ROWS} of {len(ends):,} targets: the wrong and the undecided first."
    rows = [[name, wording.seconds(end.time), end.text] for name, end in ends[:MOST_ROWS]]
    return TextTable("", ["Target", "Time", "Outcome"], rows, caption, names=3)


def ranking(comparison: Comparison) -> TextTable:
    """The strategies with their promises and their means."""
    metrics = _metrics(comparison.metrics["metric"])
    table, promises = tables.ranking(comparison, metrics), comparison.promise.set_index("strategy")
    rows = [
        [place, promises["verdict"][name], *cells]
        for name, (place, *cells) in zip(tables.labels(comparison), table.rows, strict=True)
    ]
    header = ["Strategy", "Promise", *(_HEADINGS[name] for name in metrics)]
    return _means(TextTable("", header, rows, tables.on_limits(comparison), names=2))


def points(sweep: Sweep) -> TextTable:
    """The first points of the grid, with their means."""
    metrics = _metrics(sweep.table["metric"])
    table = tables.points(sweep, metrics)
    header = [*table.header[:2], *(_HEADINGS[name] for name in metrics)]
    rest = f"The first {MOST_ROWS} of {len(table.rows):,} rows." * (len(table.rows) > MOST_ROWS)
    caption = f"{rest} {tables.on_limits(sweep)}".strip()
    return _means(TextTable("", header, table.rows[:MOST_ROWS], caption, names=2))


def suites(design: Design) -> TextTable:
    """The suite that is shown, after the next cheaper ones."""
    *_, table = design_words.tables(design)
    end = list(design.suites["sensors"]).index(design.shown) + 1
    rows = [row[:-1] for row in table.rows[:end][-_SUITES:]]
    title = "This suite and the next cheaper ones, on the first runs"
    caption = "A requirement's column is the share of its targets declared in time."
    return _means(TextTable(title, table.header[:-1], rows, caption, names=2))


def _metrics(names: pd.Series) -> list[str]:
    wanted = ["time_to_single", wording.promised(names), "accuracy", "cost", "unknown_detected"]
    return [name for name in wanted if name in set(names)][:4]


def _means(table: TextTable) -> TextTable:
    rows = [[c.mean if isinstance(c, MeanCell) else c for c in row] for row in table.rows]
    bounded = any(cell.startswith(">") for row in rows for cell in row[table.names :])
    return replace(table, rows=rows, caption=f"{_LOWER_BOUND * bounded} {table.caption}".strip())


def on_run(run: Run) -> Iterator[str]:
    """What bears on all the targets' stories."""
    for sensor, spells in story.faults(run).items():
        yield f"Injected into {sensor}: {'; '.join(map(_spell, spells))}."
    sent, gone = run.reports["sent"], run.reports["lost"] + run.reports["dropped"]
    if counts := [f"{n:,} of {sent[str(s)]:,} from {s}" for s, n in gone.items() if n]:
        yield f"Reports lost or dropped: {first_few(counts)}."
    if conflicts := story.total_conflicts(run):
        yield f"The sensors were in total conflict at {counted(conflicts, 'estimate')}."
    for name, own in run.declarations.groupby("requirement") if len(run.declarations) else ():
        outcomes = {
            "met for": own["belongs"] & own["in_time"],
            "missed for": own["belongs"] & ~own["in_time"],
            "falsely declared": ~own["belongs"] & own["in_time"],
        }
        found = {words: list(own["target"][which]) for words, which in outcomes.items()}
        if parts := [f"{words} {first_few(names)}" for words, names in found.items() if names]:
            yield f"Requirement {name}: {'; '.join(parts)}."


def _spell(spell: story.FaultSpell) -> str:
    end = "on" if spell.end == float("inf") else f"to {wording.seconds(spell.end)}"
    return f"{spell.label}, from {wording.seconds(spell.start)} {end}"


def on_comparison(comparison: Comparison) -> Iterator[str]:
    """Broken promises, the weak spots of the first strategy, and the requirements."""
    promises, best = comparison.promise.set_index("strategy"), next(iter(tables.labels(comparison)))
    lost = wording.promised(comparison.metrics["metric"])
    for name in tables.labels(comparison):
        if promises["verdict"][name] == "broken":
            yield f"{name} breaks the promise: {_breach(comparison, name, lost)}."
    if promises["verdict"][best] == "unproven":
        yield f"{best} is unproven: {promises['reason'][best]}."
    classes = _own(comparison.by_class, best, lost).query("mean > 0").nlargest(1, "mean")
    for row in classes.to_dict("records") if promises["verdict"][best] != "broken" else ():
        interval = f"95% interval {row['low'] * 100:.1f}-{row['high'] * 100:.1f}"
        share = f"{row['mean']:.1%}{' of its stretches' * tables.changes_class(comparison)}"
        yield f"{best} loses class {row['class']} most: {share} ({interval})."
    if comparison.runs["target"].nunique() > 1:
        for share in _own(comparison.metrics, best, "any_lost")["mean"]:
            yield f"The risk is for each target: {best} loses some class in {share:.1%} of runs."
    yield from _on_requirements(comparison.requirements, ["strategy"])


def _own(table: pd.DataFrame, strategy: str, metric: str) -> pd.DataFrame:
    own = table[(table["strategy"] == strategy) & (table["metric"] == metric)]
    return own.astype(dict.fromkeys(["mean", "low", "high"], float))


def _breach(comparison: Comparison, strategy: str, lost: str) -> str:
    """The class or target that is most clearly lost too often, unless the whole is worse."""
    found = []
    for kind, table in (("class", comparison.by_class), ("target", comparison.by_target)):
        rows = _own(table, strategy, lost).to_dict("records")
        found += [
            (row["low"], row["mean"], f" for {kind} {row[kind]}")
            for row in rows
            if len(rows) > 1 and row["low"] > comparison.scenario.fusion.risk
        ]
    overall = _own(comparison.metrics, strategy, lost)["mean"].iloc[0]
    _, share, where = max(found, default=(0, overall, ""))
    return f"{share:.1%} lost{where}" if share >= overall else f"{overall:.1%} lost"


def on_sweep(sweep: Sweep) -> Iterator[str]:
    """The requirements. A sweep's notes name the settings at which a promise is broken."""
    yield from _on_requirements(sweep.requirements, [*sweep.keys, "strategy"])


def _on_requirements(table: pd.DataFrame, keys: Sequence[str]) -> Iterator[str]:
    for name, own in table.groupby("requirement", sort=False) if len(table) else ():
        parts = [
            f"{verdict} for {_cases(rows, keys)}"
            for verdict in ("missed", "undecided", "met")
            if len(rows := own[own["verdict"] == verdict])
        ]
        yield f"Requirement {name}: {'; '.join(parts)}."


def _cases(rows: pd.DataFrame, keys: Sequence[str]) -> str:
    """Such as "vote (61.0%), yager (70.2%)"."""
    cases = [
        f"{' / '.join(tables.setting(row[key]) for key in keys)} "
        f"({wording.amount('accuracy', row['mean'])})"
        for row in rows.to_dict("records")
    ]
    return first_few(cases)
