"""From a file, a bundled name or a dict to a checked scenario, and back to YAML."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from fusion_sim.core import limits
from fusion_sim.core.problems import ScenarioError, listed, refuse, suggestion
from fusion_sim.recordings import Table
from fusion_sim.scenario.checks import check_scenario
from fusion_sim.scenario.document import Document
from fusion_sim.scenario.fields import AlreadyReported, Section, Unquoted
from fusion_sim.scenario.per_column import as_typed, with_sensor_per_column
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.table import whole_table
from fusion_sim.scenario.validation import validate

Source = str | os.PathLike[str] | Mapping[str, Any] | Scenario


def bundled_scenarios() -> dict[str, Path]:
    """The scenarios that come with the package, by name."""
    here = Path(__file__).parent
    folder = here / "bundled" if (here / "bundled").is_dir() else here.parents[1] / "scenarios"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_scenario(source: Source) -> Scenario:
    """A checked and filled-in scenario.

    Raises `ScenarioError`, which lists every problem that was found.

    Parameters
    ----------
    source : a path, a bundled name, a dict with the keys of a file, or a loaded `Scenario`.

    Examples
    --------
    >>> radar = {"name": "radar", "features": {"mean": {"jet": 300, "drone": 20}, "std": 50}}
    >>> scenario = load_scenario({"duration": 10, "classes": ["jet", "drone"], "sensors": [radar]})
    >>> scenario.sensors[0].period
    1.0
    """
    return build(open_document(source))


def open_document(source: Source) -> Document:
    """A scenario as it was written, not yet checked."""
    if isinstance(source, Mapping | Scenario):
        document = Document(source.name if isinstance(source, Scenario) else "scenario")
        document.origin = source.origin if isinstance(source, Scenario) else None
        document.data = document.from_python(source)
        return document
    name, bundled = os.fspath(source), bundled_scenarios()
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for an unknown user)
    try:
        if name in bundled and not path.is_file():
            path = bundled[name]
        with path.open("rb") as file:
            content = file.read(limits.SCENARIO_BYTES + 1)
    except FileNotFoundError:
        nearby = [str(file) for file in path.parent.glob("*.y*ml")]
        hint = suggestion(name, [*bundled, *nearby])
        hint = hint if hint.endswith("?") else f"the bundled ones are {listed(list(bundled))}"
        refuse(name, f"no such file or bundled scenario; {hint}")
    except (OSError, ValueError) as error:
        refuse(name, f"cannot be read: {getattr(error, 'strerror', error)}")
    document = Document(str(path), path)
    document.data = document.from_yaml(content)
    if not isinstance(document.data, dict):
        document.lines.setdefault((), 1)
        document.report(
            (), "not a scenario; expected YAML with keys such as 'classes' and 'sensors'"
        )
        raise ScenarioError(document.problems)
    return document


def build(document: Document) -> Scenario:
    """The scenario that a document describes, if nothing is wrong with it."""
    scenario = _filled_in(validate(document), document.path)
    table = _table(scenario, document)
    places: list[int] = []
    if table and any(getattr(s, "per_column", False) for s in getattr(scenario, "sensors", ())):
        scenario, places = with_sensor_per_column(scenario, table)
        table = whole_table(scenario)
    scenario = _with_classes(scenario, table)
    findings = ((as_typed(key, places), text) for key, text in check_scenario(scenario, table))
    for key, message in dict.fromkeys(findings):
        document.report(key, message)
    if not document.problems and scenario.conditions:
        from fusion_sim.scenario.conditions import check_conditions  # it builds scenarios itself

        for key, message in check_conditions(scenario):
            document.report(key, message)
    if document.problems:
        own = document.source
        raise ScenarioError(sorted(document.problems, key=lambda p: (p.file != own, p.line or 0)))
    return _with_priors(scenario).with_origin(document.path or document.origin)


def _table(scenario: Scenario, document: Document) -> Table | None:
    """The table, or else its problems, at the scenario's own line where a key does not fit it."""
    try:
        return whole_table(scenario)
    except ScenarioError as error:
        for problem in error.problems:
            if not (key := problem.setting):
                document.problems.append(problem)
                continue
            if key[0] == "sensors":
                names = [getattr(sensor, "name", None) for sensor in scenario.sensors]
                key = ("sensors", names.index(key[1]), *key[2:])
            document.report(key, f"{problem.file}: {problem.message}")
        return None


def _filled_in(scenario: Scenario, path: Path | None) -> Scenario:
    update: dict[str, Any] = {}
    if path and "name" not in scenario.model_fields_set:
        update["name"] = path.stem[: limits.NAME_LENGTH]
    folder = path.parent if path else Path()
    if data := getattr(scenario, "data", None):
        update["data"] = _with_paths(data, folder)
    with suppress(AlreadyReported):
        update["sensors"] = [_with_paths(sensor, folder) for sensor in scenario.sensors]
        if not scenario.is_replay:
            update["sensors"] = [_with_period(sensor) for sensor in update["sensors"]]
            update["fusion"] = _with_period(scenario.fusion)
    return scenario.model_copy(update=update)


def _with_classes(scenario: Scenario, table: Table | None) -> Scenario:
    if getattr(scenario, "data", True) is None or getattr(scenario, "classes", True):
        return scenario
    if table is None or not hasattr(scenario, "unknown_classes"):
        del scenario.__dict__["classes"]  # as if faulty, so that no check misses them
        return scenario
    classes = [name for name in table.label_names if name not in scenario.unknown_classes]
    scenario = scenario.model_copy(update={"classes": classes})
    scenario.model_fields_set.discard("classes")  # they still follow the table
    return scenario


def _with_priors(scenario: Scenario) -> Scenario:
    if scenario.priors or not scenario.traffic:
        return scenario
    priors = {name: scenario.traffic[name] for name in scenario.classes}
    scenario = scenario.model_copy(update={"priors": priors})
    scenario.model_fields_set.discard("priors")  # they still follow the traffic
    return scenario


def _with_paths(section: Section, folder: Path) -> Section:
    paths = {key: _locate(value, folder) for key, value in section if isinstance(value, Path)}
    return section.model_copy(update=paths)


def _locate(file: Path, folder: Path) -> Path:
    with suppress(OSError, ValueError, RuntimeError):  # reading the table says what is wrong
        file = folder / file.expanduser()
        return file.parent.resolve() / file.name  # a link's own suffix tells the format
    return file


def _with_period(section: Any) -> Any:
    is_left_out = getattr(section, "period", 0) is None
    return section.model_copy(update={"period": 1.0}) if is_left_out else section


def dump_scenario(scenario: Scenario) -> str:
    """YAML with every default filled in, which loads to an equal scenario from any folder."""
    # Validating turns a default 0 into 0.0, so that equal scenarios give the same text.
    data = Scenario.model_validate(scenario.model_dump()).model_dump(by_alias=True)
    for sensor in data["sensors"]:
        if sensor.get("features", {}).get("covariance") is not None:
            del sensor["features"]["std"]
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


class _Dumper(yaml.SafeDumper):
    """Writes lists of plain values on one line, and quotes text that looks like anything else."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> yaml.Node:
        data = str(data) if isinstance(data, Path) else data
        if isinstance(data, str) and (Unquoted(data).guess() != data or not data.isprintable()):
            return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')
        if isinstance(data, list | tuple):
            flat = not any(isinstance(item, dict | list) for item in data)
            return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=flat)
        return super().represent_data(data)
