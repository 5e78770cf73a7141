"""What is learned from field looks about evidence that is given: when to correct and to worry."""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax
from sklearn.base import clone

from fusion_sim.classify import Correction
from fusion_sim.classify.correction import row_shares
from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.fusion import Health
from fusion_sim.fusion.evidence import at_label, leaders
from fusion_sim.nodes.given import CAPS, GivenNode

FALSE_STICKING = 1e-6  # the chance that a sound sensor's next looks all repeat for long enough


def best_corrected(
    plain: GivenNode, blank: Correction, given: Floats, labels: Integers, groups: Integers
) -> tuple[GivenNode, Floats]:
    """The node with the correction that gains most, if any does, and its held-out weights."""
    best, most = (plain, given), 0.0
    for cap in CAPS:
        correction = clone(blank).fit(plain.by_class(given, cap), labels, groups)
        held_out = correction.held_out_weights_
        del correction.held_out_weights_  # a node is sent along with every task
        if (gain := _sure_gain(held_out, plain.by_class(given), labels, groups)) > most:
            best = replace(plain, correction=correction, cap=cap), plain.on_sets(held_out)
            most = gain
    return best


def _sure_gain(corrected: Floats, given: Floats, labels: Integers, groups: Integers) -> float:
    """The fall in log-loss, less two standard errors; nothing if any accuracy is lost."""
    shares = row_shares(labels, balanced=True)
    gains = at_label(log_softmax(corrected, axis=1) - log_softmax(given, axis=1), labels)
    gain = shares @ gains
    error = np.linalg.norm(np.bincount(groups, shares * (gains - gain)))
    hits = shares @ at_label(leaders(corrected) - leaders(given), labels)
    return float(gain - 2 * error) if hits > -1e-12 else 0.0


def tolerant_health(track: Integers, labels: Integers, misfit: Floats, signature: Floats) -> Health:
    """Given evidence always fits some class, and may repeat: only an unlikely run is a fault."""
    health = Health.fitted(track, misfit, signature, may_rest=False)
    alike = np.unique(np.c_[labels, signature], axis=0, return_counts=True)
    commonest = (alike[1] / np.bincount(labels)[alike[0][:, 0].astype(np.int64)]).max(initial=0)
    by_chance = np.ceil(np.log(FALSE_STICKING) / np.log(commonest)) if 0 < commonest < 1 else np.inf
    return replace(health, limit=np.inf, repeats=max(health.repeats, float(by_chance)))
