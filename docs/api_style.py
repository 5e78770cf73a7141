"""Fills docs/api.md from the docstrings when MkDocs builds the site.

`<!-- api: MODULE NAME... -->` stands for those names, or for all of the module's public functions
and classes. As a comment, it does not show where the page is read as plain Markdown.
"""

import inspect
import re
from importlib import import_module

import griffe

MARK = re.compile(r"<!-- api: (.+?) -->")
ENTRY = re.compile(r"^(\S.*?) : (.+(?:\n +.+)*)", re.MULTILINE)


def on_page_markdown(markdown, **_):
    """A name that several modules offer stands once, under the last of them."""
    marks = {mark: _named(*mark.split()) for mark in MARK.findall(markdown)}
    home = {thing: mark for mark, named in marks.items() for thing in named.values()}

    def entries(match):
        paths = [path for path, thing in marks[match[1]].items() if home[thing] == match[1]]
        return "\n\n".join(f"::: {path}" for path in paths)

    return MARK.sub(entries, markdown)


def _named(package, *names):
    module = import_module(package)
    things = {f"{package}.{name}": getattr(module, name) for name in names or module.__all__}
    return {
        path: thing
        for path, thing in sorted(things.items(), key=lambda item: inspect.isclass(item[1]))
        if inspect.isfunction(thing) or inspect.isclass(thing)
    }


def _one_by_one(entry):
    """Names that shared an entry would all be shown with the first one's type."""
    return "\n".join(f"{name}\n    {entry[2]}" for name in entry[1].split(", "))


class HouseStyle(griffe.Extension):
    """Reads `name : meaning` in a docstring's sections, and the comments on a result's fields."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            prose, rule, sections = obj.docstring.value.partition("\n---")
            obj.docstring.value = prose + rule + ENTRY.sub(_one_by_one, sections)

    def on_class_members(self, *, cls, **_):
        """A dataclass's fields become one list, in place of a heading each."""
        if not any("dataclass" in str(each.value) for each in cls.decorators):
            return
        lines, entries = cls.module.lines, []
        for field in cls.attributes.values():
            above = field.lineno - 1
            while lines[above - 1].lstrip().startswith("#"):
                above -= 1
            comments = [line.partition("# ")[2] for line in lines[above : field.endlineno]]
            entries.append(f"{field.name}\n    {' '.join(comments).strip()}")
        prose = cls.docstring.value if cls.docstring else ""
        text = "\n".join([prose, "", "Attributes", "----------", *entries])
        cls.docstring = griffe.Docstring(text, parent=cls, parser="numpy")
