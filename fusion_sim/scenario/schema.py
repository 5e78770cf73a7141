"""A scenario: the classes, the targets, the sensors and the fusion centre."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from fusion_sim.core import limits
from fusion_sim.scenario.aims import Condition, Costs, Requirement
from fusion_sim.scenario.categories import reached
from fusion_sim.scenario.data import Data
from fusion_sim.scenario.fields import (
    ONE_OR_MORE,
    WHOLE,
    Many,
    Name,
    Positive,
    Section,
    Some,
    Span,
    Text,
)
from fusion_sim.scenario.sensor_kinds import AnySensor
from fusion_sim.scenario.strategy import Fusion, Strategy
from fusion_sim.scenario.target import Target

Classes = Annotated[list[Name], Field(max_length=limits.CLASSES), ONE_OR_MORE]


Targets = Annotated[list[Target], Field(min_length=1, max_length=limits.TARGETS), ONE_OR_MORE]


Curve = Literal[
    "accuracy", "set_size", "true_class_belief", "true_class_probability", "true_class_plausibility"
]


@dataclass
class _Origin:
    file: Path | None = field(default=None, compare=False)  # equal wherever they came from


class Scenario(Section):
    """Everything that a run needs."""

    format: Annotated[Literal[1], WHOLE] = 1
    """The version of the file format."""
    name: Name = "scenario"
    """Its name in results. The file's name, if left out."""
    description: Text = ""
    """One line on what it shows."""
    seed: Annotated[int, Field(ge=0), WHOLE] = 0
    """The same seed gives the same results."""
    run: Annotated[int, Field(ge=0, le=10**9), WHOLE] = 0
    """Which of the seed's runs `run` shows. In a replay, the episodes are numbered from 0."""
    runs: Annotated[int, Field(ge=1, le=10**7), WHOLE] | None = None
    """How many runs `compare` makes: 1,000 if left out, or every episode or row."""
    duration: Span | None = None
    """Seconds that a run lasts. A replay lasts as long as its episode, if left out; and on any
    other table each row is then tested once, as a run of one look."""
    distance_unit: Name | None = None
    """What positions and ranges are measured in, such as `m`. It only labels maps and axes."""
    classes: Classes = Field(default_factory=list)
    """The classes to tell apart. With `data` they are the table's labels, if left out."""
    unknown_classes: Classes = Field(default_factory=list)
    """Classes that sensors can see but that are in no library."""
    categories: dict[Name, Some[Name]] = Field(default_factory=dict, max_length=limits.CATEGORIES)
    """Named sets of `classes`, such as `hostile: [quad, fpv]`. They may overlap, and may name
    other categories."""
    priors: dict[Name, Positive] = Field(default_factory=dict)
    """How common each class is, in any unit: for drawn classes and for `costs`. All alike, if left
    out."""
    traffic: dict[Name, Positive] = Field(default_factory=dict)
    """Targets a day, by class. Classes are then drawn equally often, and results are weighted back
    to the traffic. It gives the `priors`, if those are left out."""
    targets: Targets = Field(default=[Target(name="target")])
    """What there is to recognise: one random target, if left out."""
    sensors: list[AnySensor] = Field(min_length=1, max_length=limits.SENSORS)
    """The sensors."""
    data: Data | None = None
    """Real data, for sensors with `columns`."""
    fusion: Fusion = Fusion()
    """When it estimates, and at what risk."""
    strategies: Many[Name | Strategy] = Field(default_factory=list)
    """Presets or compositions. `run` takes the first, and `compare` all of them."""
    requirements: list[Requirement] = Field(default_factory=list, max_length=limits.REQUIREMENTS)
    """What must be declared in time, and how surely."""
    conditions: Many[Condition | Literal["any_one_down"]] = Field(default_factory=list)
    """Where the risk and the requirements must hold, beside the scenario as written.
    `any_one_down` stands for each sensor's outage in turn."""
    budget: Positive | None = None
    """For `design`: the most that a suite may cost."""
    alternatives: list[Some[Name]] = Field(default_factory=list)
    """For `design`: lists of sensors of which a suite has at most one, such as one radar at each of
    its possible sites."""
    costs: Costs | None = None
    """What decisions cost. With this or `priors`, results have the decision of least expected
    cost."""
    curves_from: Literal["start", "appearance"] = "start"
    """Whether a comparison's curves count time from the start of a run, or from when each target
    appears."""
    curve_panels: Some[Curve] | None = None
    """The panels of a comparison's curves.png. Belief, probability and plausibility, if left
    out."""
    display_names: dict[Name, Name] = Field(default_factory=dict)
    """A map from a strategy's name to what a comparison's tables and figures call it."""

    @classmethod
    def written_out(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Keys that start with `x-` only hold anchors."""
        return {key: value for key, value in given.items() if not key.startswith("x-")}

    _origin: _Origin = _Origin()

    @property
    def origin(self) -> Path | None:
        """The file that it was loaded from, also if values have been replaced since."""
        return self._origin.file

    def with_origin(self, file: Path | None) -> "Scenario":
        scenario = self.model_copy()
        scenario._origin = _Origin(file and file.absolute())
        return scenario

    @property
    def category_classes(self) -> dict[str, tuple[str, ...]]:
        """The classes of each category, in the order of `classes`."""
        return {name: self.classes_of(name) for name in self.categories}

    def classes_of(self, name: str) -> tuple[str, ...]:
        """A category's classes, or a class alone."""
        within = reached(self.categories, name)
        return tuple(each for each in self.classes if each in within) or (name,)

    def by_class(self, values: Mapping[str, float], default: float) -> list[float]:
        """For `classes` and `unknown_classes`, the value of the narrowest name that holds each."""
        widest_first = sorted(values, key=lambda n: (n in self.classes, -len(self.classes_of(n))))
        own = {each: values[name] for name in widest_first for each in self.classes_of(name)}
        return [own.get(each, default) for each in (*self.classes, *self.unknown_classes)]

    @property
    def population(self) -> tuple[Target, ...]:
        """The targets one by one, with every `count` written out, in order of name."""
        copies = (
            target.model_copy(update={"name": name, "count": None})
            for target in self.targets
            for name in target.names
        )
        return tuple(sorted(copies, key=lambda target: target.name))

    @property
    def target_count(self) -> int:
        return sum(target.count or 1 for target in self.targets)

    @property
    def has_tracks(self) -> bool:
        """Whether any sensor's reports do not say which target they are of."""
        return any(sensor.measures for sensor in self.sensors)

    @property
    def is_one_look(self) -> bool:
        """Whether each row of a table is a run of one look."""
        return self.data is not None and not self.is_replay and self.duration is None

    @property
    def is_replay(self) -> bool:
        """Whether runs are recorded episodes."""
        if self.data is None:
            return False
        rates = (getattr(sensor, "rate", None) for sensor in getattr(self, "sensors", ()))
        return self.data.time is not None or self.data.rate is not None or any(rates)
