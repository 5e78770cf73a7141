"""The report on a table whose rows are each tested once. It says nothing of time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fusion_sim.experiment import Classification, Comparison
from fusion_sim.experiment.scoring.signals import SIGNALS
from fusion_sim.report import strategies, titles, wording
from fusion_sim.report.descriptions import common, comparison
from fusion_sim.report.export.spreadsheets import long_table_csv, table_csv
from fusion_sim.report.export.summary import classification_summary
from fusion_sim.report.figures.classification import KINDS, accuracy_figure, signals_figure
from fusion_sim.report.parts import (
    FOLDER,
    NOTEBOOK,
    PAGE,
    PAPER,
    SCREEN,
    TERMINAL,
    Answer,
    Conclusion,
    Description,
    File,
    Picture,
    Remarks,
    TablePart,
)
from fusion_sim.report.strategies import Lineup
from fusion_sim.report.tables import INTERVALS, Cell, MeanCell, TextTable, estimates

BETTER, WORSE = "↑", "↓"


def with_deviation(row: Any, best: float, mark: str = "") -> Cell:
    """A share in per cent, with its deviation over repeats if there were any."""
    if row is None or math.isnan(row.mean):
        return wording.NOT_MEASURED
    deviation = getattr(row, "deviation", math.nan)
    spread = "" if math.isnan(deviation) else f" ± {100 * deviation:.2f}"
    return MeanCell(f"{100 * row.mean:.2f}{spread} {mark}".strip(), "", row.mean >= best - 1e-12)


def marks(result: Comparison) -> dict[str, str]:
    """An arrow for each strategy whose accuracy really differs from the baseline's."""
    rows = result.differences[result.differences["metric"] == "accuracy"].itertuples()
    return {row.strategy: BETTER if row.mean > 0 else WORSE for row in rows if not row.within_noise}


def on_test(result: Classification) -> str:
    """How differences were tested."""
    data = result.scenario.data
    test = "a paired t-test on the test rows"
    if data is not None and data.split is None:
        test = "Nadeau and Bengio's corrected t-test on the folds"
    return f"{test}, with Holm's adjustment, at 5%"


def main_table(result: Classification) -> TextTable:
    """The table that a paper prints."""
    labels, arrows, shown = _labels(result), marks(result), ("accuracy", "macro_f1")
    found = {(row.strategy, row.metric): row for row in result.metrics.itertuples()}
    best = result.metrics.groupby("metric")["mean"].max()
    p = result.differences.set_index("strategy")["p_holm"]
    rows = [
        [
            label,
            *(with_deviation(found.get((name, m)), best.get(m, math.nan)) for m in shown),
            f"{_p(p[name])} {arrows.get(name, '')}".strip() if name in p else "",
        ]
        for name, label in labels.items()
    ]
    header = ["Strategy", *map(wording.label_with_unit, shown), "p"]
    caption = "Each is a mean ± its standard deviation over the repeats. " * (result.repeats > 1)
    if len(p):
        caption += (
            f"{BETTER} and {WORSE} mark an accuracy above or below that of "
            f"{labels[result.baseline]}, by {on_test(result)}."
        )
    else:
        header, rows = header[:-1], [row[:-1] for row in rows]
    title = f"{result.scenario.name}: {titles.protocol(result.scenario)}"
    return TextTable(title, header, rows, caption.strip())


def in_terminal(result: Classification) -> TextTable:
    table = main_table(result)
    return replace(common.without_intervals(table), title="", caption=table.caption)


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def all_metrics(result: Classification) -> TextTable:
    table, metrics = result.metrics, list(result.metrics["metric"].unique())
    rows = [
        [label, *estimates(table[table["strategy"] == name], metrics)]
        for name, label in _labels(result).items()
    ]
    return TextTable("All metrics", ["Strategy", *map(wording.label, metrics)], rows, INTERVALS)


def differences(result: Classification) -> TextTable:
    labels = _labels(result)
    rows = [
        [
            labels[row.strategy],
            wording.difference("accuracy", row.mean, row.low, row.high),
            *map(_p, (row.p, row.p_holm)),
        ]
        for row in result.differences.itertuples()
    ]
    header = ["Strategy", "Accuracy (95% interval)", "p alone", "p adjusted"]
    title = f"Against {labels[result.baseline]}, on the same rows"
    return TextTable(title, header, rows, f"By {on_test(result)}. Intervals are not adjusted.")


