"""The report on a comparison: the answer, the ranking, and the measurements behind them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fusion_sim.experiment import Comparison
from fusion_sim.experiment.scoring.metrics import MEETS, headline, metric_of
from fusion_sim.experiment.scoring.promise import TOLERANCE
from fusion_sim.recogniser.ablation import CASES, MOST_WEIGHED
from fusion_sim.report import strategies, titles, wording
from fusion_sim.report.descriptions import common, requirements
from fusion_sim.report.descriptions.answer import conclusion
from fusion_sim.report.export.spreadsheets import long_table_csv, table_csv
from fusion_sim.report.export.summary import comparison_summary
from fusion_sim.report.figures.comparison import comparison_figure, curves_figure
from fusion_sim.report.figures.requirements import requirements_figure
from fusion_sim.report.page.data import comparison_view
from fusion_sim.report.parts import (
    DETAILS,
    FOLDER,
    NOTEBOOK,
    PAGE,
    PAPER,
    SCREEN,
    TERMINAL,
    Answer,
    Description,
    File,
    Interactive,
    Picture,
    Remarks,
    TablePart,
)
from fusion_sim.report.strategies import Lineup
from fusion_sim.report.tables import (
    INTERVALS,
    Cell,
    MeanCell,
    TextTable,
    estimate,
    estimates,
    narrowed,
)
from fusion_sim.report.wording import HEADLINE

_LOST = "Lost its class"
_CASES = {"alone": "alone", "without": "left out", "failed": "failed"}


def ranking(comparison: Comparison, metrics: Sequence[str]) -> TextTable:
    """The strategies, best first. A limit has no rank, and comes after them."""
    table, lineup = comparison.metrics, Lineup.of_comparison(comparison)
    places = {n: f"{rank} {lineup.labels[n]}" for rank, n in enumerate(lineup.contenders, start=1)}
    rows = [
        [places.get(name, label), *estimates(table[table["strategy"] == name], metrics)]
        for name, label in _labels(comparison).items()
    ]
    order = "the most often right" if changes_class(comparison) else "the quickest"
    if _has_requirements(comparison):
        order = f"those nearest to the requirements, and then {order}"
    caption = (
        f"{INTERVALS} Kept promises come first and broken ones last, and otherwise {order}. "
        "A time with > counts a target that never had one class for as long as it was there. "
        f"{lineup.on_limits}"
    ).strip()
    return TextTable("Ranking", ["Strategy", *map(wording.label, metrics)], rows, caption)


def main_table(comparison: Comparison) -> TextTable:
    """The table that a paper prints."""
    return ranking(comparison, _main_metrics(comparison))


def other_metrics(comparison: Comparison) -> TextTable:
    others = [name for name in _metrics(comparison) if name not in _main_metrics(comparison)]
    return replace(ranking(comparison, others), title="More metrics", caption=INTERVALS)


def screen_ranking(comparison: Comparison) -> TextTable:
    """The strategies with their promises and their means."""
    lineup = Lineup.of_comparison(comparison)
    metrics = common.screen_metrics(comparison.metrics["metric"])
    promises = comparison.promise.set_index("strategy")["verdict"]
    ranked = ranking(comparison, metrics).rows
    rows = [
        [place, promises[name], *cells]
        for name, (place, *cells) in zip(lineup.labels, ranked, strict=True)
    ]
    header = ["Strategy", "Promise", *(common.SHORT_HEADINGS[name] for name in metrics)]
    return common.without_intervals(TextTable("", header, rows, lineup.on_limits, names=2))


def detailed_ranking(comparison: Comparison) -> list[TextTable]:
    """The headline metrics, and then the others in tables of the same width."""
    metrics, width = _metrics(comparison), len(HEADLINE)
    others = [name for name in metrics[width:] if name != "any_lost"]  # `promise` has that
    more = replace(ranking(comparison, others), title="More metrics", caption="")
    return [ranking(comparison, metrics[:width]), *narrowed(more, width)]


def page_ranking(comparison: Comparison) -> TextTable:
    """What decides the ranking comes first, where a narrow screen shows it."""
    metrics = _metrics(comparison)
    deciding = [name for name in (headline(metrics), wording.promised(metrics)) if name in metrics]
    return ranking(comparison, list(dict.fromkeys([*deciding, *metrics])))


def requirement_tables(comparison: Comparison) -> list[TextTable]:
    table, asked = comparison.requirements, comparison.scenario.requirements
    return [
        requirements.verdicts(table, asked, ["strategy"]),
        requirements.moments(table, ["strategy"]),
    ]


def promise(comparison: Comparison) -> TextTable:
    """Each strategy's verdict, with the share of runs in which any target lost its class."""
    verdicts, table = comparison.promise.set_index("strategy"), comparison.metrics
    rows = [
        [label, *verdicts.loc[name], *estimates(table[table["strategy"] == name], ["any_lost"])]
        for name, label in _labels(comparison).items()
    ]
    risk = wording.stated_risk(comparison.scenario)
    caption = (
        f"The promise is that a target, whatever its class, ever loses its true class with a "
        f"chance of at most {risk}. Kept: no more than that were lost, the runs rule out a rate "
        f"{TOLERANCE:g} times as high, and no class or target is clearly above it. Broken: the "
        "whole, a class or a target is clearly above it. Unproven: neither was shown."
    )
    if comparison.scenario.fusion.grace:
        caption += " The grace after each change is left out."
    header = ["Strategy", "Verdict", "Measured", wording.label("any_lost")]
    return TextTable("The promise", header, rows, caption, names=3)


