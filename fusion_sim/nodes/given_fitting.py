"""What is learned from field looks about evidence that is given: when to correct and to worry."""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from fusion_sim.arrays import Floats, Integers
from fusion_sim.classify.correction import row_shares
from fusion_sim.fusion import Health
from fusion_sim.fusion.evidence import at_label, leaders

FALSE_STICKING = 1e-6  # the chance that a sound sensor's next looks all repeat for long enough


def improves(corrected: Floats, given: Floats, labels: Integers, groups: Integers) -> bool:
    """Whether held-out corrected weights are as accurate, with a clearly lower log-loss."""
    shares = row_shares(labels, balanced=True)
    gains = at_label(log_softmax(corrected, axis=1) - log_softmax(given, axis=1), labels)
    gain = shares @ gains
    error = np.linalg.norm(np.bincount(groups, shares * (gains - gain)))
    hits = shares @ at_label(leaders(corrected) - leaders(given), labels)
    return bool(gain > 2 * error and hits > -1e-12)


def tolerant_health(track: Integers, labels: Integers, misfit: Floats) -> Health:
    """Given evidence always fits some class, and may repeat: only an unlikely run is a fault."""
    health = Health.fitted(track, misfit, np.zeros(misfit.shape[1]))
    alike = np.unique(np.c_[labels, misfit.round(11)], axis=0, return_counts=True)
    commonest = (alike[1] / np.bincount(labels)[alike[0][:, 0].astype(np.int64)]).max(initial=0)
    by_chance = np.ceil(np.log(FALSE_STICKING) / np.log(commonest)) if 0 < commonest < 1 else np.inf
    return replace(health, limit=np.inf, repeats=max(health.repeats, float(by_chance)))
