"""A scenario with some values replaced, addressed by dotted keys such as `sensors.*.link.loss`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fusion_sim.core.problems import Key, Problem, ScenarioError, quoted, unknown
from fusion_sim.scenario.document import Document
from fusion_sim.scenario.fields import is_null
from fusion_sim.scenario.forms import Form, keys, options, part_of, scenario_form
from fusion_sim.scenario.load import Source, build, open_document
from fusion_sim.scenario.schema import Scenario


class _NoSuchKey(Exception):
    """A dotted key leads nowhere."""


def with_values(source: Source, values: Mapping[str, Any]) -> Scenario:
    """The scenario with these values in place of its own, checked as a whole.

    Parameters
    ----------
    source : as for `load_scenario`.
    values : by dotted key. List items go by name, by index from 0, or all at once by `*`. Text is
        read as a YAML value.

    Examples
    --------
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
            document.data = edit.apply(document.data, scenario_form(), dotted.split("."), ())
        except _NoSuchKey as error:
            typed.problems.append(Problem(document.source, None, dotted, str(error)))
        except ScenarioError as error:
            typed.problems += error.problems
        document.problems += typed.problems
    return build(document)


@dataclass
class _Edit:
    """Puts one value wherever a key leads, making the sections on the way that were left out."""

    document: Document
    value: Any

    def apply(self, data: Any, form: Form, parts: list[str], key: Key) -> Any:
        if not parts:
            # The new value is on no line of the file.
            lines = self.document.lines.items()
            self.document.lines = {k: n for k, n in lines if k[: len(key)] != key} | {key: None}
            return self.value
        data = _opened(data, form, key)
        if data is None:
            raise _NoSuchKey(f"{quoted(key[-1])} has no part {quoted(parts[0])}; set it as a whole")
        chosen, rest = (_items if isinstance(data, list) else _entries)(data, form, parts)
        # Items in which the key leads nowhere stay as they are, unless that is all of them.
        failures = []
        for part in chosen:
            inner = data[part] if isinstance(data, list) else data.get(part)
            try:
                data[part] = self.apply(inner, part_of(form, data, part), rest, (*key, part))
            except _NoSuchKey as failure:
                failures.append(failure)
        if len(failures) == len(chosen):
            raise failures[0] if failures else _NoSuchKey(f"{quoted(key[-1])} lists nothing")
        return data


def _opened(data: Any, form: Form, key: Key) -> Any:
    """A new list or map for a value, with any shorthand written out. None if it has no parts."""
    first, last = options(form)[0], options(form)[-1]
    if is_null(data):
        if key[-1] == "features":
            raise _NoSuchKey("this sensor has no 'features'")
        if first.get("type") == "array":
            return list(form.get("default") or [])
        return (
            {} if first.get("type", "object") == "object" or last.get("type") == "object" else None
        )
    if isinstance(data, list | dict):
        return data.copy()
    if last.get("title") == "Strategy":
        return {"name": data, "preset": data}
    if first.get("shorthand"):
        return {first["shorthand"]: data}
    return [data] if "items" in first else None


def _entries(data: dict[str, Any], form: Form, parts: list[str]) -> tuple[list[Any], list[str]]:
    """The keys of a map that a dotted key starts with, and the rest of it."""
    if (valid := keys(form, data)) and parts[0] not in valid:
        raise _NoSuchKey(unknown("key", parts[0], valid))
    if parts[0] == "*":
        return list(data), parts[1:]
    name, rest = _split(parts, list(data)) or (parts[0], parts[1:])
    return [name], rest


def _items(data: list[Any], form: Form, parts: list[str]) -> tuple[list[Any], list[str]]:
    """The same for the items of a list."""
    valid, every = keys(part_of(form, data, 0)), list(range(len(data)))
    names = [str(i.get("name", i.get("preset", "")) if isinstance(i, dict) else i) for i in data]
    names = names if valid else []
    if found := _split(parts, names):
        return [names.index(found[0])], found[1]
    if parts[0] in map(str, every):
        return [int(parts[0])], parts[1:]
    if parts[0] == "*":
        return every, parts[1:]
    if parts[0] in valid or not data:
        return every, parts
    items = names if names and all(names) else map(str, every)
    raise _NoSuchKey(unknown("item", parts[0], [*items, "*", *valid]))


def _split(parts: list[str], names: list[str]) -> tuple[str, list[str]] | None:
    """The longest name that a key starts with, dots and all, and the rest of the key."""
    for end in range(len(parts), 0, -1):
        if (name := ".".join(parts[:end])) and name in names:
            return name, parts[end:]
    return None
