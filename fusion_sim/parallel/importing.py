"""Importing large libraries without the garbage collector, which would add a fifth to the time."""

import gc
from importlib import import_module


def import_for_good(*modules: str) -> None:
    """Modules are never garbage, so the collector is spared them, now and when the process ends."""
    gc.disable()
    try:
        for module in modules:
            import_module(module)
    finally:
        gc.freeze()
        gc.enable()
