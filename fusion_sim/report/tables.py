"""Results as tables of text, which the terminal and the pages both show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from fusion_sim.experiment import METRICS, Comparison, Run, Sweep
from fusion_sim.experiment.scoring.metrics import MEETS, metric_of
from fusion_sim.recogniser.ablation import MOST_WEIGHED
from fusion_sim.report import wording
from fusion_sim.report.composition import made_of
from fusion_sim.report.wording import counted
from fusion_sim.scenario import filled_in
from fusion_sim.world.choices import is_oracle

_INTERVALS = "Each mean has its 95% interval."
NEVER = "never"


@dataclass(frozen=True)
class MeanCell:
    """A cell with a mean and its 95% interval."""

    mean: str
    interval: str


Cell = str | MeanCell


@dataclass(frozen=True)
class TextTable:
    """The first `names` columns hold text, and the rest numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    names: int = 1


def subtitle(result: Run | Comparison | Sweep) -> str:
    """What was run."""
    if isinstance(result, Run) and result.number is None:
        what = f"strategy {result.strategy}, {counted(len(result.timelines), 'new episode')}"
    elif isinstance(result, Run):
        episode = "" if result.episode is None else f", episode {result.episode}"
        what = f"strategy {result.strategy}, run {result.number}{episode}"
    elif isinstance(result, Comparison):
        what = counted(result.n_runs, "run")
    else:
        what = f"sweep of {', '.join(result.keys)}"
    fixed = {
        "seed": f"seed {result.scenario.seed}",
        "fusion.risk": f"risk {result.scenario.fusion.risk * 100:g}%",
    }
    swept = result.keys if isinstance(result, Sweep) else ()
    return ", ".join([what, *(text for key, text in fixed.items() if key not in swept)])


def limits(result: Comparison | Sweep) -> list[str]:
    """The strategies that read the simulator's own model: a limit, which nobody can choose."""
    return [each.name for each in map(filled_in, result.scenario.strategies) if is_oracle(each)]


def contenders(comparison: Comparison) -> list[str]:
    """The strategies that can be chosen, best first."""
    return [name for name in comparison.ranking if name not in limits(comparison)]


def labels(result: Comparison | Sweep) -> dict[str, str]:
    """What each strategy is called, in the order in which they are shown: any limit is last."""
    names = result.ranking if isinstance(result, Comparison) else result.table["strategy"].unique()
    last = limits(result)
    ordered = sorted(names, key=lambda name: name in last)
    return {name: f"{name} (limit)" if name in last else name for name in ordered}


def on_votes(comparison: Comparison) -> str:
    """What the curves of belief mean for a strategy that only counts votes, if there is one."""
    names = wording.first_few(voters(comparison))
    meaning = "belief, probability and plausibility are all the share of the votes"
    return f"Under {names}, {meaning}." if names else ""


def on_limits(result: Comparison | Sweep) -> str:
    """What a limit is, if the result has one."""
    shown = set(limits(result)) & set(labels(result))
    return "The limit is exact Bayes on the simulator's own model." if shown else ""


def voters(result: Run | Comparison) -> list[str]:
    """The strategies whose gaps are counts of votes, and whose beliefs are shares of them."""
    own = {each.name: each for each in map(filled_in, result.scenario.strategies)}
    names = [result.strategy] if isinstance(result, Run) else result.ranking
    return [name for name in names if (own[name].over_sensors if name in own else name) == "vote"]


def verdict(comparison: Comparison) -> str:
    """Which strategy comes first and how far that can be trusted.

    If its promise is unproven, a second sentence names the quickest that has kept it.
    """
    names = contenders(comparison) or list(comparison.ranking)
    promises = comparison.promise.set_index("strategy")["verdict"]
    best = names[0]
    if (pace := _pace(comparison, best)) is None:
        return "No target had a known class, so there is nothing to rank by."
    promise = f"the promised risk of {comparison.scenario.fusion.risk * 100:g}%"
    too = ", as all the ranked strategies do" * (len(names) > 1)
    but = "and" if pace.startswith("never") else "but"
    outcome = {
        "kept": f"and keeps {promise}",
        "unproven": f"{but} these runs do not prove {promise}",
        "broken": f"{but} breaks {promise}{too}",
    }[promises[best]]
    if len(names) == 1:
        return f"{best} {pace}, {outcome}."
    rivals = [name for name in names[1:] if promises[name] != "broken"]
    level = _level_with(comparison, best, rivals)
    tie = f", within the noise of {' and '.join(level)}" if level else ""
    sentence = f"{best} ranks first{tie}: it {pace}, {outcome}."
    proven = next((name for name in names if promises[name] == "kept"), best)
    if proven != best:
        sentence += f" The best that is shown to keep it is {proven}, which "
        sentence += f"{_pace(comparison, proven)}."
    return sentence


