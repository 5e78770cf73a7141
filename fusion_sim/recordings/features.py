"""The built-in features of a window of raw samples.

A change of a column's unit moves or scales each feature, or leaves it as it is, so a node that
standardises its features gives the same answers in any unit.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr

from fusion_sim.core.arrays import Floats
from fusion_sim.recordings.layout import FeatureSet

_BASIC = ("mean", "std", "peak", "frequency", "centroid", "entropy")
_PERCENTILES = (5, 25, 50, 75, 95)
_BAND_EDGES = (1 / 16, 1 / 8, 1 / 4)  # in cycles per sample: octaves below the Nyquist frequency
_FURTHER = (
    *(f"p{percentile}" for percentile in _PERCENTILES),
    "roughness",
    "skew",
    *(f"band{number}" for number in range(1, len(_BAND_EDGES) + 2)),
)
_MOST_PAIRS = 28  # all those of eight columns


def feature_names(columns: Sequence[str], feature_set: FeatureSet) -> list[str]:
    """The names of what `features` gives for a sensor with these columns."""
    if feature_set == "basic":
        return [f"{column}.{name}" for column in columns for name in _BASIC]
    own = [f"{column}.{name}" for column in columns for name in _BASIC + _FURTHER]
    return own + [f"{columns[i]}~{columns[j]}.correlation" for i, j in _pairs(len(columns))]


def features(signals: Floats, rates: Floats, feature_set: FeatureSet) -> Floats:
    """(windows, features) for (windows, columns, samples), evenly spaced at (windows,) Hz."""
    windows, columns, count = signals.shape
    mean = signals.mean(axis=-1)
    # Rounding in the mean would give a constant signal a spectrum.
    swings = (signals - mean[..., None]) * (np.ptp(signals, axis=-1, keepdims=True) > 0)
    deviation = swings.std(axis=-1)
    cycles, shares = _spectrum(swings)
    own = [
        mean,
        deviation,
        np.abs(swings).max(axis=-1),
        rates[:, None] * cycles[shares.argmax(axis=-1)],
        rates[:, None] * (shares @ cycles),
        entr(shares).sum(axis=-1) / np.log(len(cycles)),
    ]
    if feature_set == "basic":
        return np.stack(own, axis=-1).reshape(windows, -1)

    standard = swings / np.where(deviation > 0, deviation, 1)[..., None]
    bands = np.digitize(cycles, _BAND_EDGES)
    own += [
        *_percentiles(signals),
        np.abs(np.diff(signals)).sum(axis=-1) / max(count - 1, 1),
        (standard * standard * standard).mean(axis=-1),
        *(shares[..., bands == band].sum(axis=-1) for band in range(len(_BAND_EDGES) + 1)),
    ]
    correlations = [(standard[:, i] * standard[:, j]).mean(axis=-1) for i, j in _pairs(columns)]
    return np.column_stack([np.stack(own, axis=-1).reshape(windows, -1), *correlations])


def _percentiles(signals: Floats) -> Floats:
    """(percentiles, windows, columns) as `np.percentile` gives them, in a tenth of its time."""
    ordered = np.moveaxis(np.sort(signals), -1, 0)
    places = (len(ordered) - 1) * np.array(_PERCENTILES) / 100
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return np.asarray(below + (above - below) * (places % 1)[:, None, None])


def _spectrum(swings: Floats) -> tuple[Floats, Floats]:
    """Frequencies in cycles per sample, and the share of each signal's power at each."""
    count = swings.shape[-1]
    # Hann's taper keeps a tone out of distant bins, and padding places its peak more finely.
    power = np.abs(np.fft.rfft(swings * np.hanning(count + 2)[1:-1], 4 * count)) ** 2
    total = np.maximum(power.sum(axis=-1, keepdims=True), np.finfo(float).tiny)
    return np.asarray(np.fft.rfftfreq(4 * count), float), power / total


def _pairs(columns: int) -> list[tuple[int, int]]:
    """The columns that are correlated. A wide sensor has only neighbours, and the nearest first."""
    pairs = [(i, i + distance) for distance in range(1, 8) for i in range(columns - distance)]
    return sorted(pairs[: max(_MOST_PAIRS, columns - 1)])