def by_class(comparison: Comparison, strategy: str, metrics: Sequence[str]) -> TextTable:
    """One strategy's metrics for each true class, the most often lost first."""
    table = comparison.by_class[comparison.by_class["strategy"] == strategy]
    lost = table[table["metric"] == wording.promised(table["metric"])].set_index("class")["mean"]
    groups = sorted(table.groupby("class", sort=False), key=lambda each: -lost.get(each[0], 0))
    rows = [[name, *estimates(group, metrics)] for name, group in groups]
    caption = ""
    if changes_class(comparison):
        caption = "Each stretch of one class counts as a target here."
    header = ["Class", *map(wording.label, metrics)]
    return TextTable(f"By class, under {strategy}", header, rows, caption)


def classes_of_each(comparison: Comparison) -> list[TextTable]:
    metrics = [name for name in _metrics(comparison) if name != "any_lost"]
    return [by_class(comparison, name, metrics) for name in _labels(comparison)]


def classes_of_baseline(comparison: Comparison) -> TextTable:
    return by_class(comparison, comparison.baseline, _main_metrics(comparison))


def changes_class(comparison: Comparison) -> bool:
    """Whether some target did."""
    return wording.changes_class(comparison.metrics["metric"])


def differences(comparison: Comparison) -> TextTable:
    """How each strategy differs from the baseline, and where it does not."""
    rows: list[list[Cell]] = []
    table = comparison.differences
    for name, shown in _labels(comparison).items():
        if name == comparison.baseline:
            continue
        own = {row.metric: row for row in table[table["strategy"] == name].dropna().itertuples()}
        found: dict[str, list[str]] = {"better": [], "worse": [], "within the noise": []}
        for metric in wording.in_order(own):
            row, label = own[metric], metric_of(metric).label
            if row.within_noise:
                found["within the noise"].append(label)
            else:
                better = (row.mean > 0) == metric_of(metric).higher_is_better
                change = wording.difference(metric, row.mean, row.low, row.high)
                found["better" if better else "worse"].append(f"{label} {change}")
        if found["within the noise"]:  # these share one line
            found["within the noise"] = [", ".join(found["within the noise"])]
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


def sensors(comparison: Comparison) -> list[TextTable]:
    """A table for each way of weighing a sensor."""
    baseline = comparison.baseline
    noise = "(noise): the change is within the noise."
    captions = {
        "alone": "With no other sensor.",
        "without": f"What you give up by not buying it: the change from {baseline} with all its "
        f"sensors, once the rest are calibrated anew without it. {noise}",
        "failed": f"What is lost on the day that it fails: the change in {baseline}, calibrated "
        f"with all its sensors, when this one is silent for the whole run. {noise}",
    }
    tables = []
    for case in CASES:
        own = comparison.sensors[comparison.sensors["case"] == case]
        found = {(row.sensor, row.metric): row for row in own.itertuples()}
        metrics, cell = (
            _weighed_by(comparison, own["metric"]),
            estimate if case == "alone" else _change,
        )
        names = own["sensor"].unique()
        rows = [[name, *(cell(m, found.get((name, m))) for m in metrics)] for name in names]
        caption = captions[case]
        if case == "without" and strategies.joint_node_folds(comparison.calibration[baseline]):
            caption += " Neither side has the joint node."
        if len(rows) == MOST_WEIGHED < len(comparison.scenario.sensors):
            caption += f" These are the {MOST_WEIGHED} sensors that were missed most in field runs."
        title = f"What each sensor is worth: {_CASES[case]}"
        tables.append(TextTable(title, ["Sensor", *map(wording.label, metrics)], rows, caption))
    return tables