def _pace(comparison: Comparison, strategy: str) -> str | None:
    table = comparison.metrics
    (time,) = _estimates(table[table["strategy"] == strategy], ["time_to_single"])
    if isinstance(time, MeanCell):
        return f"comes down to one class in {time.mean.replace('>', 'over ')} on average"
    return "never comes down to one class" if time == NEVER else None


def _level_with(comparison: Comparison, best: str, rivals: Sequence[str]) -> list[str]:
    """The rivals whose time cannot be told from the best's. Only the baseline is paired."""
    table = comparison.differences.dropna()
    close = table[(table["metric"] == "time_to_single") & table["within_noise"]]["strategy"]
    pairs = [{name, comparison.baseline} for name in close]
    return [name for name in rivals if {name, best} in pairs]


def _estimate(metric: str, row: Any) -> Cell:
    if row is None or pd.isna(row.mean):
        return wording.NOT_MEASURED
    interval = "-".join(wording.digits(metric, bound) for bound in (row.low, row.high))
    return MeanCell(wording.amount(metric, row.mean), "" if pd.isna(row.low) else interval)


def _estimates(rows: pd.DataFrame, metrics: Sequence[str]) -> list[Cell]:
    by_metric = {row.metric: row for row in rows.itertuples()}
    cells = {metric: _estimate(metric, by_metric.get(metric)) for metric in metrics}
    never = by_metric.get("never_single")
    if "time_to_single" in cells and never is not None and never.mean > 0:
        time = cells["time_to_single"]  # those targets count for as long as they were there
        bound = replace(time, mean=f">{time.mean}") if isinstance(time, MeanCell) else NEVER
        cells["time_to_single"] = bound
    return list(cells.values())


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


def reports(result: Run | Comparison) -> TextTable:
    """What became of each sensor's reports."""
    header = [name.replace("_", " ").capitalize() for name in result.reports]
    rows = [
        [str(sensor), *(f"{int(count):,}" for count in counts)]
        for sensor, *counts in result.reports.itertuples()
    ]
    return TextTable("Reports", ["Sensor", *header], rows)


def ranking(comparison: Comparison, metrics: Sequence[str]) -> TextTable:
    """The strategies, best first. A limit has no rank, and comes after them."""
    table = comparison.metrics
    places = {name: f"{rank} {name}" for rank, name in enumerate(contenders(comparison), start=1)}
    rows = [
        [places.get(name, label), *_estimates(table[table["strategy"] == name], metrics)]
        for name, label in labels(comparison).items()
    ]
    caption = (
        f"{_INTERVALS} The quickest come first, and those whose promise is broken last. "
        "A time with > counts a target that never had one class for as long as it was there. "
        f"{on_limits(comparison)}"
    ).strip()
    return TextTable("Ranking", ["Strategy", *map(wording.label, metrics)], rows, caption)


def promise(comparison: Comparison) -> TextTable:
    """Each strategy's verdict, with the share of runs in which any target lost its class."""
    verdicts, table = comparison.promise.set_index("strategy"), comparison.metrics
    rows = [
        [label, *verdicts.loc[name], *_estimates(table[table["strategy"] == name], ["any_lost"])]
        for name, label in labels(comparison).items()
    ]
    risk = f"{comparison.scenario.fusion.risk * 100:g}%"
    caption = (
        f"Whatever its class, a target's true class is ever dropped with a chance of at most "
        f"{risk}. Unproven: these runs show neither that it holds nor that it does not."
    )
    if comparison.scenario.fusion.grace:
        caption += " The verdict leaves out the grace after each change; the last column does not."
    header = ["Strategy", "Verdict", "Measured", wording.label("any_lost")]
    return TextTable("The promise", header, rows, caption, names=3)


