"""The fusion centre's settings, and strategies as compositions of parts."""

from typing import Annotated, Any, Literal

from pydantic import Field

from fusion_sim.core import extensions
from fusion_sim.scenario.fields import (
    NUMBER,
    WHOLE,
    Many,
    Name,
    NotNegative,
    Parameters,
    Period,
    Probability,
    Seconds,
    Section,
    Span,
)
from fusion_sim.scenario.tuning import Tuning

Risk = Annotated[float, Field(ge=0.001, le=0.5), NUMBER]
ORACLE = "oracle"  # no classifier: the world itself gives its likelihoods
KNOWN = "known"  # no association: the world itself says which target a report is of
NODES = (*extensions.BUILT_IN["node"], "oracle")
ORDER_FREE_RULES = ("dempster", "cautious", "bayes", "vote")


def node_names() -> list[str]:
    """What `classifier` may be."""
    return [*extensions.names("node"), "oracle"]


def rule_names() -> list[str]:
    """What `over_sensors` and `over_time` may be."""
    # The conjunctive rule leaves mass on the empty set, so it makes no estimate.
    rules = [name for name in extensions.names("rule") if name != "conjunctive"]
    return list(dict.fromkeys([*rules, *extensions.names("combiner")]))


class Node(Section):
    """The classifier that turns a sensor's looks into masses."""

    shorthand = "classifier"

    classifier: Name = "evidential_knn"
    """`evidential_knn`, `corrected_knn`, `pooled_knn`, `ensemble`, `enn`, `textbook`, `denoeux`,
    `gaussian_bayes`, `logistic`, `random_forest`, or an extension."""
    parameters: Parameters = Field(default_factory=dict)
    """Arguments of the classifier, such as `n_neighbors`. Those left out are learned."""


class Forgetting(Section):
    """How the centre lets go of old evidence. With neither key it forgets nothing."""

    half_life: Span | None = None
    """Seconds after which a report's weight of evidence has halved."""
    window: Span | None = None
    """Only reports measured less than this many seconds ago count."""


class Fusion(Section):
    """The fusion centre."""

    period: Period | None = None
    """Seconds between estimates: 1 if left out, or the recorded times in a replay."""
    risk: Risk = 0.05
    """The accepted chance that a target's true class is ever dropped, whichever class it is."""
    false_alarm: Risk = 0.01
    """The accepted chance that a target of a known class is ever "none of these classes"."""
    grace: Seconds = 0
    """Seconds after a change of class during which `risk` is not promised."""
    dwell: Span | None = None
    """Mean seconds that a target keeps its class. If left out, it is learned; and where training
    shows no change of class, changes are taken to be rare."""
    forgetting: Forgetting | None = None
    """For all strategies, in place of the model of changes of class."""
    process_noise: NotNegative | None = None
    """For the tracker: the variance that a target's velocity gains in a second, on each axis. If
    left out, it is learned from how the scenario's targets move."""
    calibration_runs: Annotated[int, Field(ge=1, le=100_000), WHOLE] | None = None
    """Labelled runs that set the thresholds. If left out, they follow from `risk`."""
    field_looks: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    """Labelled field looks per sensor that corrections may learn from; with 0 there is no
    correction. If left out: up to 20,000, and fewer beyond 50 classes."""


class Strategy(Section):
    """A way to fuse reports. Parts that are left out are those of `preset`."""

    name: Name
    """Its name in results and on the command line."""
    preset: Name = "dempster"
    """The preset to start from. Every rule's name is one, and `textbook_` before that name gives
    the rule in its plain form."""
    node: Node | None = None
    """One classifier for every sensor, in place of the sensors' own."""
    correction: Literal["log", "linear", "contextual", "none"] | None = None
    """What is fitted on field data: a matrix on log-evidence, one on masses as in the paper, a
    discount for each class, or nothing."""
    reliability: Literal["learned", "conflict", "none"] | dict[Name, Probability] | None = None
    """Learned in calibration, also estimated from conflict during the run, none, or fixed by
    sensor (1 trusts a sensor fully, as for those not listed; 0 ignores it)."""
    sensors: Literal["all", "best"] | Many[Name] | None = None
    """Which sensors count: all, the one that did best in calibration, or those listed."""
    fuses: Literal["both", "evidence", "features"] | None = None
    """`evidence`: each sensor has a node. `features`: one node reads the features of all the
    sensors that count. `both`: on recordings that node is heard beside the others, if it pays."""
    over_sensors: Name | None = None
    """The rule that combines sensors, with any parameters in brackets after its name."""
    over_time: Name | None = None
    """The rule that combines looks."""
    order: Literal["time_first", "sensors_first"] | None = None
    """Accumulate each sensor over time, discount it and then combine the sensors; or discount and
    combine the sensors in each fusion period and then fold the periods."""
    changes: Literal["possible", "expected", "none"] | None = None
    """When the class is allowed to change: always; only if `fusion.dwell` is stated or training
    shows changes; or never."""
    forgetting: Forgetting | None = None
    """In place of `fusion.forgetting`, and of `changes`."""
    set_rule: Name | None = None
    """`calibrated`: margins calibrated to `risk`. `leave_one_out`: the union of such sets with each
    sensor left out in turn. `fixed`: the cut at `risk` times the leader's plausibility. Or an
    extension."""
    health: Literal["watched", "ignored"] | None = None
    """Whether a sensor that is stuck, erratic or in conflict with the rest is set aside."""
    tasking: Name | None = None
    """Who chooses the targets of a sensor with a `capacity`: `informed`, `round_robin`, `random`,
    or an extension."""
    association: Name | None = None
    """How reports of sensors with `measures` are given to tracks: `aided` by position and class,
    allowing for swaps; by `position` alone; `known` from the truth, as a limit; or an extension."""
    tuning: Tuning = Field(default_factory=Tuning)
    """The tuned numbers of its stages."""

    @classmethod
    def written_out(cls, given: dict[str, Any]) -> dict[str, Any]:
        """`{name: pcr6}` starts from that preset, and `{preset: pcr6}` has that name."""
        if "preset" in given:
            return {"name": given["preset"], **given}
        name = given.get("name")
        # One that is named after its own rule over time says nothing of its rule over sensors.
        if name in [*PRESETS] or (name != given.get("over_time") and name in preset_names()):
            return {"preset": name, **given}
        return given