def _weighed_by(comparison: Comparison, measured: pd.Series) -> list[str]:
    """The requirements, which matter most, and the headline metrics."""
    present = wording.in_order(measured)
    wanted = [name for name in present if name.startswith(MEETS)]
    wanted += ["step_accuracy", "accuracy"] if changes_class(comparison) else ["accuracy"]
    wanted += ["time_to_single", wording.promised(present), "step_accuracy"]
    return [name for name in dict.fromkeys(wanted) if name in present]


def _change(metric: str, row: Any) -> Cell:
    if row is None:
        return wording.NOT_MEASURED
    mean, low, high = (
        wording.digits(metric, value, "+")
        for value in (row.change, row.change_low, row.change_high)
    )
    unit = "s" if metric == "time_to_single" else "points"
    clear = row.change_low > 0 or row.change_high < 0
    return MeanCell(f"{mean} {unit if clear else '(noise)'}", f"{low} to {high}")


def confusion(comparison: Comparison, strategy: str) -> TextTable:
    """Counts of true class by final decision."""
    counts = comparison.confusion[strategy]
    rows = [
        [str(truth), *(f"{round(count, 1):.10g}" for count in row)]
        for truth, *row in counts.itertuples()
    ]
    caption = "Rows are the true class, and columns the final decision."
    return TextTable(f"Confusion of {strategy}", ["Truth", *map(str, counts)], rows, caption)


def confusion_of_each(comparison: Comparison) -> list[TextTable]:
    names = [name for name in _labels(comparison) if name in comparison.confusion]
    return [confusion(comparison, name) for name in names]


def on_unknown_targets(comparison: Comparison) -> Iterator[str]:
    if any("(none of these)" in counts for counts in comparison.confusion.values()):
        yield "(none of these): the target's looks fitted no known class well enough."


def worst_under(comparison: Comparison, strategy: str) -> TextTable:
    """One strategy's worst runs, with the commands that replay them."""
    columns = ["target", "truth", "decision", "command"]
    rows = [
        [
            str(row["run"]),
            _yes_or_no(row["lost"]),
            wording.amount("step_accuracy", row["step_accuracy"]),
            *(str(row[key]) for key in columns),
        ]
        for row in comparison.worst.to_dict("records")
        if row["strategy"] == strategy
    ]
    header = ["Run", _LOST, wording.label("step_accuracy"), *map(str.capitalize, columns)]
    caption = (
        "Runs that lost the true class come first, and runs.csv has them all. Each command replays "
        "its run, from the folder that holds these results."
    )
    return TextTable(f"Under {strategy}", header, rows, caption, names=len(header))


def worst_of_each(comparison: Comparison) -> list[TextTable]:
    return [worst_under(comparison, name) for name in _labels(comparison)]


def worst(comparison: Comparison) -> TextTable:
    """Every strategy's worst runs. Their commands would not fit on paper."""
    columns = ["strategy", "run", "seed", "target", "truth", "decision"]
    rows = [
        [
            *(str(row[key]) for key in columns),
            _yes_or_no(row["lost"]),
            wording.amount("step_accuracy", row["step_accuracy"]),
        ]
        for row in comparison.worst.to_dict("records")
    ]
    header = [*map(str.capitalize, columns), _LOST, wording.label("step_accuracy")]
    return TextTable("The worst runs", header, rows, names=len(columns) + 1)


def _yes_or_no(flag: bool) -> str:
    return "yes" if flag else "no"


def on_overruling(comparison: Comparison) -> Iterator[str]:
    best = next(iter(_labels(comparison)))
    for share in _rows_of(comparison.metrics, best, "overruled").query("mean > 0")["mean"]:
        yield (
            f"For {share:.1%} of targets, {best}'s action names a class that the set has ruled "
            "out, because under the stated costs and priors that is still the cheapest."
        )


def remarks(comparison: Comparison) -> Iterator[str]:
    """Broken promises, the weak spots of the first strategy, and the requirements."""
    promises, best = comparison.promise.set_index("strategy"), next(iter(_labels(comparison)))
    lost = wording.promised(comparison.metrics["metric"])
    yield from strategies.on_joint_node(best, comparison.calibration[best])
    for name in _labels(comparison):
        if promises["verdict"][name] == "broken":
            yield f"{name} breaks the promise: {_breach(comparison, name, lost)}."
    if promises["verdict"][best] == "unproven":
        yield f"{best} is unproven: {promises['reason'][best]}."
    if promises["verdict"][best] != "broken":
        yield from _on_most_lost_class(comparison, best, lost)
    if comparison.runs["target"].nunique() > 1:
        for share in _rows_of(comparison.metrics, best, "any_lost")["mean"]:
            yield f"The risk is for each target: {best} loses some class in {share:.1%} of runs."
    if len(comparison.ranking) > 1:
        yield from requirements.remarks(comparison.requirements, ["strategy"])


