"""The fusion centre's settings, and strategies as compositions of parts."""

from typing import Annotated, Any, Literal

from pydantic import Field

from fusion_sim import extensions
from fusion_sim.scenario.fields import (
    NUMBER,
    WHOLE,
    Many,
    Name,
    Parameters,
    Period,
    Probability,
    Seconds,
    Section,
    Span,
)

Risk = Annotated[float, Field(ge=0.001, le=0.5), NUMBER]
NODES = (*extensions.BUILT_IN["node"], "oracle")
ORDER_FREE_RULES = ("dempster", "cautious", "bayes", "vote")


def node_names() -> list[str]:
    """What `classifier` may be."""
    return [*extensions.names("node"), "oracle"]


def rule_names() -> list[str]:
    """What `over_sensors` and `over_time` may be."""
    # The conjunctive rule leaves mass on the empty set, so it makes no estimate.
    rules = [name for name in extensions.names("rule") if name != "conjunctive"]
    return [*rules, "bayes", "vote"]


class Node(Section):
    """The classifier that turns a sensor's looks into masses."""

    shorthand = "classifier"

    classifier: Name = "evidential_knn"
    """`evidential_knn`, `corrected_knn`, `pooled_knn`, `enn`, `textbook`, `gaussian_bayes`,
    `logistic`, `random_forest`, or an extension."""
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
    """The accepted chance that a run ever drops a true class from the hypothesis set."""
    false_alarm: Risk = 0.01
    """The accepted chance that a run ever takes a known class for "none of these classes"."""
    grace: Seconds = 0
    """Seconds after a change of class during which `risk` is not promised."""
    forgetting: Forgetting | None = None
    """For all strategies. If left out, it is chosen in calibration when classes change."""
    calibration_runs: Annotated[int, Field(ge=1, le=100_000), WHOLE] | None = None
    """Labelled runs that set the thresholds. If left out, they follow from `risk`."""


class Strategy(Section):
    """A way to fuse reports. Parts that are left out are those of `preset`."""

    name: Name
    """Its name in results and on the command line."""
    preset: Name = "dempster"
    """The preset to start from."""
    node: Node | None = None
    """One classifier for every sensor, in place of the sensors' own."""
    correction: Literal["log", "linear", "none"] | None = None
    """The matrix fitted on field data: on log-evidence, on masses as in the paper, or none."""
    reliability: Literal["learned", "conflict", "none"] | dict[Name, Probability] | None = None
    """Learned in calibration, also estimated from conflict during the run, none, or fixed by
    sensor (1 trusts a sensor fully, as for those not listed; 0 ignores it)."""
    sensors: Literal["all", "best"] | Many[Name] | None = None
    """Which sensors count: all, the one that did best in calibration, or those listed."""
    over_sensors: Name | None = None
    """The rule that combines sensors."""
    over_time: Name | None = None
    """The rule that combines looks."""
    order: Literal["time_first", "sensors_first"] | None = None
    """Accumulate each sensor over time, discount it and then combine the sensors; or discount and
    combine the sensors in each fusion period and then fold the periods."""
    forgetting: Forgetting | None = None
    """In place of `fusion.forgetting`."""
    set_rule: Literal["calibrated", "leave_one_out", "fixed"] | None = None
    """A threshold calibrated to `risk`; the union of such sets with each sensor left out in turn;
    or the uncalibrated cut at `risk` times the leader's plausibility."""

    @classmethod
    def written_out(cls, given: dict[str, Any]) -> dict[str, Any]:
        """`{name: pcr6}` starts from that preset, and `{preset: pcr6}` has that name."""
        if isinstance(name := given.get("name"), str) and name in PRESETS:
            return {"preset": name, **given}
        return {"name": given["preset"], **given} if "preset" in given else given


_DEFAULT: Parameters = {
    "correction": "log",
    "reliability": "learned",
    "sensors": "all",
    "over_sensors": "dempster",
    "over_time": "dempster",
    "order": "time_first",
    "set_rule": "calibrated",
}
_AS_GIVEN: Parameters = {"correction": "none", "reliability": "none"}
_BAYES: Parameters = {"over_sensors": "bayes", "over_time": "bayes"}

PRESETS: dict[str, Parameters] = {
    "dempster": {},
    "uncorrected": {"correction": "none"},
    "textbook": {**_AS_GIVEN, "node": Node(classifier="textbook"), "set_rule": "fixed"},
    "yager": {"over_sensors": "yager"},
    "pcr6": {"over_sensors": "pcr6"},
    "murphy": {"over_sensors": "murphy"},
    "cautious": {"over_sensors": "cautious", "over_time": "cautious", "reliability": "none"},
    "bayes": {**_BAYES, "reliability": "none"},
    "vote": {"over_sensors": "vote", "over_time": "vote", "reliability": "none"},
    "best_sensor": {"sensors": "best"},
    "resilient": {"reliability": "conflict", "set_rule": "leave_one_out"},
    "oracle": {**_AS_GIVEN, **_BAYES, "node": Node(classifier="oracle")},
}


def filled_in(strategy: str | Strategy) -> Strategy:
    """A preset's name or a partial composition, with every part that it leaves out."""
    if isinstance(strategy, str):
        strategy = Strategy(name=strategy, preset=strategy)
    parts = _DEFAULT | PRESETS[strategy.preset]
    left_out = {key: part for key, part in parts.items() if getattr(strategy, key) is None}
    return strategy.model_copy(update=left_out)