def by_class(comparison: Comparison, strategy: str, metrics: Sequence[str]) -> TextTable:
    """One strategy's metrics for each true class, the most often lost first."""
    table = comparison.by_class[comparison.by_class["strategy"] == strategy]
    lost = table[table["metric"] == wording.promised(table["metric"])].set_index("class")["mean"]
    groups = sorted(table.groupby("class", sort=False), key=lambda each: -lost.get(each[0], 0))
    rows = [[name, *_estimates(group, metrics)] for name, group in groups]
    caption = "Each stretch of one class counts as a target here." * changes_class(comparison)
    header = ["Class", *map(wording.label, metrics)]
    return TextTable(f"By class, under {strategy}", header, rows, caption)


def changes_class(comparison: Comparison) -> bool:
    """Whether some target did."""
    return "change_delay" in comparison.runs


def differences(comparison: Comparison) -> TextTable:
    """How each strategy differs from the baseline, and where it does not."""
    rows: list[list[Cell]] = []
    table = comparison.differences
    for name, shown in labels(comparison).items():
        if name == comparison.baseline:
            continue
        own = {row.metric: row for row in table[table["strategy"] == name].dropna().itertuples()}
        found: dict[str, list[str]] = {"better": [], "worse": [], "within the noise": []}
        for metric in wording.in_order(own):
            row, label = own[metric], METRICS[metric].label
            if row.within_noise:
                found["within the noise"].append(label)
            else:
                better = (row.mean > 0) == METRICS[metric].higher_is_better
                change = wording.difference(metric, row.mean, row.low, row.high)
                found["better" if better else "worse"].append(f"{label} {change}")
        if noise := found["within the noise"]:
            found["within the noise"] = [", ".join(noise)]
        lines = [(verdict, text) for verdict, texts in found.items() for text in texts]
        for index, (verdict, text) in enumerate(lines):
            repeated = index > 0 and verdict == lines[index - 1][0]
            rows.append(["" if index else shown, "" if repeated else verdict, text])
    return TextTable(
        f"Against {comparison.baseline}, on the same runs",
        ["Strategy", "Verdict", "Paired difference (95% interval)"],
        rows,
        "Within the noise: these runs cannot tell the two apart.",
        names=3,
    )


def sensors(comparison: Comparison) -> TextTable:
    """Each sensor alone, and the change when it is left out."""
    found = {(row.sensor, row.case, row.metric): row for row in comparison.sensors.itertuples()}
    alone, without = (
        wording.in_order(metric for _, case, metric in found if case == wanted)
        for wanted in ("alone", "without")
    )
    if any(name.startswith(MEETS) for name in without):  # they need the room, and matter more
        alone, without = (
            [name for name in each if name != "step_accuracy"] for each in (alone, without)
        )

    def cost(metric: str, row: Any) -> Cell:
        if row is None:
            return wording.NOT_MEASURED
        mean, low, high = (
            wording.digits(metric, value, "+")
            for value in (row.change, row.change_low, row.change_high)
        )
        unit = "s" if metric == "time_to_single" else "points"
        clear = row.change_low > 0 or row.change_high < 0
        return MeanCell(f"{mean} {unit if clear else '(noise)'}", f"{low} to {high}")

    rows = [
        [
            sensor,
            *(_estimate(metric, found.get((sensor, "alone", metric))) for metric in alone),
            *(cost(metric, found.get((sensor, "without", metric))) for metric in without),
        ]
        for sensor in dict.fromkeys(sensor for sensor, _, _ in found)
    ]
    cases = {"Alone": alone, "Left out": without}
    header = [f"{case}: {metric_of(m).label}" for case, metrics in cases.items() for m in metrics]
    caption = (
        f"Left out: the change from {comparison.baseline} with all its sensors, once the rest are "
        "calibrated anew. A target that never has one class counts for as long as it was there. "
        "(noise): the change is within the noise."
    )
    if len(rows) == MOST_WEIGHED < len(comparison.scenario.sensors):
        caption += f" These are the {MOST_WEIGHED} sensors that were missed most in field runs."
    return TextTable("What each sensor is worth", ["Sensor", *header], rows, caption)


