import io
from dataclasses import dataclass

import pytest
from rich.console import Console

from fusion_sim.experiment.display import Pictured
from fusion_sim.report import descriptions, save, show
from fusion_sim.report.parts import NOTEBOOK, SCREEN, About, Description, File, TablePart
from fusion_sim.report.tables import TextTable


@dataclass
class League(Pictured):
    """A kind of result that no medium has heard of, and that has no scenario."""

    scores: dict

    def _about(self):
        return "a league"


def scores(league):
    return TextTable("Scores", ["Data set", "Score"], list(league.scores.items()))


def printed(result, details):
    console = Console(file=io.StringIO())
    show(result, console, details=details)
    return console.file.getvalue()


def test_a_new_kind_of_result_needs_only_a_description(tmp_path, monkeypatch):
    description = Description(
        kind=League,
        stem="league",
        about=lambda league: About("league", "one data set", "", ["A note."], []),
        parts=[
            TablePart(scores),
            TablePart(lambda league: TextTable("", ["Best"], [["wine"]]), on=SCREEN | NOTEBOOK),
            File("league.csv", lambda league: b"iris,97"),
            File("never.csv", lambda league: b"", when=lambda league: False),
        ],
    )
    monkeypatch.setattr(descriptions, "DESCRIPTIONS", [description])
    league = League({"iris": "97"})
    written = {path.name: path.read_text() for path in save(league, tmp_path)}
    assert set(written) == {"league.csv", "league.md", "league.tex", "report.html"}
    for text in [*written.values(), printed(league, details=True)]:
        assert "iris" in text and "wine" not in text
    for text in [printed(league, details=False), league._repr_html_()]:
        assert "wine" in text and "A note." in text and "iris" not in text


def test_what_is_no_result_is_refused_by_name(tmp_path):
    with pytest.raises(TypeError, match=r"Comparison.*not of a dict"):
        save({}, tmp_path)
