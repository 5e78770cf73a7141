"""The kinds of sensor as a tagged union. The tag is whichever of their own keys is written."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Tag, TypeAdapter, ValidationError

from fusion_sim.core.problems import nearest
from fusion_sim.scenario.fields import is_null
from fusion_sim.scenario.recorded_sensors import ColumnsSensor, MassesSensor
from fusion_sim.scenario.sensor import Sensor
from fusion_sim.scenario.simulated_sensors import DeclaringSensor, SimulatedSensor

KINDS: dict[str, type[Sensor]] = {
    kind.kind_key: kind for kind in (SimulatedSensor, ColumnsSensor, DeclaringSensor, MassesSensor)
}
# For every key of any sensor, a kind that has it.
KIND_WITH = {key: kind for kind in reversed(KINDS.values()) for key in kind.model_fields}


def kind_keys(sensor: dict[str, Any]) -> list[str]:
    """Those of its keys that name a kind, or are misspellings of one. There should be one."""
    written = [key for key in sensor if not is_null(sensor[key])]
    misspelt = [nearest(key, KIND_WITH) for key in written if key not in KIND_WITH]
    return [key for key in KINDS if key in written] or [key for key in KINDS if key in misspelt]


def kind_of(sensor: Any) -> type[Sensor]:
    """A sensor's kind. One that names none is refused as a `SimulatedSensor` without features."""
    if isinstance(sensor, Sensor):
        return type(sensor)
    named = kind_keys(sensor) if isinstance(sensor, dict) else []
    return KINDS[named[0]] if named else SimulatedSensor


def _without_idle_keys(sensor: Any) -> Any:
    """Drop other kinds' keys that are at their defaults, as released versions wrote them all."""
    if not isinstance(sensor, dict):
        return sensor
    foreign = KIND_WITH.keys() - (kind_of(sensor).model_fields.keys() - KINDS.keys())
    return {
        key: value for key, value in sensor.items() if not (key in foreign and _is_idle(key, value))
    }


def _is_idle(key: str, value: Any) -> bool:
    if is_null(value) or key in KINDS:
        return is_null(value)
    field = KIND_WITH[key].model_fields[key]
    try:
        typed = TypeAdapter(field.rebuild_annotation()).validate_python(value)
    except ValidationError:
        return False
    return bool(typed == field.get_default(call_default_factory=True))


AnySensor = Annotated[
    Annotated[SimulatedSensor, Tag("SimulatedSensor")]
    | Annotated[DeclaringSensor, Tag("DeclaringSensor")]
    | Annotated[ColumnsSensor, Tag("ColumnsSensor")]
    | Annotated[MassesSensor, Tag("MassesSensor")],
    Discriminator(lambda sensor: kind_of(sensor).__name__),
    BeforeValidator(_without_idle_keys),
]