_DEFAULT: Parameters = {
    "correction": "log",
    "reliability": "learned",
    "sensors": "all",
    "fuses": "both",
    "changes": "possible",
    "over_sensors": "dempster",
    "over_time": "dempster",
    "order": "time_first",
    "set_rule": "calibrated",
    "health": "watched",
    "tasking": "informed",
    "association": "aided",
}
_FACE_VALUE: Parameters = {"reliability": "none", "health": "ignored"}
_AS_GIVEN: Parameters = {**_FACE_VALUE, "correction": "none", "changes": "expected"}
_BAYES: Parameters = {"over_sensors": "bayes", "over_time": "bayes"}

PRESETS: dict[str, Parameters] = {
    "dempster": {},
    "uncorrected": {"correction": "none"},
    "textbook": {**_AS_GIVEN, "node": Node(classifier="textbook"), "set_rule": "fixed"},
    "yager": {"over_sensors": "yager"},
    "pcr6": {"over_sensors": "pcr6"},
    "murphy": {"over_sensors": "murphy"},
    "cautious": {"over_sensors": "cautious", "over_time": "cautious", **_FACE_VALUE},
    "bayes": {**_BAYES, **_FACE_VALUE},
    "vote": {"over_sensors": "vote", "over_time": "vote", **_FACE_VALUE},
    "best_sensor": {"sensors": "best"},
    "joint": {"fuses": "features"},
    "resilient": {"reliability": "conflict", "set_rule": "leave_one_out"},
    "oracle": {**_AS_GIVEN, **_BAYES, "node": Node(classifier="oracle")},
}
PLAIN = "textbook_"


def preset_names() -> list[str]:
    """What `preset` may be."""
    rules = rule_names()
    return list(dict.fromkeys([*PRESETS, *rules, *(PLAIN + rule for rule in rules)]))


def _preset(name: str) -> Parameters:
    if name in PRESETS:
        return PRESETS[name]
    if not name.startswith(PLAIN) or name in rule_names():
        return {"over_sensors": name}
    rule = name.removeprefix(PLAIN)
    order = "time_first" if rule in ORDER_FREE_RULES else "sensors_first"
    plain = {"over_sensors": rule, "over_time": rule, "order": order, "forgetting": Forgetting()}
    return PRESETS["textbook"] | plain | {"node": Node(classifier="denoeux")}


def filled_in(strategy: str | Strategy) -> Strategy:
    """A preset's name or a partial composition, with every part that it leaves out."""
    if isinstance(strategy, str):
        strategy = Strategy(name=strategy, preset=strategy)
    parts = _DEFAULT | _preset(strategy.preset)
    left_out = {key: part for key, part in parts.items() if getattr(strategy, key) is None}
    filled = strategy.model_copy(update=left_out)
    if strategy.health is None and not can_take_back(filled):
        filled = filled.model_copy(update={"health": "ignored"})
    if filled.fuses == "both" and not can_weigh_joint_node(filled):
        filled = filled.model_copy(update={"fuses": "evidence"})
    return filled


def can_weigh_joint_node(strategy: Strategy) -> bool:
    """Whether a filled-in strategy learns how far a joint node repeats its sensors."""
    adds = strategy.order == "time_first" and strategy.over_time == "dempster"
    return adds and strategy.reliability == "learned" and strategy.sensors != "best"


def can_take_back(strategy: Strategy) -> bool:
    """Whether a filled-in strategy can withdraw a report, as setting a sensor aside does."""
    return strategy.order == "time_first" and strategy.over_time != "cautious"
