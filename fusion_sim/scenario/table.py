"""The real data behind a scenario's sensors with `columns`."""

from contextlib import suppress

from fusion_sim.problems import quoted, refuse
from fusion_sim.recordings import Feed, Layout, Table
from fusion_sim.scenario.fields import AlreadyReported
from fusion_sim.scenario.schema import Scenario

__all__ = ["Table", "load_table", "whole_table"]


def load_table(scenario: Scenario) -> Table:
    """The table of a loaded scenario. The file is parsed again only if its content changed."""
    if (table := whole_table(scenario)) is None:
        refuse(scenario.name, "this scenario has no table", key="data")
    for name in set(scenario.classes) - set(table.label_names):
        refuse(scenario.name, f"no row of the table has the class {quoted(name)}")
    return table.select([*scenario.classes, *scenario.unknown_classes])


def whole_table(scenario: Scenario) -> Table | None:
    """The rows of every label, if `data` is sound, for those sensors that are."""
    feeds = {}
    for sensor in getattr(scenario, "sensors", []):
        with suppress(AlreadyReported):
            if sensor.columns:
                feeds[sensor.name] = {key: getattr(sensor, key) for key in Feed.model_fields}
    with suppress(AlreadyReported):
        if (data := scenario.data) and (data.file is None) != (data.dataset is None):
            from fusion_sim.recordings.reading import read_table  # slow to import

            keys = {key: getattr(data, key) for key in Layout.model_fields if key != "sensors"}
            return read_table(Layout.model_validate({**keys, "sensors": [*feeds.values()]}))
    return None
