"""What is kept of a row's one look beside its metrics: the class chosen, and signs of trouble."""

import numpy as np

from fusion_sim.fusion import Estimates
from fusion_sim.fusion.evidence import leaders
from fusion_sim.scenes.scene import Scene
from fusion_sim.scenes.tally import Rows

SIGNALS = ("ignorance", "conflict", "misfit")
_GOLDEN = (5**0.5 - 1) / 2  # the fractions of its multiples follow no pattern that labels could


def of_one_look(scene: Scene, estimates: Estimates) -> Rows:
    """`SIGNALS`, the `leader`, and whether it is `tied`. The run's number settles a tie."""
    leads = leaders(estimates.score) > 0
    turn = np.floor(scene.truth.run[:, None] * _GOLDEN % 1 * leads.sum(axis=-1))
    misfit = np.full(turn.shape, np.nan)
    if estimates.centre.spots_strangers:
        misfit = estimates.misfit.mean(axis=-1)
    return {
        "leader": (leads.cumsum(axis=-1) > turn[..., None]).argmax(axis=-1),
        "tied": leads.sum(axis=-1) > 1,
        "ignorance": estimates.mass.ignorance(),
        "conflict": estimates.conflict,
        "misfit": misfit,
    }
