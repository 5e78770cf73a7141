"""Objects as JSON. Lists and plain values are themselves, and anything else is {kind: content}."""

import io
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel
from sklearn.base import BaseEstimator

from fusion_sim.belief.batching import BatchedRule
from fusion_sim.core import extensions
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import quoted
from fusion_sim.fusion.accumulation import ACCUMULATIONS, Accumulation
from fusion_sim.fusion.combiners import Combination
from fusion_sim.recogniser.saving import estimators
from fusion_sim.recogniser.saving.conversion import converted, is_convertible
from fusion_sim.recogniser.saving.forms import FORMS
from fusion_sim.recogniser.saving.kinds import require_meaningful
from fusion_sim.recordings import Layout
from fusion_sim.scenario import Scenario

_MODELS: dict[str, type[BaseModel]] = {"layout": Layout, "scenario": Scenario}
_FUNCTIONS: tuple[extensions.Kind, ...] = ("combiner", "rule", "tasking", "association")
_KINDS = {form.cls: kind for kind, form in FORMS.items()}


class UnknownPartError(Exception):
    """The file holds something that this release has no name for."""


def encode(value: Any, attach: Callable[[str, bytes], str]) -> Any:
    """`attach` takes a suffix and the bytes of a file to go beside the JSON, and names it."""
    inner = partial(encode, attach=attach)
    match value:
        case np.generic():
            return inner(value.item())
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple() if not hasattr(value, "_fields"):  # which would lose its names
            return list(map(inner, value))
        case Mapping() if all(isinstance(key, str) for key in value):
            return {"map": {key: inner(item) for key, item in value.items()}}
        case np.ndarray() if value.dtype.kind in "biuf":
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            return {"array": attach("npy", buffer.getvalue())}
        case Layout() | Scenario():
            data = value.model_dump(mode="json", by_alias=True, exclude_defaults=True)
            return {type(value).__name__.lower(): inner(data)}
        case _ if kind := _KINDS.get(type(value)):
            return {kind: {name: inner(part) for name, part in FORMS[kind].parts(value).items()}}
        case BaseEstimator() if is_convertible(value):
            return inner(converted(value))
        case BaseEstimator():
            return {"scikit_learn": attach("skops", estimators.dumps(value))}
        case BatchedRule():
            return {"rule": value.name}
        case partial() if value.func is Combination:
            return {"combination": inner(value.keywords["rule"])}
    return _by_name(value)


def decode(
    value: Any, attached: Callable[[str], bytes], earlier: Mapping[str, Callable[..., Any]]
) -> Any:
    """The inverse of `encode`, but that lists come back as tuples.

    `earlier` has the readers of the kinds that the file's format stored in another way.
    """
    inner = partial(decode, attached=attached, earlier=earlier)
    if not isinstance(value, dict):
        return tuple(map(inner, value)) if isinstance(value, list) else value
    ((kind, content),) = value.items()
    match kind:
        case "float":
            return float(content)
        case "map":
            return {key: inner(item) for key, item in content.items()}
        case "array":
            return np.lib.format.read_array(io.BytesIO(attached(content)), allow_pickle=False)
        case "scikit_learn":
            return estimators.loads(attached(content))
        case "combination":
            return partial(Combination, rule=inner(content))
        case "accumulation":
            return ACCUMULATIONS[content]
        case "set_rule":
            return _registered(kind, content)()
        case _ if kind in _FUNCTIONS:
            return _registered(kind, content)
        case _ if kind in _MODELS:
            return _MODELS[kind].model_validate(inner(content))
        case _ if kind in earlier:
            make = earlier[kind]
        case _ if kind in FORMS:
            for name in content.keys() - set(FORMS[kind].names):
                raise UnknownPartError(quoted(f"{kind}.{name}"))
            make = FORMS[kind].whole
        case _:
            raise UnknownPartError(quoted(kind))
    parts = {name: inner(part) for name, part in content.items()}
    require_meaningful(parts)
    return make(parts)


def _by_name(value: object) -> dict[str, str]:
    """Code is never stored: only the name under which it is registered."""
    for name, accumulation in ACCUMULATIONS.items():
        if isinstance(value, Accumulation) and value == accumulation:
            return {"accumulation": name}
    for kind in (*_FUNCTIONS, "set_rule"):
        for name in extensions.names(kind):
            with suppress(InputError):  # some other extension is broken
                if extensions.load(kind, name) is (type(value) if kind == "set_rule" else value):
                    return {kind: name}
    what = getattr(value, "__name__", type(value).__name__)
    raise InputError(f"it holds {quoted(what)}, which is neither plain data nor a registered part")


def _registered(kind: extensions.Kind, name: str) -> Callable[..., Any]:
    plain_name = extensions.split_rule(name)[0] if kind == "rule" else name
    if plain_name not in extensions.names(kind):
        raise InputError(f"it needs the {kind} {quoted(name)}; register that, or give its --plugin")
    return extensions.load(kind, name)
