"""Every estimate of a comparison, where that is asked for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.core.errors import InputError
from fusion_sim.recogniser import Step
from fusion_sim.world import World

MOST_ROWS = 20_000_000


def require_room(world: World, runs: int, strategies: int) -> None:
    rows = runs * strategies * len(world.targets) * len(world.longest_times()) * len(world.classes)
    if rows > MOST_ROWS:
        raise InputError(
            f"the timelines could take {rows:,} rows, past the limit of {MOST_ROWS:,}; "
            "make fewer runs, or compare fewer strategies"
        )


def estimates_of(step: Step[Any], strategy: int, targets: int) -> NDArray[Any]:
    """A record for each estimate in a scene, and each class."""
    seen, truth, findings = step.scene.observations, step.scene.truth, step.findings
    estimates, track = findings.estimates, seen.active.nonzero()[0][:, None]
    shared = {"time": seen.times, "conflict": estimates.conflict, "truth": truth.labels}
    of_classes = {
        "belief": estimates.mass.belief(),
        "plausibility": estimates.mass.plausibility(),
        "probability": estimates.probability,
        "in_set": findings.in_set,
    }
    columns = {
        "strategy": np.array(strategy),
        "run": truth.run[track],
        "target": track % targets,
        "class": np.arange(findings.in_set.shape[-1]),
        "unknown": findings.unknown[seen.active, None],
        **{name: values[seen.active, None] for name, values in shared.items()},
        **{name: values[seen.active] for name, values in of_classes.items()},
    }
    kinds = [(name, values.dtype) for name, values in columns.items()]
    return np.asarray(np.rec.fromarrays(np.broadcast_arrays(*columns.values()), kinds)).ravel()


def timelines_table(records: NDArray[Any], strategies: Sequence[str], world: World) -> pd.DataFrame:
    """`strategy`, `run` and the columns of a run's timeline.csv, in that order."""
    table = pd.DataFrame(records).sort_values(["strategy", "run", "target", "time", "class"])
    for column, names in {
        "strategy": strategies,
        "target": [each.name for each in world.targets],
        "class": world.classes,
        "truth": [*world.classes, *world.scenario.unknown_classes],
    }.items():
        table[column] = pd.Categorical.from_codes(table[column], pd.Index(names))
    table["time"] /= TICKS_PER_SECOND
    who = ["strategy", "run", "time", "target", "class"]
    what = ["belief", "plausibility", "probability", "in_set", "conflict", "truth", "unknown"]
    return table[who + what].astype({"in_set": "int8", "unknown": "int8"}).reset_index(drop=True)
