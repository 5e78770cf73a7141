"""The API reference lists every public name, and each one's docstring has every parameter."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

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


def test_the_reference_lists_every_public_function_and_class_once():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
    listed = [resolve_name(path) for path in re.findall(r"^::: (\S+)$", page, re.MULTILINE)]
    assert len(set(listed)) == len(listed)
    missing = []
    for package in PACKAGES:
        module = import_module(package)
        for name in module.__all__:
            thing = getattr(module, name)
            if (inspect.isfunction(thing) or inspect.isclass(thing)) and thing not in listed:
                missing.append(f"::: {package}.{name}")
    assert not missing, "add these lines to docs/api.md"
