"""How little a look resembles each class, which tells of strangers and of broken sensors."""

from dataclasses import dataclass

import numpy as np

from fusion_sim.core.arrays import Floats, Integers


@dataclass(frozen=True)
class Misfit:
    """−log of a look's uncorrected weight on a class, standardised on that class's own looks."""

    floor: float
    mean: Floats  # (sets,)
    spread: float
    cap: float = 4.0  # deviations, as in files of format 1; one wild look must not make a stranger

    @classmethod
    def fitted(cls, weights: Floats, labels: Integers, cap: float) -> "Misfit":
        n_sets = weights.shape[1]
        own = weights[np.arange(len(labels)), labels]
        if not own.any():
            return cls(1.0, np.zeros(n_sets), np.inf)
        floor = 1e-3 * float(own.mean())
        strangeness = -np.log(own + floor)
        # One made-up average look per class covers those that the field data lack.
        totals = np.bincount(labels, strangeness, n_sets) + strangeness.mean()
        mean = totals / (np.bincount(labels, minlength=n_sets) + 1)
        return cls(floor, mean, max(float(np.std(strangeness - mean[labels])), 1e-3), cap)

    def __call__(self, weights: Floats) -> Floats:
        deviations = (-np.log(weights + self.floor) - self.mean) / self.spread
        return np.asarray(np.minimum(np.maximum(deviations, -self.cap), self.cap))
