"""How a process imports its libraries: quickly, and never from the user's folder by accident."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

_SAFE_PATH = "PYTHONSAFEPATH"


def import_for_good(*modules: str) -> None:
    """Import with the garbage collector off, since it would add a fifth to the time.

    Modules stay until the process ends, so later collections are told to skip them too.
    """
    gc.disable()
    try:
        for module in modules:
            import_module(module)
    finally:
        gc.freeze()
        gc.enable()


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
