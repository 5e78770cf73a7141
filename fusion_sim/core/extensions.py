"""The one registry: every part that a scenario names, whether built in or the user's own.

A scenario file never imports code: it can only name what is listed here, what a program has
registered, or what an installed package offers in the entry point group ``fusion_sim.<kind>``.

A rule's name may be followed by parameters, as in ``evidential_reasoning(weights=[0.7, 0.3])``.
Their values are read as literals, and nothing in them is run.
"""

import ast
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import EntryPoints, entry_points
from inspect import signature
from pkgutil import resolve_name
from typing import Any, Literal, get_args

from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import quoted

Kind = Literal[
    "feature_model",
    "fault",
    "node",
    "rule",
    "combiner",
    "set_rule",
    "tasking",
    "association",
    "window_features",
]

# Each part is given by its address, so that checking a name imports nothing.
BUILT_IN: dict[Kind, dict[str, str]] = {
    "node": {
        "evidential_knn": "fusion_sim.classify:EvidentialKNN",
        "corrected_knn": "fusion_sim.classify:CorrectedEvidentialKNN",
        "pooled_knn": "fusion_sim.classify:PooledEvidentialKNN",
        "ensemble": "fusion_sim.classify:EvidentialEnsemble",
        "enn": "fusion_sim.classify:EvidentialNeuralNetwork",
        "textbook": "fusion_sim.classify.stock:textbook",
        "denoeux": "fusion_sim.classify.stock:DenoeuxKNN",
        "gaussian_bayes": "fusion_sim.classify.stock:gaussian_bayes",
        "logistic": "fusion_sim.classify.stock:logistic",
        "random_forest": "sklearn.ensemble:RandomForestClassifier",
    },
    "rule": {
        "dempster": "fusion_sim.belief.rules:dempster",
        "conjunctive": "fusion_sim.belief.rules:conjunctive",
        "disjunctive": "fusion_sim.belief.rules:disjunctive",
        "yager": "fusion_sim.belief.rules:yager",
        "dubois_prade": "fusion_sim.belief.redistribution:dubois_prade",
        "dubois_prade_sequential": "fusion_sim.belief.redistribution:dubois_prade_sequential",
        "pcr6": "fusion_sim.belief.redistribution:pcr6",
        "pcr6_sequential": "fusion_sim.belief.redistribution:pcr6_sequential",
        "cautious": "fusion_sim.belief.rules:cautious",
        "average": "fusion_sim.belief.averages:average",
        "murphy": "fusion_sim.belief.averages:murphy",
        "deng": "fusion_sim.belief.averages:deng",
        "pcr5": "fusion_sim.belief.pcr_variants:pcr5",
        "pcr5_plus": "fusion_sim.belief.pcr_variants:pcr5_plus",
        "pcr6_plus": "fusion_sim.belief.pcr_variants:pcr6_plus",
        "xiao": "fusion_sim.belief.averages:xiao",
        "sun": "fusion_sim.belief.averages:sun",
        "li": "fusion_sim.belief.averages:li",
        "evidential_reasoning": "fusion_sim.belief.rules:evidential_reasoning",
    },
    "combiner": {  # fuse the sensors without, or more quickly than, a rule on their masses
        "dempster": "fusion_sim.fusion.combiners:Dempster",
        "bayes": "fusion_sim.fusion.combiners:Bayes",
        "vote": "fusion_sim.fusion.combiners:Vote",
    },
    "set_rule": {
        "calibrated": "fusion_sim.fusion.set_rules:Calibrated",
        "leave_one_out": "fusion_sim.fusion.set_rules:LeaveOneOut",
        "fixed": "fusion_sim.fusion.set_rules:Fixed",
    },
    "tasking": {
        "informed": "fusion_sim.fusion.tasking:informed",
        "round_robin": "fusion_sim.fusion.tasking:round_robin",
        "random": "fusion_sim.fusion.tasking:at_random",
    },
    "association": {
        "aided": "fusion_sim.association.rules:aided",
        "position": "fusion_sim.association.rules:by_position",
    },
}

_registered: dict[str, dict[str, Callable[..., Any]]] = {kind: {} for kind in get_args(Kind)}


