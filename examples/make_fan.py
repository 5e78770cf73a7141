"""Makes up the recordings of the bundled scenario `fan`, in the current folder."""

import numpy as np
import pandas as pd

STATES = np.array(["sound", "unbalanced", "worn"])
HERTZ, AMPERES, CELSIUS = np.array([[2.1, 2.1, 7.3], [3.0, 3.35, 3.1], [40.0, 40.3, 41.2]])

rng = np.random.default_rng(1)


def sensors(states, ends):
    """Each sensor's samples, while the fan is in each of the states until its end."""

    def every(step):
        ms = np.arange(0, ends[-1], step)
        return pd.Index(ms, name="ms"), states[ends.searchsorted(ms, "right")]

    ms, state = every(50)
    swing = np.sin(2 * np.pi * HERTZ[state] * ms / 1000)
    yield "vibration", pd.Series(rng.normal(swing, 0.8), ms, name="g").round(2)
    ms, state = every(250)
    yield "current", pd.Series(rng.normal(AMPERES[state], 0.3), ms, name="amperes").round(2)
    ms, state = every(1000)
    yield "heat", pd.Series(rng.normal(CELSIUS[state], 1), ms, name="celsius").round(1)


states, ends = rng.integers(1, 3, 36).cumsum() % 3, 1000 * rng.integers(9, 16, 36).cumsum()
for name, samples in sensors(states, ends):
    samples.to_csv(f"fan.{name}.csv")
labels = {"start": [0, *ends[:-1]], "end": ends, "label": STATES[states]}
pd.DataFrame(labels).to_csv("fan.labels.csv", index=False)
tomorrow = sensors(np.array([0, 2, 1]), np.array([20_000, 40_000, 60_000]))
pd.concat([samples for _, samples in tomorrow], axis=1).to_csv("fan.tomorrow.csv")
