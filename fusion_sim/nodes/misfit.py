"""How little a look resembles each class, which tells of strangers and of broken sensors."""

from dataclasses import dataclass

import numpy as np

from fusion_sim.core.arrays import Floats, Integers

MISFIT_LIMIT = 4.0  # deviations: one wild look must not make a target unknown


@dataclass(frozen=True)
class Misfit:
    """−log of a look's uncorrected weight on a class, standardised on that class's own looks."""

    floor: float
    mean: Floats  # (sets,)
    spread: float

    @classmethod
    def fitted(cls, weights: Floats, labels: Integers) -> "Misfit":
        n_sets = weights.shape[1]
        own = weights[np.arange(len(labels)), labels]
        if not own.any():
            return cls(1.0, np.zeros(n_sets), np.inf)
        floor = 1e-3 * float(own.mean())
        strangeness = -np.log(own + floor)
        # One made-up average look per class covers those that the field data lack.
        totals = np.bincount(labels, strangeness, n_sets) + strangeness.mean()
        mean = totals / (np.bincount(labels, minlength=n_sets) + 1)
        return cls(floor, mean, max(float(np.std(strangeness - mean[labels])), 1e-3))

    def __call__(self, weights: Floats) -> Floats:
        deviations = (-np.log(weights + self.floor) - self.mean) / self.spread
        clipped: Floats = np.clip(deviations, -MISFIT_LIMIT, MISFIT_LIMIT)
        return clipped
