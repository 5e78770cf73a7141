"""Every parameter of every public name is documented, for `help` and the API reference."""

import inspect
import re
from importlib import import_module

import pytest
from pydantic import BaseModel

PACKAGES = ["fusion_sim", "fusion_sim.belief", "fusion_sim.classify", "fusion_sim.report"]
PARAMETERS = re.compile(r"^Parameters\n-+\n(.*?)(?:\n\n|\Z)", re.DOTALL | re.MULTILINE)


def public(package):
    """Its functions, classes and their methods. A scenario's keys have a test of their own."""
    module = import_module(package)
    for name in module.__all__:
        thing = getattr(module, name)
        if inspect.isfunction(thing):
            yield thing
        elif inspect.isclass(thing) and not issubclass(thing, BaseModel):
            if inspect.isfunction(thing.__init__):
                yield thing
            for member in vars(thing):
                method = getattr(thing, member)
                ours = inspect.isroutine(method) and "fusion_sim" in str(method.__module__)
                if ours and not member.startswith("_"):
                    yield method


def documented(thing):
    section = "".join(PARAMETERS.findall(inspect.getdoc(thing)))
    heads = re.findall(r"^(\S.*?) : \S", section, re.MULTILINE)
    return {name.lstrip("*") for head in heads for name in head.split(", ")}


@pytest.mark.parametrize("package", PACKAGES)
def test_docstrings_name_exactly_the_parameters(package):
    wrong = {
        thing.__qualname__: names
        for thing in public(package)
        if (names := documented(thing) ^ (set(inspect.signature(thing).parameters) - {"self"}))
    }
    assert not wrong
