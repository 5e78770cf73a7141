"""The rules by name: a view of the kind "rule" in `fusion_sim.core.extensions`."""

from collections.abc import Iterable, Iterator, MutableMapping
from typing import Any

from fusion_sim.belief.mass import Mass, Rule
from fusion_sim.core import extensions


def combine(masses: Iterable[Mass], rule: str = "dempster", **parameters: Any) -> Mass:
    """Combine any number of sources.

    Parameters
    ----------
    masses : on one frame, with batch shapes that broadcast.
    rule : a name in `RULES`, alone or with parameters, as in `"mine(alpha=0.5)"`.
    **parameters : for the rule, as another way to give them.

    Examples
    --------
    >>> from fusion_sim.belief import Frame
    >>> frame = Frame(["a", "b"])
    >>> combine([Mass(frame, {"a": 1}), Mass(frame, {"a": 0.2, "b": 0.8})], rule="yager")
    Mass({a}: 0.2, Ω: 0.8)
    """
    fused: Mass = extensions.load("rule", rule)(list(masses), **parameters)
    return fused


def register_rule(name: str, function: Rule) -> None:
    """Make a rule of your own available wherever a rule is named.

    Parameters
    ----------
    name : any that is not built in.
    function : from a sequence of masses to one. It may be written for single masses, and may take
        parameters by keyword.
    """
    if not isinstance(name, str) or not callable(function):
        raise TypeError("register_rule takes a name and a function of a sequence of masses")
    if name in extensions.BUILT_IN["rule"]:
        raise ValueError(f"{name!r} is a built-in rule; choose another name")
    extensions.register("rule", name, function)


class _Rules(MutableMapping[str, Rule]):
    """Every rule, whether built in, registered or installed."""

    def __getitem__(self, name: str) -> Rule:
        if name not in self:
            raise KeyError(name)
        return extensions.load("rule", name)

    def __setitem__(self, name: str, function: Rule) -> None:
        register_rule(name, function)

    def __delitem__(self, name: str) -> None:
        extensions.unregister("rule", name)

    def __contains__(self, name: object) -> bool:
        return name in extensions.BUILT_IN["rule"] or name in extensions.names("rule")

    def __iter__(self) -> Iterator[str]:
        return iter(extensions.names("rule"))

    def __len__(self) -> int:
        return len(extensions.names("rule"))

    def __repr__(self) -> str:
        return f"<rules: {', '.join(self)}>"


RULES = _Rules()
