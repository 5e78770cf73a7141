"""How a process imports its libraries: quickly, and never from the user's folder by accident."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

_SAFE_PATH = "PYTHONSAFEPATH"
_SELDOM_USED = "scipy.stats"  # scikit-learn imports it, and spends most of its import on that


def import_for_good(*modules: str) -> None:
    """Import modules as quickly as can be, in a process that is ours."""
    with kept_for_good(), postponed(_SELDOM_USED):
        for module in modules:
            import_module(module)


@contextmanager
def kept_for_good() -> Iterator[None]:
    """What is made meanwhile stays until the process ends, so the garbage collector skips it.

    Modules and figures have so many objects that it would add a tenth or a fifth to their time.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def postponed(module: str) -> Iterator[None]:
    """Meanwhile, `import module` does nothing until a name in that module is used.

    `importlib.util.LazyLoader` cannot do this, since the import statement itself sets it off.
    """
    placeholder = ModuleType(module)

    def withdraw() -> None:
        if sys.modules.get(module) is placeholder:
            del sys.modules[module]

    def look_up(name: str) -> Any:
        if name == "__file__":  # `inspect` asks this of every module
            raise AttributeError(name)
        withdraw()
        return getattr(import_module(module), name)

    vars(placeholder)["__getattr__"] = look_up
    sys.modules.setdefault(module, placeholder)
    try:
        yield
    finally:
        withdraw()


@contextmanager
def safe_path_for_new_processes() -> Iterator[None]:
    """Python processes that start meanwhile do not look for modules in the current folder.

    Workers start with `python -m` or `-c`, which would run a user's `platform.py` in place of the
    standard one. Once started they take over this process's search path, and so find what it finds.
    """
    if os.environ.get(_SAFE_PATH):
        yield
        return
    os.environ[_SAFE_PATH] = "1"
    try:
        yield
    finally:
        os.environ.pop(_SAFE_PATH, None)
