"""`per_column`: a sensor that stands for one sensor on each of its columns."""

from contextlib import suppress

from fusion_sim.core import limits
from fusion_sim.core.problems import Key, refuse
from fusion_sim.recordings import Table
from fusion_sim.scenario.fields import AlreadyReported
from fusion_sim.scenario.schema import Scenario


def with_sensor_per_column(scenario: Scenario, table: Table) -> tuple[Scenario, list[int]]:
    """The scenario with such sensors written out, and each sensor's place in the list as typed."""
    assert table.layout is not None
    columns = {feed.name: feed.columns + feed.dropped for feed in table.layout.sensors}
    sensors, places = [], []
    for place, sensor in enumerate(scenario.sensors):
        own = [sensor]
        with suppress(AlreadyReported):
            if getattr(sensor, "per_column", False) and sensor.name in columns:
                own = [
                    sensor.model_copy(update={"name": name, "columns": [name], "per_column": False})
                    for name in columns[sensor.name]
                ]
        sensors += own
        places += [place] * len(own)
    if len(sensors) > limits.SENSORS:
        message = f"{len(sensors):,} of them are more than the limit of {limits.SENSORS:,}"
        refuse(scenario.name, message, key="sensors")
    return scenario.model_copy(update={"sensors": sensors}), places


def as_typed(key: Key, places: list[int]) -> Key:
    """The key in the file that a key of the written-out scenario came from."""
    if places and len(key) > 1 and key[0] == "sensors":
        return ("sensors", places[int(key[1])], *key[2:])
    return key
