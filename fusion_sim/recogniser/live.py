"""A recogniser on looks of your own."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fusion_sim.arrays import Floats
from fusion_sim.belief import Mass
from fusion_sim.errors import InputError
from fusion_sim.fusion import LiveCentre
from fusion_sim.fusion.inbox import Report
from fusion_sim.nodes import ClassifierNode, DeclaredNode, GivenNode
from fusion_sim.problems import listed
from fusion_sim.recogniser.loop import Recogniser

Features = ArrayLike | Mapping[str, float]


class LiveRecogniser(LiveCentre):
    """A live centre with the nodes that it was calibrated for: it takes looks as well as masses."""

    def __init__(
        self, recogniser: Recogniser, period: float | None, notes: tuple[str, ...] = ()
    ) -> None:
        super().__init__(
            recogniser.centre, {s: n.sets for s, n in recogniser.nodes.items()}, period
        )
        self.recogniser, self.notes = recogniser, notes

    def classify(self, sensor: str, features: Features) -> tuple[Mass, Floats]:
        """A node's report on one look: its mass, and its misfit to each class."""
        weights, misfit = self._read(sensor, features)
        sets = self.recogniser.nodes[sensor].sets
        return Mass.from_weights(self.centre.frame, weights, sets), misfit

    def observe(self, sensor: str, target: Hashable, time: float, features: Features) -> bool:
        """Classify a look and push the report.

        `features` are numbers in the sensor's order. Those of a dict, a series or a data frame's
        one row are matched by name, and any that the sensor does not read are passed over. A
        sensor with `confusion` takes the name of the class that it declares.
        """
        weights, misfit = self._read(sensor, features)
        sets = self.recogniser.nodes[sensor].sets
        return self._take(target, Report(self._tick(time), sensor, sets, weights, misfit))

    def _read(self, sensor: str, features: Features) -> tuple[Floats, Floats]:
        self._require(sensor)
        node = self.recogniser.nodes[sensor]
        assert isinstance(node, ClassifierNode | GivenNode)
        if isinstance(node, DeclaredNode) and isinstance(features, str):
            features = node.number_of(features)
        try:
            row = np.asarray(_in_order(features, node.names), float).reshape(1, -1)
            weights, misfit = node.classify(row, {})
        except (TypeError, ValueError) as error:
            raise InputError(f"sensor {sensor!r}: {error}") from None
        return weights[0], misfit[0]


def _in_order(features: Features, names: tuple[str, ...]) -> object:
    if isinstance(features, pd.DataFrame):
        if len(features) != 1:
            raise ValueError(f"a look is one row, not {len(features)}")
        features = features.iloc[0]
    if (
        isinstance(features, pd.Series)
        and names
        and any(isinstance(k, str) for k in features.index)
    ):
        features = features.to_dict()
    if not isinstance(features, Mapping):
        return features
    if not names:
        raise ValueError("its features have no names; give a list, or name them in the scenario")
    # As in a table's header, spaces around a name do not count, nor does case where it need not.
    given = {str(key).strip().casefold(): value for key, value in features.items()} | dict(features)
    keys = [name if name in given else name.casefold() for name in names]
    if missing := [name for name, key in zip(names, keys, strict=True) if key not in given]:
        raise ValueError(
            f"the features lack {listed(missing)}; found {listed(list(map(str, features)))}"
        )
    return [given[key] for key in keys]
