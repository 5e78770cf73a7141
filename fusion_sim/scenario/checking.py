"""What checks across keys are made of. They also run on a scenario that lacks its faulty keys."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec

from fusion_sim.core.problems import Findings, Key, quoted, unknown
from fusion_sim.scenario.fields import AlreadyReported, Section

P = ParamSpec("P")


def check(find: Callable[P, Findings]) -> Callable[P, Findings]:
    """Make a check end quietly at the first faulty key that it needs."""

    @wraps(find)
    def surviving(*arguments: P.args, **options: P.kwargs) -> Findings:
        with suppress(AlreadyReported):
            yield from find(*arguments, **options)

    return surviving


def among(key: Key, kind: str, name: str | None, valid: Collection[str]) -> Findings:
    """A name that is given must be a valid one."""
    if name is not None and name not in valid:
        yield key, unknown(kind, name, valid)


def distinct(kind: str, named: Iterable[tuple[Key, Any]]) -> Findings:
    """No name may come twice. A section stands for its name."""
    seen = set()
    for key, item in named:
        name = item if isinstance(item, str) else getattr(item, "name", None)
        if name and name in seen:
            yield key, f"the {kind} {quoted(name)} is repeated; each must have its own name"
        seen.add(name)


def left_out(key: Key, section: Section, names: Iterable[str], reason: str) -> Findings:
    """Keys that would be ignored must keep their defaults."""
    for name in names:
        field = type(section).model_fields[name]
        default = field.get_default(call_default_factory=True)
        if getattr(section, name, default) != default:
            yield (*key, field.alias or name), f"has no effect {reason}"