def register(kind: Kind, name: str, extension: Callable[..., Any]) -> None:
    """Make a part of your own available to scenarios.

    Parameters
    ----------
    kind : what sort of part it is, such as "rule" or "node".
    name : what scenarios call it. Built-in names keep their meaning.
    extension : the function or class.
    """
    if kind not in _registered:
        raise ValueError(f"unknown kind of extension {kind!r}; expected one of {get_args(Kind)}")
    _registered[kind][name] = extension


def unregister(kind: Kind, name: str) -> None:
    """Forget what `register` was given."""
    del _registered[kind][name]


def shadowed() -> list[tuple[str, str]]:
    """The kinds and names that were registered but are not used, because they are built in."""
    return [
        (kind, name) for kind in BUILT_IN for name in _registered[kind] if name in BUILT_IN[kind]
    ]


def names(kind: Kind) -> list[str]:
    """The names of one kind, those built in first, without loading any."""
    added = {*_registered[kind], *_installed(kind, tuple(sys.path)).names}
    return list(dict.fromkeys([*BUILT_IN.get(kind, ()), *sorted(added)]))


def load(kind: Kind, name: str) -> Callable[..., Any]:
    """The part called `name`. A rule comes with the parameters that are written after its name."""
    if kind != "rule" or name in BUILT_IN["rule"]:
        return _find(kind, name)
    plain_name, parameters = split_rule(name)
    function = _find("rule", plain_name)
    # The wrapper keeps the name as written, under which a recogniser saves the rule.
    batched = resolve_name("fusion_sim.belief.batching:BatchedRule")
    rule: Callable[..., Any] = batched(name, partial(function, **parameters))
    return rule


def split_rule(written: str) -> tuple[str, dict[str, Any]]:
    """A rule's name and its parameters.

    >>> split_rule("evidential_reasoning(weights=[0.7, 0.3])")
    ('evidential_reasoning', {'weights': [0.7, 0.3]})
    """
    name, bracket, rest = written.partition("(")
    if not bracket or written in names("rule"):
        return written, {}
    try:
        return name.strip(), _keyword_arguments(bracket + rest)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise InputError(
            f"cannot read the rule {quoted(written)}; write NAME(KEY=VALUE, ...) with each key "
            "once, where a value is a number, a list, True, False or text in quotes"
        ) from None


def require_rule(written: str) -> None:
    """Refuse a rule that is unknown, lacks a parameter or has one that it does not take."""
    if written not in BUILT_IN["rule"]:
        name, parameters = split_rule(written)
        require_parameters(f"the rule {name!r}", _find("rule", name), 1, parameters)


def _keyword_arguments(brackets: str) -> dict[str, Any]:
    match ast.parse(f"rule{brackets}", mode="eval").body:
        case ast.Call(func=ast.Name(), args=[], keywords=keywords):
            arguments = {each.arg: ast.literal_eval(each.value) for each in keywords if each.arg}
            if len(arguments) == len(keywords):
                return arguments
    raise ValueError("not a call with distinct keywords alone")


def _find(kind: Kind, name: str) -> Callable[..., Any]:
    extension: Callable[..., Any]
    if name in BUILT_IN.get(kind, ()):
        extension = resolve_name(BUILT_IN[kind][name])
    elif name in _registered[kind]:
        extension = _registered[kind][name]
    elif name not in names(kind):
        raise InputError(f"unknown {kind} {name!r}; the {kind}s are {', '.join(names(kind))}")
    else:
        try:
            extension = _installed(kind, tuple(sys.path))[name].load()
        except (ImportError, AttributeError) as error:
            raise InputError(f"the installed {kind} {name!r} cannot be loaded: {error}") from error
    return extension


@cache
def _installed(kind: Kind, path: tuple[str, ...]) -> EntryPoints:
    """Reading every package's metadata is slow, so it is done once for each search `path`."""
    return entry_points(group=f"fusion_sim.{kind}")


def require_parameters(
    title: str, extension: Callable[..., Any], positional: int, parameters: dict[str, Any]
) -> None:
    """Refuse `parameters` that the extension would not take after its positional arguments."""
    try:
        signature(extension).bind(*[None] * positional, **parameters)
    except TypeError as error:
        raise InputError(f"{title}: wrong parameters: {error}") from None
