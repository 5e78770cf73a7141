"""The one registry: every part that a scenario names, whether built in or the user's own.

A scenario file never imports code: it can only name what is listed here, what a program has
registered, or what an installed package offers in the entry point group ``fusion_sim.<kind>``.
"""

import sys
from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from inspect import signature
from pkgutil import resolve_name
from typing import Any, Literal, get_args

from fusion_sim.core.errors import InputError

Kind = Literal[
    "feature_model", "fault", "node", "rule", "combiner", "set_rule", "tasking", "window_features"
]

# Addresses, so that checking a name imports nothing.
BUILT_IN: dict[Kind, dict[str, str]] = {
    "node": {
        "evidential_knn": "fusion_sim.classify:EvidentialKNN",
        "corrected_knn": "fusion_sim.classify:CorrectedEvidentialKNN",
        "pooled_knn": "fusion_sim.classify:PooledEvidentialKNN",
        "enn": "fusion_sim.classify:EvidentialNeuralNetwork",
        "textbook": "fusion_sim.classify.stock:textbook",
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
        "evidential_reasoning": "fusion_sim.belief.reasoning:evidential_reasoning",
    },
    "combiner": {  # in place of a rule over sensors, where that is not all there is to it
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
}

# What a user's part is wrapped in, called with its name and the part.
_ADAPTERS: dict[Kind, str] = {"rule": "fusion_sim.belief.batching:BatchedRule"}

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
    """The kinds and names that were registered in vain, because they are built in."""
    return [
        (kind, name) for kind in BUILT_IN for name in _registered[kind] if name in BUILT_IN[kind]
    ]


def names(kind: Kind) -> list[str]:
    """The names of one kind, those built in first, without loading any."""
    added = {*_registered[kind], *_installed(kind, tuple(sys.path)).names}
    return list(dict.fromkeys([*BUILT_IN.get(kind, ()), *sorted(added)]))


def load(kind: Kind, name: str) -> Callable[..., Any]:
    """The part called `name`."""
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
    if kind in _ADAPTERS and name not in BUILT_IN.get(kind, ()):
        extension = resolve_name(_ADAPTERS[kind])(name, extension)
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
