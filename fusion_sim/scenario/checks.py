"""What must hold across the keys of a scenario: its classes, its categories and its size."""

from fusion_sim.core import limits
from fusion_sim.core.clock import to_ticks
from fusion_sim.core.problems import Findings, Key, listed
from fusion_sim.recordings import Table
from fusion_sim.scenario.aim_checks import check_aims
from fusion_sim.scenario.categories import ANY, reached
from fusion_sim.scenario.checking import among, check, distinct
from fusion_sim.scenario.one_look_checks import check_one_look
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor import Sensor
from fusion_sim.scenario.sensor_checks import check_sensors
from fusion_sim.scenario.strategy_checks import check_strategies
from fusion_sim.scenario.table_checks import check_data, extent, without_pauses
from fusion_sim.scenario.target import RANDOM
from fusion_sim.scenario.target_checks import check_targets, is_estimated
from fusion_sim.scenario.tracking_checks import check_tracking


def check_scenario(scenario: Scenario, table: Table | None) -> Findings:
    """Everything that would fail, or be ignored, once the scenario runs."""
    yield from _classes(scenario)
    yield from _categories(scenario)
    yield from check_targets(scenario)
    yield from check_aims(scenario)
    yield from check_sensors(scenario, table)
    yield from check_tracking(scenario)
    yield from check_strategies(scenario)
    yield from check_data(scenario, table)
    yield from check_one_look(scenario, table)
    yield from _timing(scenario, table)


@check
def _classes(scenario: Scenario) -> Findings:
    if len(scenario.classes) < 2:
        found = listed(scenario.classes) or "none"
        yield ("classes",), f"expected a list of at least two classes, as in [a, b]; found {found}"
    named: list[tuple[Key, str]] = [
        ((key, index), name)
        for key in ("classes", "unknown_classes")
        for index, name in enumerate(getattr(scenario, key))
    ]
    yield from distinct("class", named)
    for key, name in named:
        if name == RANDOM:
            yield key, f"no class may be called {RANDOM!r}, which stands for a drawn class"


@check
def _categories(scenario: Scenario) -> Findings:
    valid = [*scenario.classes, *scenario.categories]
    for name, members in scenario.categories.items():
        key = ("categories", name)
        if name in (*scenario.classes, *scenario.unknown_classes):
            yield key, f"{name!r} is a class already; a category needs a name of its own"
        elif name in (RANDOM, ANY):
            yield key, f"no category may be called {name!r}, which stands for all the classes"
        elif name in reached(scenario.categories, name):
            yield key, "this category contains itself, directly or through another"
        for index, member in enumerate(members if scenario.classes else ()):
            yield from among((*key, index), "class or category", member, valid)


@check
def _timing(scenario: Scenario, table: Table | None) -> Findings:
    if scenario.is_one_look:
        return
    if scenario.is_replay:
        seconds, rows = extent(scenario, table)
    elif scenario.duration is None:
        yield ("duration",), "missing; expected the seconds that a run lasts"
        return
    else:
        seconds, rows = scenario.duration, 0
    yield from _estimates(scenario, without_pauses(scenario, table, seconds), rows)
    yield from _reports(scenario, seconds, rows)
    for index, sensor in enumerate(scenario.sensors):
        yield from _looks(("sensors", index), sensor, seconds)
        yield from _bursts(("sensors", index, "link", "burst"), sensor, seconds)


def _count(period: float | None, seconds: float, rows: int) -> int:
    return rows if period is None else to_ticks(seconds) // to_ticks(period)


def _too_many(count: int, what: str, most: int) -> str:
    return (
        f"a run would have {count:,} {what}, more than the limit of {most:,}; "
        "shorten 'duration' or lengthen 'period'"
    )


@check
def _estimates(scenario: Scenario, seconds: float, rows: int) -> Findings:
    period = scenario.fusion.period
    steps = _count(period, seconds, rows)
    if (count := steps * scenario.target_count) > limits.ESTIMATES_PER_RUN:
        yield ("duration",), _too_many(count, "estimates", limits.ESTIMATES_PER_RUN)
    if period is None or scenario.duration is None:
        return
    if steps == 0:
        yield (
            ("duration",),
            f"a run ends before its first estimate, at fusion.period ({period:g} s)",
        )
        return
    for index, target in enumerate(scenario.targets):
        yield from is_estimated(("targets", index), target, period, seconds)


@check
def _reports(scenario: Scenario, seconds: float, rows: int) -> Findings:
    looks = sum(_count(sensor.period, seconds, rows) for sensor in scenario.sensors)
    if (count := looks * scenario.target_count) > limits.REPORTS_PER_RUN:
        yield ("duration",), _too_many(count, "reports", limits.REPORTS_PER_RUN)


@check
def _looks(key: Key, sensor: Sensor, seconds: float) -> Findings:
    first = (sensor.period or 0) + sensor.phase
    if to_ticks(first) > to_ticks(seconds):
        message = f"the first look, at {first:g} s, comes after a run has ended, at {seconds:g} s"
        yield (*key, "phase" if sensor.phase else "period"), message


@check
def _bursts(key: Key, sensor: Sensor, seconds: float) -> Findings:
    burst, most = sensor.link.burst, limits.REPORTS_PER_RUN
    if burst and seconds / (burst.every + burst.length) > most:
        yield key, f"a run would have more spells than the limit of {most:,}"
