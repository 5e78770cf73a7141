"""Tables as LaTeX and Markdown, in which users' text stays text."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from fusion_sim.report.descriptions import description_of
from fusion_sim.report.parts import PAPER, Table
from fusion_sim.report.tables import Cell, MeanCell, TextTable, narrowed
from fusion_sim.report.wording import printable
from fusion_sim.storage.results_folder import Contents

_LONGEST_LINE = 40
_PAGE_ROWS = 30  # a float cannot break across pages
_WAITING_FLOATS = 12  # LaTeX stops with an error when too many wait for a page
# pdfLaTeX has Greek in mathematics only, and there only the letters that differ from Latin.
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return f"$\\{name.title() if letter.isupper() else name.lower()}$"


_LATEX = {
    **{each: f"\\{each}" for each in "#$%&_{}"},
    **{each: f"{{{each}}}" for each in "[]*"},  # the `\\` of the row above would take these
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "−": "$-$",
    "∅": r"$\emptyset$",
    **{letter: _greek(letter) for letter in _GREEK},
}


def tables_of(result: object) -> list[TextTable]:
    """A result's tables, each cut into parts that fit across a page."""
    found = []
    for part in description_of(result).parts_on(PAPER, result):
        if isinstance(part, Table):
            for table in part.tables(result):
                found += narrowed(table, part.paper_columns)
    return found


def files(stem: str, tables: Sequence[TextTable]) -> Contents:
    """The tables in both forms, for a results folder."""
    return [(f"{stem}.tex", [latex(tables)]), (f"{stem}.md", [markdown(tables)])]


def latex(tables: Iterable[TextTable]) -> bytes:
    r"""A `table` environment for each, to `\input` in a document that loads booktabs."""
    lines = [r"% Needs \usepackage{booktabs}."]
    parts = [
        replace(table, rows=table.rows[start : start + _PAGE_ROWS])
        for table in tables
        for start in range(0, len(table.rows) or 1, _PAGE_ROWS)
    ]
    for index, table in enumerate(parts):
        if index and index % _WAITING_FLOATS == 0:
            lines.append(r"\clearpage")
        header, *rows = (" & ".join(row) + r" \\" for row in _rows(table, _latex_text))
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{_latex_text(table.title)}. {_latex_text(table.caption)}}}",
            rf"\begin{{tabular}}{{{_columns(table)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    return "\n".join(lines).encode()


def markdown(tables: Iterable[TextTable]) -> bytes:
    """A heading and a pipe table for each."""
    lines = []
    for table in tables:
        header, *rows = _rows(table, _markdown_text)
        alignment = [":--" if index < table.names else "--:" for index in range(len(header))]
        lines += [f"### {_markdown_text(table.title)}", ""]
        lines += [f"| {' | '.join(row)} |" for row in (header, alignment, *rows)]
        lines += ["", _markdown_text(table.caption), ""]
    return "\n".join(lines).encode()


def _columns(table: TextTable) -> str:
    """Names to the left, in a paragraph if they are long, and numbers to the right."""
    columns = list(zip(*_rows(table, str), strict=True))
    longest = [max(map(len, column)) for column in columns[: table.names]]
    names = [r"p{0.45\linewidth}" if length > _LONGEST_LINE else "l" for length in longest]
    return "".join(names) + "r" * (len(columns) - table.names)


def _latex_text(text: str) -> str:
    escaped = printable(text).translate(str.maketrans(_LATEX))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # doubled, these would become one sign


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", printable(text))


def _rows(table: TextTable, escape: Callable[[str], str]) -> list[list[str]]:
    return [[escape(_in_one_line(cell)) for cell in row] for row in (table.header, *table.rows)]


def _in_one_line(cell: Cell) -> str:
    if isinstance(cell, MeanCell):
        return f"{cell.mean} ({cell.interval})" if cell.interval else cell.mean
    return cell
