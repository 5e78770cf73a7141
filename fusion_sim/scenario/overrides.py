"""A scenario with some values replaced, addressed by dotted keys such as `sensors.*.link.loss`."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from fusion_sim.scenario.document import Document, Unquoted
from fusion_sim.scenario.forms import Form, choose, forms_of, keys_of
from fusion_sim.scenario.load import Source, build, open_document
from fusion_sim.scenario.problems import Key, Problem, ScenarioError, quoted, unknown
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.strategy import Strategy


class _NoSuchKey(Exception):
    """A dotted key leads nowhere."""


def with_values(source: Source, values: Mapping[str, Any]) -> Scenario:
    """The scenario with these values in place of its own, checked as a whole.

    List items go by name, by index from 0, or all at once by `*`. Text is read as a YAML value.

    >>> radar = {"name": "radar", "features": {"mean": {"jet": 300, "drone": 20}}}
    >>> scenario = {"duration": 10, "classes": ["jet", "drone"], "sensors": [radar]}
    >>> with_values(scenario, {"sensors.*.link.loss": "1e-2"}).sensors[0].link.loss
    0.01
    """
    document = open_document(source)
    # A model decides which keys its section has, so it is set first.
    for dotted, value in sorted(values.items(), key=lambda item: not item[0].endswith(".model")):
        typed = Document(f"the value of {dotted}")
        try:
            if isinstance(value, str):
                value = typed.from_yaml(value.encode(errors="replace"))
            else:
                value = typed.from_python(value)
            edit = _Edit(document, value)
            document.data = edit.apply(document.data, forms_of(Scenario), dotted.split("."), ())
        except _NoSuchKey as error:
            typed.problems.append(Problem(document.source, None, dotted, str(error)))
        except ScenarioError as error:
            typed.problems += error.problems
        document.problems += typed.problems
    return build(document)


class _Edit:
    """Puts one value wherever a key leads, making the sections on the way that were left out."""

    def __init__(self, document: Document, value: Any) -> None:
        self.document, self.value = document, value

    def apply(self, data: Any, forms: list[Form], parts: list[str], key: Key) -> Any:
        if not parts:
            # The new value is on no line of the file.
            lines = self.document.lines
            self.document.lines = {k: n for k, n in lines.items() if k[: len(key)] != key}
            self.document.lines[key] = None
            return deepcopy(self.value)
        if data is None or (isinstance(data, Unquoted) and data.guess() is None):
            if key[-1] == "features":
                raise _NoSuchKey("this sensor has no 'features'")
            data = [] if forms[0].kind in (list, tuple) else {}
        if isinstance(data, str) and any(form.kind is Strategy for form in forms):
            data = {"name": data, "preset": data}
        form, data = choose(forms, data)
        if form is not None and form.is_section:
            return self._in_section(data, form, parts, key)
        if form is not None and isinstance(data, dict):
            return self._in_map(data, forms if form.kind is Any else form.items, parts, key)
        if form is not None and isinstance(data, list):
            return self._in_list(data, forms if form.kind is Any else form.items, parts, key)
        raise _NoSuchKey(f"{quoted(key[-1])} has no part {quoted(parts[0])}; set it as a whole")

    def _in_section(self, data: dict[str, Any], form: Form, parts: list[str], key: Key) -> Any:
        name, keys = parts[0], keys_of(form.kind)
        if name not in keys:
            raise _NoSuchKey(unknown("key", name, keys))
        _, field, forms = keys[name]
        inner = data.get(name)
        if inner is None and not field.is_required():
            inner = self.document.from_python(field.get_default(call_default_factory=True))
        return {**data, name: self.apply(inner, forms, parts[1:], (*key, name))}

    def _in_map(self, data: dict[str, Any], forms: list[Form], parts: list[str], key: Key) -> Any:
        if parts[0] == "*":
            return self._in_all(dict(data), list(data), forms, parts[1:], key)
        name, rest = _split(parts, list(data)) or (parts[0], parts[1:])
        return {**data, name: self.apply(data.get(name), forms, rest, (*key, name))}

    def _in_list(self, data: list[Any], forms: list[Form], parts: list[str], key: Key) -> Any:
        sections = [form.kind for form in forms if form.is_section]
        names = [
            str(i.get("name", i.get("preset", ""))) if isinstance(i, dict) else str(i) for i in data
        ]
        names = names if sections else []
        every = list(range(len(data)))
        if found := _split(parts, names):
            chosen, rest = [names.index(found[0])], found[1]
        elif parts[0] in map(str, every):
            chosen, rest = [int(parts[0])], parts[1:]
        elif parts[0] == "*":
            chosen, rest = every, parts[1:]
        elif any(parts[0] in keys_of(section) for section in sections):
            chosen, rest = every, parts
        elif not data:
            chosen, rest = [], parts
        else:
            keys = [name for section in sections for name in keys_of(section)]
            valid = [*(names if all(names) and names else map(str, every)), "*", *keys]
            raise _NoSuchKey(unknown("item", parts[0], valid))
        return self._in_all(list(data), chosen, forms, rest, key)

    def _in_all(
        self, data: Any, chosen: list[Any], forms: list[Form], parts: list[str], key: Key
    ) -> Any:
        """Items in which the key leads nowhere stay as they are, unless that is all of them."""
        failures = []
        for item in chosen:
            try:
                data[item] = self.apply(data[item], forms, parts, (*key, item))
            except _NoSuchKey as failure:
                failures.append(failure)
        if len(failures) == len(chosen):
            raise failures[0] if failures else _NoSuchKey(f"{quoted(key[-1])} lists nothing")
        return data


def _split(parts: list[str], names: list[str]) -> tuple[str, list[str]] | None:
    """The longest name that a key starts with, dots and all, and the rest of the key."""
    for end in range(len(parts), 0, -1):
        if (name := ".".join(parts[:end])) and name in names:
            return name, parts[end:]
    return None
