"""Raw samples that a program gives to `observe`, until their windows are over."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Floats
from fusion_sim.recordings.open_windows import Look, OpenWindows


@dataclass
class Samples:
    """One target's. Its windows count from the origin, as they do from a file's first row."""

    origin: int
    latest: int  # the tick of its newest look or sample
    windows: dict[str, OpenWindows] = field(default_factory=dict)

    def add(self, sensor: str, tick: int, values: Floats) -> list[Look]:
        """Take a sample, and give the looks of the windows that it ends."""
        return self._placed(self.windows[sensor].add(tick - self.origin, tuple(values.tolist())))

    def over_by(self, tick: int | None) -> Iterator[tuple[str, list[Look]]]:
        """By sensor, the looks of the windows that are over by a tick, or else of all."""
        for sensor, windows in self.windows.items():
            if tick is None:
                yield sensor, self._placed(windows.finish())
            else:
                yield sensor, self._placed(windows.reach(tick - self.origin, by_own_clock=False))

    def _placed(self, looks: list[Look]) -> list[Look]:
        return [(self.origin + tick, features) for tick, features in looks]


def are_raw(features: Any, columns: Sequence[str], names: Sequence[str], *, many: bool) -> bool:
    """Whether these are values of a sensor's `columns`, and not the `names` of its windows."""
    if isinstance(features, list | tuple) and features and isinstance(features[0], Mapping):
        features = features[0]
    if isinstance(features, Mapping | pd.DataFrame | pd.Series):
        keys = {key.strip().casefold() for key in features.keys() if isinstance(key, str)}  # noqa: SIM118
        if keys:
            return not keys.issuperset(map(str.casefold, names))
    shape = np.shape(features)
    return len(columns) == (shape[-1] if len(shape) > many else 1) != len(names)
