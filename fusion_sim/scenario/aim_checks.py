"""What must hold of requirements, priors and costs."""

from fusion_sim.core.problems import Findings, Key, listed
from fusion_sim.scenario.aims import Requirement
from fusion_sim.scenario.checking import among, check, distinct
from fusion_sim.scenario.schema import Scenario

_NAME = "class or category"


def check_aims(scenario: Scenario) -> Findings:
    """All that is wrong with them."""
    listing = list(enumerate(getattr(scenario, "requirements", [])))
    yield from distinct("requirement", ((("requirements", i, "name"), r) for i, r in listing))
    for index, requirement in listing:
        yield from _deadline(("requirements", index), requirement, scenario)
        yield from _declared(("requirements", index, "declare"), requirement, scenario)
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
