"""YAML as plain maps, lists and text, with the line of every key.

No scalar is interpreted here. Only the schema knows whether `010` is a count or a class's name.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import yaml
from pydantic import BaseModel

from fusion_sim.core import limits
from fusion_sim.core.problems import MOST_FOUND, Key, Problem, ScenarioError, quoted, refuse
from fusion_sim.scenario.fields import Unquoted
from fusion_sim.scenario.lookalikes import lookalike

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TAGS = {f"tag:yaml.org,2002:{tag}" for tag in ("map", "seq", "str", "int", "float", "bool")}
_TOO_DEEP = f"nested deeper than the limit of {limits.NESTING} levels"
_TOO_MANY = f"more than the limit of {limits.VALUES:,} values, with every alias written out"


@dataclass
class Document:
    """A scenario as it was written."""

    source: str
    path: Path | None = None
    origin: Path | None = None  # the file behind a scenario that was given already loaded
    data: Any = None
    lines: dict[Key, int | None] = field(default_factory=dict)
    text: list[str] = field(default_factory=list)  # by line
    problems: list[Problem] = field(default_factory=list)
    _values: int = 0

    def report(self, key: Key, message: str) -> None:
        """Note a problem, at the line of the key or of the nearest thing that holds it."""
        known = (key[:end] for end in range(len(key), -1, -1) if key[:end] in self.lines)
        line = self.lines.get(next(known, ()))
        if line and (advice := lookalike("".join(self.text[line - 1 : line]))):
            message += f"; {advice}"
        self.problems.append(Problem(self.source, line, self._spell(key), message))
        if len(self.problems) >= MOST_FOUND:
            stop = Problem(self.source, None, "", "the search for more problems stopped here")
            raise ScenarioError([*self.problems, stop])

    def _spell(self, key: Key) -> str:
        """A dotted key, in which list items go by their names where they have one."""
        parts, value = [], self.data
        for part in key:
            if isinstance(value, list) and isinstance(part, int) and part < len(value):
                value = value[part]
                name = value.get("name") if isinstance(value, dict) else None
                parts.append(name if name and isinstance(name, str) else str(part))
            else:
                value = value.get(part) if isinstance(value, dict) else None
                parts.append(str(part))
        return ".".join(part[: limits.NAME_LENGTH] for part in parts)

    def from_python(self, value: Any, key: Key = ()) -> Any:
        """A copy of Python data, made of the same maps and lists as a file's."""
        self._count(key, None)
        if isinstance(value, BaseModel):
            value = value.model_dump(by_alias=True, exclude_unset=True)
        elif hasattr(value, "to_parquet"):
            from fusion_sim.recordings.frames import as_file  # slow to import

            value = as_file(value)
        elif hasattr(value, "tolist"):  # NumPy's arrays and scalars
            value = value.tolist()
        if isinstance(value, Mapping):
            return {str(k): self.from_python(v, (*key, str(k))) for k, v in value.items()}
        if isinstance(value, list | tuple | range):
            return [self.from_python(item, (*key, i)) for i, item in enumerate(value)]
        return str(value) if isinstance(value, Path) else value

    def from_yaml(self, content: bytes) -> Any:
        """The data in YAML text. Lines and repeated keys are noted on the way."""
        if len(content) > limits.SCENARIO_BYTES:
            refuse(self.source, f"larger than the limit of {limits.SCENARIO_BYTES:,} bytes")
        self.text = [line.decode(errors="replace") for line in content.splitlines()]
        try:
            self._check_nesting(content)
            root = yaml.compose(content, _LOADER)
        except yaml.MarkedYAMLError as error:
            self._refuse_syntax(error)
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            refuse(self.source, f"not UTF-8 text ({error.reason}); save it as UTF-8", line)
        return None if root is None else self._convert(root, (), _line(root))

    def _check_nesting(self, content: bytes) -> None:
        """Composing recurses, so the depth is measured first, on the flat stream of events."""
        depth = 0
        for count, event in enumerate(yaml.parse(content, _LOADER)):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.NESTING:
                refuse(self.source, _TOO_DEEP, _line(event))
            if count > 3 * limits.VALUES:  # a value is at most a key, a start and an end
                refuse(self.source, _TOO_MANY, _line(event))

    def _refuse_syntax(self, error: yaml.MarkedYAMLError) -> NoReturn:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):  # the parser looks ahead, and has its own limit
            refuse(self.source, _TOO_DEEP, line)
        # The parser stumbles over such a character only at the next key.
        written = [n for n, text in enumerate(self.text[:line], 1) if text.strip()[:1] not in "#"]
        for number in written[-2:]:
            without_plain_value = re.sub(r": +[^\[{ ][^\[{}]*$", "", self.text[number - 1])
            if advice := lookalike(without_plain_value):
                refuse(self.source, f"not valid YAML: {advice}", number)
        text = "".join(self.text[line - 1 : line])
        if re.match(r"[ -]*\t", text):
            refuse(self.source, "indented with a tab; YAML takes spaces only, not tabs", line)
        message = f"not valid YAML: {error.problem}"
        if error.context and error.context_mark:
            message += f" ({error.context} from line {error.context_mark.line + 1})"
        if text.strip():
            message += f", in {quoted(text.strip())}"
        if "\t" in text:
            message += "; replace the tabs on this line with spaces"
        elif "*" in text and "alias" in message:
            message += '; a glob that starts with * needs quotes, as in "*_mean"'
        refuse(self.source, message, line)

    def _count(self, key: Key, line: int | None, merges: int = 0) -> None:
        self._values += 1
        if len(key) + merges > limits.NESTING:
            refuse(self.source, _TOO_DEEP, line)
        if self._values > limits.VALUES:
            refuse(self.source, _TOO_MANY, line)

    def _convert(self, node: yaml.Node, key: Key, line: int) -> Any:
        self._count(key, line)
        self.lines[key] = line
        if node.tag not in _TAGS:
            refuse(self.source, f"the tag {quoted(node.tag)} is not allowed in a scenario", line)
        if isinstance(node, yaml.MappingNode):
            entries = self._entries(node, key).items()
            return {name: self._convert(item, (*key, name), at) for name, (at, item) in entries}
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(v, (*key, i), _line(v)) for i, v in enumerate(node.value)]
        if getattr(node, "style", None):
            return node.value
        return Unquoted(node.value) if node.value else None

    def _entries(
        self, node: yaml.Node, key: Key, merges: int = 0
    ) -> dict[str, tuple[int, yaml.Node]]:
        """A map's keys with their lines and values, and those that `<<` merges into it."""
        if not isinstance(node, yaml.MappingNode):
            refuse(self.source, "'<<' takes a map or a list of maps", _line(node))
        entries: dict[str, tuple[int, yaml.Node]] = {}
        for name, value in node.value:
            line = _line(name)
            if not isinstance(name, yaml.ScalarNode):
                refuse(self.source, "a key must be a name, not a list or a map", line)
            if merges:
                self._count(key, line, merges)
            if name.value in entries:
                message = f"repeated key, on line {entries[name.value][0]} and on line {line}"
                spelt = self._spell((*key, name.value))
                self.problems.append(Problem(self.source, line, spelt, message))
            entries[name.value] = line, value
        if "<<" not in entries:
            return entries
        line, merged = entries.pop("<<")
        inherited: dict[str, tuple[int, yaml.Node]] = {}
        for parent in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
            self._count(key, line, merges)
            inherited = self._entries(parent, key, merges + 1) | inherited  # the first one wins
        return inherited | entries


def _line(item: Any) -> int:
    return int(item.start_mark.line) + 1
