"""Teaches mkdocstrings, which fills docs/api.md, how this project writes its docstrings."""

import re

import griffe

ENTRY = re.compile(r"^(\S.*?) : (.+(?:\n +.+)*)", re.MULTILINE)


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
