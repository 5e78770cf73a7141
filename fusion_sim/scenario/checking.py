"""What lets checks across keys run on a scenario of which some values were refused."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import wraps
from typing import Any, NoReturn, ParamSpec

from fusion_sim.scenario.fields import Section
from fusion_sim.scenario.problems import Findings, Key, quoted, unknown

P = ParamSpec("P")


class AlreadyReported(AttributeError):  # so that `hasattr` works on a refused value
    """A check needs a value that was refused, and so has nothing to add."""


class _Refused:
    """Stands for a value that was refused. Any use of it ends the check that uses it."""

    def _stop(self, *_: object) -> NoReturn:
        raise AlreadyReported

    __getattr__ = __getitem__ = __iter__ = __len__ = __bool__ = __float__ = __hash__ = _stop
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __str__ = __format__ = _stop
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _stop
    __truediv__ = __rtruediv__ = _stop


REFUSED: Any = _Refused()


def check(find: Callable[P, Findings]) -> Callable[P, Findings]:
    """Make a check end quietly at the first refused value that it needs."""

    @wraps(find)
    def surviving(*arguments: P.args, **options: P.kwargs) -> Findings:
        with suppress(AlreadyReported):
            yield from find(*arguments, **options)

    return surviving


@check
def among(key: Key, kind: str, name: str | None, valid: Collection[str]) -> Findings:
    """A name that is given must be a valid one."""
    if name is not None and name not in valid:
        yield key, unknown(kind, name, valid)


def distinct(kind: str, named: Iterable[tuple[Key, str]]) -> Findings:
    """No name may come twice."""
    seen = set()
    for key, name in named:
        if name is not REFUSED:
            if name in seen:
                yield key, f"the {kind} {quoted(name)} is repeated; each must have its own name"
            seen.add(name)


def left_out(key: Key, section: Section, names: Iterable[str], reason: str) -> Findings:
    """Keys that would be ignored must keep their defaults."""
    for name in names:
        with suppress(AlreadyReported):
            value, field = getattr(section, name), type(section).model_fields[name]
            if value != field.get_default(call_default_factory=True):
                yield (*key, field.alias or name), f"has no effect {reason}"


def name_of(section: Any) -> Any:
    """A list item's name, even if the item was refused."""
    return section if section is REFUSED or isinstance(section, str) else section.name
