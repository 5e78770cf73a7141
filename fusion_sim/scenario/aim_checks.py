"""What must hold of requirements, traffic, priors, costs and alternatives."""

from fusion_sim.core.problems import Findings, Key, listed
from fusion_sim.scenario.aims import Requirement
from fusion_sim.scenario.checking import among, check, distinct, left_out
from fusion_sim.scenario.schema import Scenario

_NAME = "class or category"


def check_aims(scenario: Scenario) -> Findings:
    """All that is wrong with them."""
    listing = list(enumerate(getattr(scenario, "requirements", [])))
    yield from distinct("requirement", ((("requirements", i, "name"), r) for i, r in listing))
    for index, requirement in listing:
        yield from _deadline(("requirements", index), requirement, scenario)
        yield from _declared(("requirements", index, "declare"), requirement, scenario)
        yield from _zone(("requirements", index, "before"), requirement)
        yield from _limit(("requirements", index, "false_per_day"), requirement, scenario)
    yield from _traffic(scenario)
    yield from _alternatives(scenario)
    yield from _priors(scenario)
    yield from _costs(scenario)


@check
def _deadline(key: Key, requirement: Requirement, scenario: Scenario) -> Findings:
    if (requirement.within is None) == (requirement.before is None):
        yield key, "expected one deadline, either 'within' or 'before'"
    elif requirement.before and not any(target.has_place for target in scenario.targets):
        yield (*key, "before"), "needs a target with a 'position', 'waypoints' or a 'route'"


@check
def _declared(key: Key, requirement: Requirement, scenario: Scenario) -> Findings:
    yield from among(key, _NAME, requirement.declare, [*scenario.classes, *scenario.categories])
    if len(scenario.classes_of(requirement.declare)) == len(scenario.classes) > 1:
        yield key, "this category holds every class, so there is nothing to declare"


@check
def _zone(key: Key, requirement: Requirement) -> Findings:
    if (zone := requirement.before) is None:
        return
    shapes = [name for name in ("range", "line", "polygon") if getattr(zone, name) is not None]
    if len(shapes) != 1:
        found = listed(shapes) or "none"
        yield key, f"expected one of 'range', 'line' and 'polygon'; found {found}"
    elif zone.range is None:
        yield from left_out(key, zone, ["position"], f"on a {shapes[0]}")
        fewest = 2 if zone.polygon is None else 3
        if len(set(zone.outline)) < fewest:
            yield (*key, shapes[0]), f"expected at least {fewest} different points"


@check
def _limit(key: Key, requirement: Requirement, scenario: Scenario) -> Findings:
    if requirement.false_per_day is not None and not scenario.traffic:
        yield key, "needs 'traffic', to say how many targets of each class come in a day"


@check
def _traffic(scenario: Scenario) -> Findings:
    names = [*scenario.classes, *scenario.unknown_classes]
    for name in scenario.traffic:
        yield from among(("traffic", name), "class", name, names)
    if scenario.traffic and (lacking := [name for name in names if name not in scenario.traffic]):
        yield ("traffic",), f"every class needs a number; missing for {listed(lacking)}"


@check
def _alternatives(scenario: Scenario) -> Findings:
    prices = {sensor.name: sensor.price for sensor in scenario.sensors}
    for index, names in enumerate(scenario.alternatives):
        key = ("alternatives", index)
        if len(set(names)) < 2:
            yield key, "expected two or more sensors in each list, as in [[east, west]]"
        for place, name in enumerate(names):
            yield from among((*key, place), "sensor", name, prices)
            if prices.get(name, 0) is None:
                yield (*key, place), f"{name!r} needs a 'price', or it is part of every suite"


@check
def _priors(scenario: Scenario) -> Findings:
    for name in scenario.priors:
        yield from among(("priors", name), "class", name, scenario.classes)
    if scenario.priors and (lacking := [c for c in scenario.classes if c not in scenario.priors]):
        yield ("priors",), f"every class needs one; missing for {listed(lacking)}"


@check
def _costs(scenario: Scenario) -> Findings:
    if (costs := scenario.costs) is None:
        return
    names = [*scenario.classes, *scenario.categories]
    decisions: list[tuple[Key, str]] = [
        (("costs", "decisions", i), name) for i, name in enumerate(costs.decisions or ())
    ]
    yield from distinct("decision", decisions)
    for key, name in decisions:
        yield from among(key, _NAME, name, names)
    for truth, row in costs.matrix.items():
        key = ("costs", "matrix", truth)
        yield from among(key, _NAME, truth, [*names, *scenario.unknown_classes])
        for name in row:
            if name in names and name not in (costs.decisions or scenario.classes):
                yield (*key, name), "this is not among the decisions; list it in 'costs.decisions'"
            else:
                yield from among((*key, name), "decision", name, names)