def _on_most_lost_class(comparison: Comparison, strategy: str, lost: str) -> Iterator[str]:
    classes = _rows_of(comparison.by_class, strategy, lost)
    for row in classes.query("mean > 0").nlargest(1, "mean").to_dict("records"):
        share = f"{row['mean']:.1%}"
        if changes_class(comparison):
            share += " of its stretches"
        interval = f"95% interval {row['low'] * 100:.1f}-{row['high'] * 100:.1f}"
        yield f"{strategy} loses class {row['class']} most: {share} ({interval})."


def _rows_of(table: pd.DataFrame, strategy: str, metric: str) -> pd.DataFrame:
    own = table[(table["strategy"] == strategy) & (table["metric"] == metric)]
    return own.astype(dict.fromkeys(["mean", "low", "high"], float))


def _breach(comparison: Comparison, strategy: str, lost: str) -> str:
    """The class or target that is most clearly lost too often, unless the whole is worse."""
    found = []
    for kind, table in (("class", comparison.by_class), ("target", comparison.by_target)):
        rows = _rows_of(table, strategy, lost).to_dict("records")
        found += [
            (row["low"], row["mean"], f" for {kind} {row[kind]}")
            for row in rows
            if len(rows) > 1 and row["low"] > comparison.scenario.fusion.risk
        ]
    overall = _rows_of(comparison.metrics, strategy, lost)["mean"].iloc[0]
    _, share, where = max(found, default=(0, overall, ""))
    return f"{share:.1%} lost{where}" if share >= overall else f"{overall:.1%} lost"


def _labels(comparison: Comparison) -> dict[str, str]:
    return Lineup.of_comparison(comparison).labels


def _metrics(comparison: Comparison) -> list[str]:
    return wording.in_order(comparison.metrics["metric"])


def _main_metrics(comparison: Comparison) -> list[str]:
    return wording.main_metrics(comparison.metrics["metric"])


def _has_requirements(comparison: Comparison) -> bool:
    return len(comparison.requirements) > 0


DESCRIPTION = Description[Comparison](
    kind=Comparison,
    stem="comparison",
    about=lambda result: common.about(result, titles.of_comparison(result)),
    parts=[
        Answer(conclusion),
        Picture("comparison", comparison_figure, on=FOLDER | NOTEBOOK),
        Picture("curves", curves_figure, on=FOLDER),
        TablePart(requirement_tables),
        # The media differ in how many of the ranking's metrics they have room for.
        TablePart(screen_ranking, on=SCREEN),
        TablePart(detailed_ranking, on=DETAILS),
        TablePart(page_ranking, on=PAGE, anchor="ranking"),
        TablePart(main_table, on=PAPER | NOTEBOOK, is_main=True),
        TablePart(other_metrics, on=PAPER, paper_columns=3),
        TablePart(promise, anchor="promise"),
        TablePart(lambda r: requirements.by_condition(r.conditions, r.scenario, ["strategy"])),
        Picture(
            "requirements",
            requirements_figure,
            title="Time and range at declaration",
            when=_has_requirements,
        ),
        Interactive(comparison_view),
        TablePart(worst_of_each, on=PAGE, folded_under="The worst runs", anchor="worst"),
        TablePart(classes_of_each, on=PAGE | PAPER, folded_under="By class", paper_columns=3),
        TablePart(classes_of_baseline, on=DETAILS),
        TablePart(differences),
        TablePart(sensors, paper_columns=3, terminal_columns=4),
        TablePart(confusion_of_each, on=PAGE | PAPER, folded_under="Confusion", paper_columns=8),
        TablePart(
            lambda result: confusion(result, result.baseline),
            on=DETAILS,
            when=lambda result: result.baseline in result.confusion,
            only_if_it_fits=True,
        ),
        Remarks(on_unknown_targets, on=PAGE),
        Remarks(remarks),
        Remarks(on_overruling, on=TERMINAL | PAGE),
        TablePart(worst, on=PAPER),
        TablePart(common.reports, on=PAGE | PAPER),
        TablePart(
            lambda result: common.composition(strategies.comparison_made_of(result)),
            anchor="composition",
        ),
        File("scenario.yaml", common.scenario_yaml),
        File("runs.csv", lambda result: table_csv(result.runs)),
        File("curves.csv", lambda result: table_csv(result.curves)),
        File(
            "timelines.csv",
            lambda result: long_table_csv(result.timelines),
            when=lambda result: result.timelines is not None,
        ),
        File(
            "requirements.csv",
            lambda result: table_csv(result.requirements),
            when=_has_requirements,
        ),
        File(
            "declarations.csv",
            lambda result: long_table_csv(result.declarations),
            when=_has_requirements,
        ),
        common.CONDITIONS_CSV,
        File("summary.json", comparison_summary),
    ],
)