def detection(result: Classification) -> TextTable:
    """Accuracy on each kind of row, and how well each signal tells it from the sound rows."""
    rows = []
    for name, label in _labels(result).items():
        own = result.detection[result.detection["strategy"] == name]
        for index, row in enumerate(own.to_dict("records")):
            areas = ["" if math.isnan(row[each]) else f"{row[each]:.3f}" for each in SIGNALS]
            accuracy = wording.amount("accuracy", row["accuracy"])
            rows.append(["" if index else label, KINDS[row["rows"]], accuracy, *areas])
    header = ["Strategy", "Rows", "Accuracy", *map(str.capitalize, SIGNALS)]
    caption = (
        "The last three are AUROCs: the chance that the signal is higher in such a row than in a "
        "sound one. 0.5 is no better than a guess."
    )
    return TextTable("Finding corrupted and unknown rows", header, rows, caption, names=2)


def detection_by_baseline(result: Classification) -> TextTable:
    own = result.detection[result.detection["strategy"] == result.baseline]
    return detection(replace(result, detection=own))


def promise(result: Classification) -> TextTable:
    whole = comparison.promise(result)
    caption = (
        "The promise is that a row's set of classes, whatever its true class, lacks that class "
        f"with a chance of at most {wording.stated_risk(result.scenario)}."
    )
    rows = [row[:-1] for row in whole.rows]
    return replace(whole, header=whole.header[:-1], rows=rows, caption=caption)


def by_class(result: Classification) -> list[TextTable]:
    metrics = list(result.by_class["metric"].unique())
    return [comparison.by_class(result, name, metrics) for name in result.ranking]


def conclusion(result: Classification) -> Conclusion:
    labels, best, arrows = _labels(result), result.ranking[0], marks(result)
    accuracy = result.metrics[result.metrics["metric"] == "accuracy"].set_index("strategy")
    if best not in accuracy.index:
        return Conclusion("No tested row has a known class, so there is nothing to rank by.", False)
    mean, low, high = (100 * accuracy[key][best] for key in ("mean", "low", "high"))
    verb = "ranks first: it is" if len(labels) > 1 else "is"
    sentence = f"{labels[best]} {verb} right on {mean:.1f}% of rows ({low:.1f} to {high:.1f})."
    reasons = []
    verdicts = {
        BETTER: "More accurate than",
        WORSE: "Less accurate than",
        "": "Within the noise of",
    }
    for mark, words in verdicts.items():
        others = [n for n in labels if n != result.baseline and arrows.get(n, "") == mark]
        if others:
            names = wording.first_few([labels[name] for name in others], 8)
            reasons.append(f"{words} {labels[result.baseline]}: {names}.")
    return Conclusion(sentence, True, reasons)


def remarks(result: Classification) -> Iterator[str]:
    yield from strategies.on_joint_node(result.ranking[0], result.calibration[result.ranking[0]])
    for name, verdict, reason in result.promise.itertuples(index=False):
        if verdict == "broken":
            yield f"{_labels(result)[name]} breaks the promise of its sets: {reason}."


def _labels(result: Classification) -> dict[str, str]:
    return Lineup.of_comparison(result).labels


def _has_detection(result: Classification) -> bool:
    return len(result.detection) > 0


DESCRIPTION = Description[Classification](
    kind=Classification,
    stem="comparison",
    about=lambda result: common.about(result, titles.of_classification(result)),
    parts=[
        Answer(conclusion),
        TablePart(main_table, on=PAGE | PAPER | NOTEBOOK, anchor="ranking", is_main=True),
        TablePart(in_terminal, on=TERMINAL),
        Picture("comparison", accuracy_figure, on=FOLDER | PAGE | NOTEBOOK, title="Accuracy"),
        TablePart(detection_by_baseline, on=SCREEN),
        TablePart(detection),
        Picture("signals", signals_figure, title="Signs of trouble", when=_has_detection),
        TablePart(differences),
        TablePart(all_metrics, paper_columns=3, terminal_columns=5),
        TablePart(promise, anchor="promise"),
        TablePart(by_class, on=PAGE | PAPER, folded_under="By class", paper_columns=3),
        TablePart(comparison.sensors, paper_columns=3, terminal_columns=4),
        TablePart(
            comparison.confusion_of_each, on=PAGE | PAPER, folded_under="Confusion", paper_columns=8
        ),
        Remarks(remarks),
        TablePart(
            lambda result: common.composition(strategies.comparison_made_of(result)),
            anchor="composition",
        ),
        File("scenario.yaml", common.scenario_yaml),
        File("runs.csv", lambda result: long_table_csv(result.runs)),
        File(
            "timelines.csv",
            lambda result: long_table_csv(result.timelines),
            when=lambda result: result.timelines is not None,
        ),
        File("detection.csv", lambda result: table_csv(result.detection), when=_has_detection),
        File("summary.json", classification_summary),
    ],
)
