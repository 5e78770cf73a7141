"""The terms in which a kind of result describes its report.

A `Description` is one list of parts. A part has a function that makes its content from the result,
and names the media that show it. Each medium goes down the list and renders the parts meant for
it, so no medium knows one kind of result from another, and nothing is made that is not shown.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Flag, auto
from typing import Any, Generic, TypeVar

from matplotlib.figure import Figure

from fusion_sim.report.story import Story
from fusion_sim.report.tables import TextTable
from fusion_sim.scenario import Scenario

R = TypeVar("R")  # a kind of result


class Medium(Flag):
    """Where a part is shown. Join several with `|`."""

    SCREEN = auto()  # the terminal by default: about one screen
    DETAILS = auto()  # the terminal with --details
    PAGE = auto()  # report.html
    PAPER = auto()  # the Markdown and LaTeX files
    NOTEBOOK = auto()
    FOLDER = auto()  # a file of its own in the results folder


SCREEN, DETAILS, PAGE, PAPER, NOTEBOOK, FOLDER = Medium
TERMINAL = SCREEN | DETAILS


@dataclass(frozen=True)
class About:
    """What every medium says of a result, and the scenarios that it came from."""

    name: str
    subtitle: str
    description: str
    notes: Sequence[str]
    scenarios: Sequence[Scenario]


@dataclass(frozen=True)
class Conclusion:
    """The answer to the question that a study asks."""

    sentence: str
    is_good: bool
    reasons: Sequence[str] = ()
    is_pass_or_fail: bool = False  # the terminal then prints it in green or red


@dataclass(frozen=True)
class View:
    """A template of `page/templates`, with its values, its scripts and the data that they draw."""

    template: str
    scripts: Sequence[str]
    data: Mapping[str, Any]
    values: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Part(Generic[R]):
    """An entry of a description. It is left out of a result for which `when` is false."""

    _: KW_ONLY
    on: Medium
    when: Callable[[R], bool] | None = None


@dataclass(frozen=True)
class Answer(Part[R]):
    """The conclusion, which leads the report."""

    make: Callable[[R], Conclusion]
    _: KW_ONLY
    on: Medium = TERMINAL | PAGE


@dataclass(frozen=True)
class TablePart(Part[R]):
    """A table, or several of one kind, such as one for each strategy."""

    make: Callable[[R], TextTable | Sequence[TextTable]]
    _: KW_ONLY
    on: Medium = DETAILS | PAGE | PAPER
    anchor: str = ""  # its id on the page, for links and styles
    folded_under: str = ""  # a heading, under which the page opens only the first of several
    is_main: bool = False  # the one that a paper prints, which gets a LaTeX file to itself
    paper_columns: int | None = None  # a table with more columns of numbers is cut into parts
    terminal_columns: int | None = None
    only_if_it_fits: bool = False  # the terminal leaves it out, where it would otherwise wrap it

    def tables(self, result: R) -> list[TextTable]:
        """Those that have rows."""
        made = self.make(result)
        several = [made] if isinstance(made, TextTable) else made
        return [table for table in several if table.rows]


@dataclass(frozen=True)
class Remarks(Part[R]):
    """Sentences on what needs attention."""

    make: Callable[[R], Iterable[str]]
    _: KW_ONLY
    on: Medium = TERMINAL


@dataclass(frozen=True)
class Stories(Part[R]):
    """What happened to each target, line by line in the terminal."""

    make: Callable[[R], Iterable[Story]]


@dataclass(frozen=True)
class Picture(Part[R]):
    """A figure. Its files are named by `stem`, and a page shows it under `title`."""

    stem: str
    draw: Callable[[R], Figure]
    _: KW_ONLY
    on: Medium = FOLDER | PAGE
    title: str = ""
    alt_text: str = ""  # by default the title


@dataclass(frozen=True)
class Interactive(Part[R]):
    """What the page's scripts draw. A page has at most one."""

    make: Callable[[R], View]
    _: KW_ONLY
    on: Medium = PAGE


@dataclass(frozen=True)
class File(Part[R]):
    """A file of the results folder. A large one is made in chunks."""

    name: str
    make: Callable[[R], bytes | Iterable[bytes]]
    _: KW_ONLY
    on: Medium = FOLDER


@dataclass(frozen=True)
class NumberedFiles(Part[R]):
    """Several files of one kind. Their numbers, from 1, stand for the `*` in `name`."""

    name: str
    make: Callable[[R], Sequence[bytes]]
    _: KW_ONLY
    on: Medium = FOLDER

    def by_name(self, result: R) -> dict[str, bytes]:
        """The numbers have one width, so that the names sort in order."""
        made = self.make(result)
        numbers = [str(place + 1).zfill(len(str(len(made)))) for place in range(len(made))]
        return {self.name.replace("*", n): each for n, each in zip(numbers, made, strict=True)}


@dataclass(frozen=True)
class Description(Generic[R]):
    """The report on one kind of result. `stem` names its Markdown and LaTeX files."""

    kind: type[R]
    stem: str
    about: Callable[[R], About]
    parts: Sequence[Part[R]]
    notes_last: bool = False  # on the page, where the answer is for readers who are not engineers

    def parts_on(self, medium: Medium, result: R) -> list[Part[R]]:
        """What a medium shows of a result, in order."""
        meant = [part for part in self.parts if medium in part.on]
        return [part for part in meant if part.when is None or part.when(result)]
