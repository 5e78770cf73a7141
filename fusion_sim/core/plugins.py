"""A user's Python file that registers extensions. Only the user names one, never a scenario."""

import sys
import traceback
from pathlib import Path
from types import ModuleType

from fusion_sim.core import extensions
from fusion_sim.core.errors import InputError

in_use: list[Path] = []  # by the command that is running


def as_options() -> list[str]:
    """What another command needs to load the same plugins, from whichever folder."""
    return [word for path in in_use for word in ("--plugin", str(path))]


def load_plugin(path: Path) -> None:
    """Run the file as a module that cannot be imported afterwards.

    cloudpickle sends the functions and classes of such a module by value, so workers on other
    machines need no copy of the file.
    """
    try:
        source = path.expanduser().read_bytes()
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"the plugin {path} cannot be read: {reason}") from None
    module = ModuleType("fusion_sim_plugin")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up while they are made
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f" on line {lines[-1]}" if lines else ""  # a SyntaxError names its own
        raise InputError(
            f"the plugin {path} failed{where}: {type(error).__name__}: {error}"
        ) from error
    finally:
        del sys.modules[module.__name__]
    if shadowed := extensions.shadowed():
        kind, name = shadowed[0]
        raise InputError(f"the plugin {path}: {name!r} is a built-in {kind}; choose another name")
