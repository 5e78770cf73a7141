"""How numbers and users' names are written, alike in the terminal, figures and pages."""

import math
from collections.abc import Iterable, Sequence

from fusion_sim.experiment import METRICS
from fusion_sim.experiment.scoring.metrics import OF_REQUIREMENTS, headline, metric_of
from fusion_sim.scenario import Scenario

HEADLINE = ("accuracy", "step_accuracy", "true_class_lost", "time_to_single", "final_set_size")
_HEADLINE_OF_CHANGES = (
    *("step_accuracy", "change_delay", "false_switches"),
    *("true_class_lost", "accuracy"),
)
NOT_MEASURED = "n/a"
_SECONDS_IN = {"d": 86400, "h": 3600, "min": 60, "s": 1}


def seconds(time: float) -> str:
    """A time to the microsecond, without trailing zeros.

    >>> seconds(0.1 + 0.2), seconds(1234567.0)
    ('0.3 s', '1234567 s')
    """
    return f"{time:.6f}".rstrip("0").rstrip(".") + " s"


def duration(length: float) -> str:
    """A length of time, in the two largest units that it fills.

    >>> duration(2.5), duration(1000), duration(3 * 86400 + 7200)
    ('2.5 s', '16 min 40 s', '3 d 2 h')
    """
    if length < 120:
        return seconds(length)
    large, small = [unit for unit, size in _SECONDS_IN.items() if size <= length][:2]
    count = round(length / _SECONDS_IN[small])
    whole, rest = divmod(count, _SECONDS_IN[large] // _SECONDS_IN[small])
    return f"{whole} {large} {rest} {small}" if rest else f"{whole} {large}"


def a_day(count: float) -> str:
    """A mean number of events in a day, to two significant digits or as a whole number.

    >>> a_day(0.0), a_day(0.3456), a_day(1234.5)
    ('0', '0.35', '1,234')
    """
    count = round(count, 12)  # a bound of 0 may be off by a rounding
    return f"{count:,.0f}" if count >= 10 else f"{count:.2g}"


def first_few(items: Sequence[str], most: int = 3) -> str:
    """A list that stays short.

    >>> first_few("abcde")
    'a, b, c and 2 more'
    """
    named = ", ".join(items[:most])
    return named if len(items) <= most else f"{named} and {len(items) - most:,} more"


def stated_risk(scenario: Scenario) -> str:
    """Such as "5%"."""
    return f"{scenario.fusion.risk * 100:g}%"


def setting(value: object) -> str:
    """A swept value as text, which serves as its key: values may be lists, or of mixed types."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def in_order(metrics: Iterable[str]) -> list[str]:
    """The metrics among these names, the headline ones first."""
    present = dict.fromkeys(metrics)
    first = _HEADLINE_OF_CHANGES if changes_class(present) else HEADLINE
    first_names = [promised(present) if name == "true_class_lost" else name for name in first]
    requirements = [name for name in present if name.startswith(tuple(OF_REQUIREMENTS))]
    names = dict.fromkeys([*first_names, *METRICS, *requirements])
    return [name for name in names if name in present]


def main_metrics(metrics: Iterable[str]) -> list[str]:
    """The headline metrics with only one of the accuracies, for where only four have room."""
    names = in_order(metrics)
    lesser = "accuracy" if changes_class(names) else "step_accuracy"
    return [name for name in names[: len(HEADLINE)] if name != lesser]


def changes_class(metrics: Iterable[str]) -> bool:
    """Whether these are the metrics of targets that changed class."""
    return headline(set(metrics)) == "step_accuracy"


def promised(metrics: Iterable[str]) -> str:
    """The metric that `fusion.risk` bounds."""
    return "lost_after_grace" if "lost_after_grace" in set(metrics) else "true_class_lost"


def label(metric: str) -> str:
    """A metric's name as a heading."""
    text = metric_of(metric).label
    return text[:1].upper() + text[1:]


def label_with_unit(metric: str) -> str:
    """A metric's name on an axis."""
    unit = {"share": " (%)", "seconds": " (s)", "number": ""}[metric_of(metric).kind]
    return label(metric) + unit


def scale(metric: str) -> int:
    """The factor from a metric's stored value to the one that is shown."""
    return 100 if metric_of(metric).kind == "share" else 1


def digits(metric: str, value: float, sign: str = "") -> str:
    """A metric's value without its unit."""
    if not math.isfinite(value):
        return NOT_MEASURED
    small = abs(value) < 1
    places = {"share": 1, "seconds": 2 if small else 1, "number": 3 if small else 2}
    return f"{value * scale(metric):{sign}z.{places[metric_of(metric).kind]}f}"


def amount(metric: str, value: float) -> str:
    """A metric's value with its unit.

    >>> amount("accuracy", 0.9512), amount("time_to_single", 6.04)
    ('95.1%', '6.0 s')
    """
    unit = {"share": "%", "seconds": " s", "number": ""}[metric_of(metric).kind]
    return digits(metric, value) + (unit if math.isfinite(value) else "")


def difference(metric: str, mean: float, low: float, high: float) -> str:
    """A paired difference with its interval.

    >>> difference("accuracy", -0.031, -0.04, -0.022)
    '-3.1 points (-4.0 to -2.2)'

    A real difference is never rounded to nothing.

    >>> difference("accuracy", 0.00021, 0.00012, 0.0003)
    '+0.021 points (+0.012 to +0.03)'
    """
    unit = {"share": " points", "seconds": " s", "number": ""}[metric_of(metric).kind]
    middle, start, end = (digits(metric, value, "+") for value in (mean, low, high))
    if low * high > 0 and float(middle) == 0:
        middle, start, end = (f"{value * scale(metric):+.2g}" for value in (mean, low, high))
    return f"{middle}{unit} ({start} to {end})"
