"""The real data behind a scenario's sensors with `columns`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from fusion_sim.core.problems import quoted, refuse
from fusion_sim.recordings import Feed, Layout, Table
from fusion_sim.recordings.paths import expand, parts_of
from fusion_sim.scenario.fields import AlreadyReported, Section
from fusion_sim.scenario.recorded_sensors import ColumnsSensor, MassesSensor, RecordedSensor
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.table_checks import check_overlap, check_source

__all__ = ["Table", "load_table", "table_files", "whole_table"]


def load_table(scenario: Scenario) -> Table:
    """The table of a loaded scenario. The file is parsed again only if its content changed."""
    if (table := whole_table(scenario)) is None:
        refuse(scenario.name, "this scenario has no table", key="data")
    for name in set(scenario.classes) - set(table.label_names):
        refuse(scenario.name, f"no row of the table has the class {quoted(name)}")
    return table.select([*scenario.classes, *scenario.unknown_classes])


def whole_table(scenario: Scenario) -> Table | None:
    """The rows of every label, if `data` is sound, for those sensors that are."""
    if (layout := _layout(scenario)) is None:
        return None
    from fusion_sim.recordings.reading import read_table  # slow to import

    return read_table(layout)


def table_files(scenario: Scenario) -> list[Path]:
    """Every file that the table is read from."""
    layout = _layout(scenario)
    patterns = [*layout.files, layout.labels] if layout else []
    return [
        file
        for pattern in patterns
        if pattern
        for path in expand(pattern)
        for file in parts_of(path)
    ]


def _layout(scenario: Scenario) -> Layout | None:
    feeds = {}
    for sensor in getattr(scenario, "sensors", []):
        with suppress(AlreadyReported):
            if isinstance(sensor, RecordedSensor) and not any(check_overlap((), sensor)):
                own: dict[str, Any] = {
                    "columns": sensor.reads,
                    "holds_masses": isinstance(sensor, MassesSensor),
                    # Over many looks a median's error would add up, and other looks will come.
                    "fills": isinstance(sensor, ColumnsSensor) and scenario.is_one_look,
                }
                feeds[sensor.name] = Feed(**_shared(sensor, Feed) | own, feature_set="full")
    with suppress(AlreadyReported):
        if scenario.data and not any(check_source(scenario)):
            layout = Layout(**_shared(scenario.data, Layout), sensors=tuple(feeds.values()))
            named = [*getattr(scenario, "classes", []), *getattr(scenario, "unknown_classes", [])]
            # Only these classes bear on the reading, which so stays the same once all are known.
            classes = filter(layout.is_no_label, named)
            if (layout.files or layout.dataset) and _has_clocks(layout):
                follows_changes = getattr(getattr(scenario, "fusion", None), "grace", 0) > 0
                pieces = 2 * getattr(scenario.data, "folds", 1) if follows_changes else None
                return layout.model_copy(update={"classes": tuple(classes), "pieces": pieces})
    return None


def _has_clocks(layout: Layout) -> bool:
    """Whether all sensors have times, or none needs them. If not, a check says so."""
    if layout.is_timed:
        return bool(layout.time or layout.rate) or all(feed.rate for feed in layout.sensors)
    return not layout.labels and not any(f.file or f.window or f.where for f in layout.sensors)


def _shared(section: Section, model: type[Feed | Layout]) -> dict[str, Any]:
    return {
        key: getattr(section, key) for key in type(section).model_fields.keys() & model.model_fields
    }
