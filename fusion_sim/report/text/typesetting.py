"""Tables as LaTeX and Markdown, in which users' text stays text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from fusion_sim.core.problems import printable
from fusion_sim.report.descriptions import description_of
from fusion_sim.report.parts import PAPER, Description, TablePart
from fusion_sim.report.tables import Cell, MeanCell, TextTable, narrowed
from fusion_sim.report.text.latex_text import escaped
from fusion_sim.storage.results_folder import Contents

_LONGEST_LINE = 40
_LINE_WIDTH = 76  # characters that fit across a page of LaTeX's `article`
_PAGE_ROWS = 30  # a float cannot break across pages
_FULL_PAGE_ROWS = 44
_WAITING_FLOATS = 12  # LaTeX stops with an error when too many wait for a page
_SHRINK = r"\ifdefined\resizebox\def\fitted{\resizebox{\linewidth}{!}}\else\def\fitted{}\fi"


def file_names(description: Description[Any]) -> list[str]:
    """Of the LaTeX, of the Markdown, and of the LaTeX that a main table leaves over."""
    has_main = any(isinstance(part, TablePart) and part.is_main for part in description.parts)
    endings = [".tex", ".md", *(["-details.tex"] if has_main else [])]
    return [description.stem + ending for ending in endings]


def files_of(result: object) -> Contents:
    """A result's tables. If one is its main table, that has the first LaTeX file to itself."""
    description = description_of(result)
    main: list[TextTable] = []
    rest: list[TextTable] = []
    for part in description.parts_on(PAPER, result):
        if isinstance(part, TablePart):
            for table in part.tables(result):
                (main if part.is_main else rest).extend(narrowed(table, part.paper_columns))
    if not main:
        return files(description.stem, rest)
    texts = latex(main), markdown([*main, *rest]), latex(rest)
    return [(name, [text]) for name, text in zip(file_names(description), texts, strict=True)]


def files(stem: str, tables: Sequence[TextTable]) -> Contents:
    """The tables in both forms, for a results folder."""
    return [(f"{stem}.tex", [latex(tables)]), (f"{stem}.md", [markdown(tables)])]


def latex(tables: Iterable[TextTable]) -> bytes:
    r"""A `table` environment for each, to `\input` in a document that loads booktabs."""
    lines = [r"% Needs \usepackage{booktabs}. With graphicx, a wide table shrinks to fit."]
    pages = [page for whole in tables for page in _pages(whole)]
    for index, table in enumerate(pages):
        if index and index % _WAITING_FLOATS == 0:
            lines.append(r"\clearpage")
        header, *rows = (" & ".join(row) + r" \\" for row in _rows(table, escaped, r"\textbf{%s}"))
        if table.ends_in_summary:
            rows.insert(-1, r"\midrule")
        tabular = [
            rf"\begin{{tabular}}{{{_columns(table)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
        ]
        if _is_wide(table):
            tabular = [_SHRINK, r"\fitted{%", *tabular[:-1], r"\end{tabular}}"]
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{escaped(table.title)}. {escaped(table.caption)}}}",
            *tabular,
            r"\end{table}",
            "",
        ]
    return "\n".join(lines).encode()


def markdown(tables: Iterable[TextTable]) -> bytes:
    """A heading and a pipe table for each."""
    lines = []
    for table in tables:
        header, *rows = _rows(table, _markdown_text, "**%s**")
        alignment = [":--" if index < table.names else "--:" for index in range(len(header))]
        lines += [f"### {_markdown_text(table.title)}", ""]
        lines += [f"| {' | '.join(row)} |" for row in (header, alignment, *rows)]
        lines += ["", _markdown_text(table.caption), ""]
    return "\n".join(lines).encode()


def _pages(table: TextTable) -> Iterator[TextTable]:
    """A table in parts that fit down a page. Rows that share a name stay together."""
    page: list[Sequence[Cell]] = []
    for block in _blocks(table.rows):
        if page and len(page) + len(block) > _PAGE_ROWS:
            yield replace(table, rows=page, ends_in_summary=False)
            page = []
        page += block
    yield replace(table, rows=page)


def _blocks(rows: Sequence[Sequence[Cell]]) -> list[list[Sequence[Cell]]]:
    """A row with no name belongs to the one above. Past a full page, the name is given again."""
    blocks: list[list[Sequence[Cell]]] = []
    for name, *cells in rows:
        if name or not blocks:
            blocks.append([[name, *cells]])
        elif len(blocks[-1]) == _FULL_PAGE_ROWS:
            blocks.append([[blocks[-1][0][0], *cells]])
        else:
            blocks[-1].append([name, *cells])
    return blocks


def _widths(table: TextTable) -> list[int]:
    return [max(map(len, column)) for column in zip(*_rows(table, str, "%s"), strict=True)]


def _is_wide(table: TextTable) -> bool:
    return sum(min(width, _LONGEST_LINE) + 2 for width in _widths(table)) > _LINE_WIDTH


def _columns(table: TextTable) -> str:
    """Names to the left, in a paragraph if they are long, and numbers to the right."""
    widths = _widths(table)
    names = [r"p{0.45\linewidth}" if w > _LONGEST_LINE else "l" for w in widths[: table.names]]
    return "".join(names) + "r" * (len(widths) - table.names)


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", printable(text))


def _rows(table: TextTable, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    def in_one_line(cell: Cell) -> str:
        if not isinstance(cell, MeanCell):
            return escape(cell)
        mean = bold % escape(cell.mean) if cell.is_best else escape(cell.mean)
        return f"{mean} ({escape(cell.interval)})" if cell.interval else mean

    return [[in_one_line(cell) for cell in row] for row in (table.header, *table.rows)]