def confusion(comparison: Comparison, strategy: str) -> TextTable:
    """Counts of true class by final decision."""
    counts = comparison.confusion[strategy]
    rows = [
        [str(truth), *(f"{round(count, 1):.10g}" for count in row)]
        for truth, *row in counts.itertuples()
    ]
    caption = "Rows are the true class, and columns the final decision."
    return TextTable(f"Confusion of {strategy}", ["Truth", *map(str, counts)], rows, caption)


def worst_under(comparison: Comparison, strategy: str) -> TextTable:
    """One strategy's worst runs, with the commands that replay them."""
    columns = ["target", "truth", "decision", "command"]
    rows = [
        [
            str(row["run"]),
            wording.amount("step_accuracy", row["step_accuracy"]),
            *(str(row[key]) for key in columns),
        ]
        for row in comparison.worst.to_dict("records")
        if row["strategy"] == strategy
    ]
    header = ["Run", wording.label("step_accuracy"), *(key.capitalize() for key in columns)]
    caption = "Each command replays its run, from the folder that holds these results."
    return TextTable(f"Under {strategy}", header, rows, caption, names=len(header))


def worst(comparison: Comparison) -> TextTable:
    """Every strategy's worst runs. Their commands would not fit on paper."""
    columns = ["strategy", "run", "seed", "target", "truth", "decision"]
    rows = [
        [*(str(row[key]) for key in columns), wording.amount("step_accuracy", row["step_accuracy"])]
        for row in comparison.worst.to_dict("records")
    ]
    header = [*(key.capitalize() for key in columns), wording.label("step_accuracy")]
    return TextTable("The worst runs", header, rows, names=len(columns))


def setting(value: object) -> str:
    """A swept value as text, which serves as its key: values may be lists, or of mixed types."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def settings(sweep: Sweep) -> pd.DataFrame:
    """A sweep's table with each key's values as text."""
    return sweep.table.assign(**{key: sweep.table[key].map(setting) for key in sweep.keys})


def points(sweep: Sweep, metrics: Sequence[str]) -> TextTable:
    """A row per point of the grid and strategy."""
    groups = settings(sweep).groupby([*sweep.keys, "strategy"], sort=False)
    named = labels(sweep)
    rows = [
        [", ".join(point), named[strategy], *_estimates(group, metrics)]
        for (*point, strategy), group in groups
    ]
    header = ["Setting", "Strategy", *map(wording.label, metrics)]
    return TextTable(", ".join(sweep.keys), header, rows, _INTERVALS, names=2)


def composition(result: Run | Comparison | Sweep) -> TextTable:
    """What each strategy is made of."""
    rows = [
        [name, ". ".join(f"{part.capitalize()}: {text}" for part, text in parts.items()) + "."]
        for name, parts in made_of(result).items()
    ]
    swept = "The swept keys may change this." if isinstance(result, Sweep) else ""
    return TextTable("What each strategy is made of", ["Strategy", "Parts"], rows, swept, names=2)


def for_print(result: Run | Comparison | Sweep) -> list[TextTable]:
    """Every table of a result, with as many metrics in each as fit across a page."""
    if isinstance(result, Run):
        found = [*narrowed(targets(result), 3), reports(result)]
    elif isinstance(result, Sweep):
        found = [points(result, part) for part in _in_parts(result.table["metric"], 2)]
    else:
        parts = _in_parts(result.metrics["metric"], 3)
        of_classes = _in_parts(result.metrics.query("metric != 'any_lost'")["metric"], 3)
        found = [
            *(ranking(result, part) for part in parts),
            promise(result),
            *(by_class(result, name, part) for name in result.ranking for part in of_classes),
            differences(result),
            *narrowed(sensors(result), 2),
            *(part for name in result.confusion for part in narrowed(confusion(result, name), 8)),
            worst(result),
            reports(result),
        ]
    return [table for table in [*found, composition(result)] if table.rows]


def narrowed(table: TextTable, most: int) -> list[TextTable]:
    """A table in parts, each with its names and at most so many columns of numbers."""
    parts = []
    for start in range(table.names, len(table.header), most):
        kept = [*range(table.names), *range(start, min(start + most, len(table.header)))]
        rows = [[row[column] for column in kept] for row in table.rows]
        parts.append(replace(table, header=[table.header[column] for column in kept], rows=rows))
    return parts


def _in_parts(metrics: Iterable[str], size: int) -> list[Sequence[str]]:
    ordered = wording.in_order(metrics)
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]
