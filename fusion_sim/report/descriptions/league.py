"""The report on several scenarios: one table of data sets against strategies, and their ranks."""

import math
from dataclasses import replace

import pandas as pd

from fusion_sim.core.problems import counted
from fusion_sim.experiment import Classification, League
from fusion_sim.experiment.scoring.significance import LEVEL
from fusion_sim.report import titles, wording
from fusion_sim.report.descriptions import classification, comparison
from fusion_sim.report.descriptions.classification import BETTER, WORSE, marks, with_deviation
from fusion_sim.report.descriptions.common import scenario_yaml, without_intervals
from fusion_sim.report.export.spreadsheets import long_table_csv, table_csv
from fusion_sim.report.export.summary import league_summary
from fusion_sim.report.figures.ranks import ranks_figure
from fusion_sim.report.parts import (
    FOLDER,
    NOTEBOOK,
    PAGE,
    PAPER,
    TERMINAL,
    About,
    Answer,
    Conclusion,
    Description,
    File,
    NumberedFiles,
    Picture,
    TablePart,
)
from fusion_sim.report.strategies import league_labels
from fusion_sim.report.tables import Cell, MeanCell, TextTable


def accuracies(league: League) -> TextTable:
    """Data sets down, strategies across, and mean ranks at the foot."""
    labels, ranks = league_labels(league), league.mean_ranks
    rows: list[list[Cell]] = []
    for name, result in league.comparisons.items():
        own = league.table[league.table["scenario"] == name]
        found = {row.strategy: row for row in own.itertuples()}
        best, arrows = own["mean"][own["rank"].notna()].max(), marks(result)
        cells = [with_deviation(found.get(each), best, arrows.get(each, "")) for each in labels]
        rows.append([name, *cells])
    feet = {s: MeanCell(f"{rank:.2f}", "", rank == ranks.min()) for s, rank in ranks.items()}
    rows.append(["Mean rank", *(feet.get(each, wording.NOT_MEASURED) for each in labels)])
    header = ["Data set", *labels.values()]
    return TextTable("Accuracy (%)", header, rows, _caption(league), ends_in_summary=True)


def _caption(league: League) -> str:
    results, labels = league.comparisons.values(), league_labels(league)
    protocols = {titles.protocol(each.scenario) for each in results}
    sentences = [f"{protocols.pop().capitalize()}."] if len(protocols) == 1 else []
    if league.table["deviation"].notna().any():
        sentences.append("After ± stands the standard deviation over the repeats.")
    if len(labels) > 1:
        baselines = " or ".join(dict.fromkeys(labels[each.baseline] for each in results))
        tests = dict.fromkeys(
            classification.on_test(each) if isinstance(each, Classification) else "a 95% interval"
            for each in results
        )
        sentences.append(
            f"{BETTER} and {WORSE} mark an accuracy above or below that of {baselines}, by "
            f"{'; or by '.join(tests)}."
        )
    if math.isfinite(league.critical_difference):
        sentences.append(f"The critical difference in rank is {league.critical_difference:.2f}.")
    return " ".join(sentences)


def each_scenario(league: League) -> list[TextTable]:
    tables = []
    for name, result in league.comparisons.items():
        if isinstance(result, Classification):
            tables.append(classification.main_table(result))
            detection = classification.detection(result)
            tables.append(replace(detection, title=f"{name}: corrupted and unknown rows"))
        else:
            tables.append(replace(comparison.main_table(result), title=name))
    return tables


def conclusion(league: League) -> Conclusion:
    labels, ranks = league_labels(league), league.mean_ranks
    if ranks.empty:
        return Conclusion("No strategy has an accuracy in every scenario to rank it by.", False)
    firsts = [labels[name] for name in ranks.index[ranks == ranks.min()]]
    verb = "has" if len(firsts) == 1 else "share"
    sentence = f"{wording.first_few(firsts)} {verb} the best mean rank, {ranks.min():.2f}."
    if math.isnan(league.p):
        return Conclusion(sentence, True)
    friedman = f"Friedman's test gives p = {league.p:.2g}"
    if league.p > LEVEL:
        return Conclusion(sentence, False, [f"{friedman}, so the ranks may differ by chance."])
    behind = [
        labels[name] for name in ranks.index[ranks - ranks.min() > league.critical_difference]
    ]
    reason = (
        f"{friedman}. Behind by more than the critical difference of "
        f"{league.critical_difference:.2f}: {wording.first_few(behind, 8) or 'none'}."
    )
    return Conclusion(sentence, True, [reason])


def about(league: League) -> About:
    scenarios = [each.scenario for each in league.comparisons.values()]
    subtitle = f"{counted(len(scenarios), 'scenario')}, ranked by accuracy"
    return About(wording.first_few(list(league.comparisons)), subtitle, "", league.notes, scenarios)


def _stacked(league: League, table: str) -> pd.DataFrame:
    tables = {name: getattr(each, table, None) for name, each in league.comparisons.items()}
    return pd.concat(tables, names=["scenario"]).reset_index("scenario")


def _scenario_files(league: League) -> list[bytes]:
    return [scenario_yaml(each) for each in league.comparisons.values()]


DESCRIPTION = Description[League](
    kind=League,
    stem="comparison",
    about=about,
    parts=[
        Answer(conclusion),
        TablePart(accuracies, on=PAGE | PAPER | NOTEBOOK, anchor="ranking", is_main=True),
        TablePart(
            lambda league: without_intervals(accuracies(league)), on=TERMINAL, terminal_columns=3
        ),
        Picture(
            "comparison",
            ranks_figure,
            on=FOLDER | PAGE | NOTEBOOK,
            title="Mean ranks",
            when=lambda league: len(league.mean_ranks) > 1,
        ),
        TablePart(each_scenario),
        NumberedFiles("scenario-*.yaml", _scenario_files),
        File("accuracy.csv", lambda league: table_csv(league.table)),
        File("runs.csv", lambda league: long_table_csv(_stacked(league, "runs"))),
        File(
            "timelines.csv",
            lambda league: long_table_csv(_stacked(league, "timelines")),
            when=lambda league: all(c.timelines is not None for c in league.comparisons.values()),
        ),
        File("summary.json", league_summary),
    ],
)
