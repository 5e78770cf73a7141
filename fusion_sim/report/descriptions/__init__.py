"""What is reported of each kind of result. A module here that sets `DESCRIPTION` adds a kind."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from fusion_sim.report.parts import Description

_MODULES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
DESCRIPTIONS: list[Description[Any]] = [
    module.DESCRIPTION for module in _MODULES if hasattr(module, "DESCRIPTION")
]


def description_of(result: object) -> Description[Any]:
    """The one place that asks what kind a result is."""
    by_kind = {description.kind: description for description in DESCRIPTIONS}
    for kind in type(result).__mro__:  # the narrowest first
        if kind in by_kind:
            return by_kind[kind]
    kinds = ", ".join(description.kind.__name__ for description in DESCRIPTIONS)
    raise TypeError(f"a report is made of a result ({kinds}), not of a {type(result).__name__}")
