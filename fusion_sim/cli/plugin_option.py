"""`--plugin`, which every command takes without declaring it."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option, Typer
from typer.core import TyperGroup
from typer.main import get_command

_HELP = "A Python file to run first, which registers your extensions. May be repeated."


class WithPlugins(TyperGroup):
    """The program's group of commands, with the option added to it and to each of them."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        template = Typer(add_completion=False)
        template.command()(_signature)
        (option,) = get_command(template).params
        option.expose_value = False
        for command in (self, *self.commands.values()):
            command.params.append(option)


def _load(context: Context, files: list[Path] | None) -> None:
    for file in files or ():
        from fusion_sim.core import plugins

        plugins.load_plugin(file)
        plugins.in_use.append(file.expanduser().absolute())
        context.find_root().call_on_close(plugins.in_use.clear)


def _signature(
    plugin: Annotated[
        list[Path] | None, Option(metavar="FILE.py", callback=_load, help=_HELP)
    ] = None,
) -> None:
    """Typer makes options only from a function's signature."""
