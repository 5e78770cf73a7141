"""What is wrong with a scenario or its table, and where; and the wording of such messages."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NoReturn

from fusion_sim.core.errors import InputError

Key = tuple[str | int, ...]  # the way from the top of a scenario to one value
Findings = Iterator[tuple[Key, str]]  # what a check yields: where, and what is wrong there

MOST_SHOWN = 50
MOST_FOUND = 200


@dataclass(frozen=True)
class Problem:
    """One mistake. In a table, `line` is the row and `key` the column."""

    file: str
    line: int | None
    key: str
    message: str
    setting: Key = ()  # the key of the scenario that a table does not fit; sensors go by name

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}, line {self.line}"
        text = ": ".join(part for part in (place, self.key, self.message) if part)
        # A control character in a name must not reach a terminal as one.
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class ScenarioError(InputError):
    """A scenario cannot be used.

    Parameters
    ----------
    problems : every reason that was found; kept as the attribute of this name.
    """

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        super().__init__(self.problems)

    def __str__(self) -> str:
        count = len(self.problems)
        if count == 1:
            return str(self.problems[0])
        lines = [f"{count} problems:", *map(str, self.problems[:MOST_SHOWN])]
        if count > MOST_SHOWN:
            lines.append(f"and {count - MOST_SHOWN} more")
        return "\n  ".join(lines)


def refuse(
    file: object, message: str, line: int | None = None, key: str = "", setting: Key = ()
) -> NoReturn:
    """Stop at a problem that makes further reading pointless."""
    raise ScenarioError([Problem(str(file), line, key, message, setting)]) from None


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(names: Sequence[object], most: int = 16) -> str:
    """Names for a message.

    >>> listed(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "run"), counted(2000, "run"), counted(2, "class")
    ('1 run', '2,000 runs', '2 classes')
    """
    plural = noun + ("es" if noun.endswith(("s", "ch")) else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def printable(text: object) -> str:
    r"""Text with its control characters spelt out, so that it cannot steer a terminal.

    >>> print(printable("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], str(text))


def composed(name: str) -> str:
    """A name with its accents in one form, since systems store `é` in two."""
    return unicodedata.normalize("NFC", name)


def nearest(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that this one may be a misspelling of."""
    folded = {option.casefold(): option for option in islice(valid, 1000)}
    matches = difflib.get_close_matches(name.casefold()[:100], folded, n=1)
    return folded[matches[0]] if matches else None


def suggestion(name: str, valid: Iterable[str]) -> str:
    """The nearest valid name or, where none is near, the choice.

    >>> suggestion("Peroid", ["period", "phase"])
    "did you mean 'period'?"
    """
    names = list(valid)
    if meant := nearest(name, names):
        return f"did you mean {quoted(meant)}?"
    return f"expected one of {listed(names, 24)}" if names else "there are none"


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """The message for a name that is not among the valid ones."""
    return f"unknown {kind} {quoted(name)}; {suggestion(name, valid)}"
