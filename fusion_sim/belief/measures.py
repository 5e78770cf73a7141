"""Conflict, distance and uncertainty."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from fusion_sim.belief.arithmetic import finite_or_zero, log
from fusion_sim.belief.errors import TooLargeError
from fusion_sim.belief.log_table import LogTable, all_sets, membership
from fusion_sim.belief.mass import Mass, unpack
from fusion_sim.belief.products import intersect, log_conflict
from fusion_sim.core.arrays import Floats

_MAX_SIMILARITIES = 1 << 24  # all pairs of sets of 12 classes


def conflict(masses: Iterable[Mass]) -> Floats:
    """The mass that the conjunctive combination of the sources puts on the empty set.

    Parameters
    ----------
    masses : the sources, on one frame.
    """
    return np.exp(log_conflict(intersect(unpack(masses)[1], normalise=False)))


def jousselme_distance(first: Mass, second: Mass) -> Floats:
    """√(½ dᵀ D d), where d is the difference of the masses and D the Jaccard index of the sets.

    Parameters
    ----------
    first, second : on one frame, with batch shapes that broadcast.
    """
    distance: Floats = distance_sums(unpack((first, second))[1])[0]
    return distance


def distance_sums(tables: Sequence[LogTable]) -> Floats:
    """Each table's total Jousselme distance to the others, shape (len(tables), ...)."""
    sets = all_sets(tables)
    sizes = np.array([s.bit_count() for s in sets])
    groups = np.flatnonzero(sizes > 1)
    if len(groups) * len(sets) > _MAX_SIMILARITIES:
        raise TooLargeError(f"{len(sets):,} focal sets are too many for a distance", "murphy")
    # Among singletons and ∅, D is the identity, so only the rows of larger sets are built.
    holds = membership(sets, tables[0].classes).astype(np.float32)
    overlap = (holds[groups] @ holds.T).astype(float)
    jaccard = overlap / (sizes[groups, None] + sizes - overlap)
    jaccard[:, sizes <= 1] *= 2  # D is symmetric, so this counts the rows that are not built
    masses = np.stack([np.exp(t.on(sets)).reshape(len(sets), -1) for t in tables])
    sums = np.zeros((len(tables), masses.shape[2]))
    for i in range(len(tables) - 1):
        d = masses[i + 1 :] - masses[i]
        squares = (d[:, sizes <= 1] ** 2).sum(axis=1) + (d[:, groups] * (jaccard @ d)).sum(axis=1)
        distances = np.sqrt(np.clip(squares / 2, 0.0, 1.0))
        sums[i] += distances.sum(axis=0)
        sums[i + 1 :] += distances
    return sums.reshape(len(tables), *tables[0].shape)


def divergence_sums(tables: Sequence[LogTable]) -> Floats:
    """Each table's total Jensen-Shannon divergence from the others, in bits.

    Focal sets count as unrelated outcomes, and JS(a, b) = H((a + b) / 2) − (H(a) + H(b)) / 2.
    """

    def entropy(masses: Floats) -> Floats:
        return np.asarray(-(masses * finite_or_zero(log(masses))).sum(axis=1) / math.log(2))

    sets = all_sets(tables)
    masses = np.stack([np.exp(table.on(sets)) for table in tables])
    own = entropy(masses)
    sums = np.zeros(own.shape)
    for i in range(len(tables) - 1):
        divergences = entropy((masses[i + 1 :] + masses[i]) / 2) - (own[i + 1 :] + own[i]) / 2
        sums[i] += divergences.sum(axis=0)
        sums[i + 1 :] += divergences
    return sums


def nonspecificity(mass: Mass) -> Floats:
    """Σ m(A) log₂|A|, in bits: 0 for a probability, log₂ C for ignorance.

    Parameters
    ----------
    mass : one, or a batch.
    """
    _, sets, logs = unpack([mass])[1][0].nonempty()
    bits: Floats = np.moveaxis(np.exp(logs), 0, -1) @ np.log2([s.bit_count() for s in sets])
    return bits


def deng_entropy(mass: Mass) -> Floats:
    """−Σ m(A) log₂(m(A) / (2^|A| − 1)), in bits: Shannon's entropy for a probability.

    Parameters
    ----------
    mass : one, or a batch.
    """
    _, sets, logs = unpack([mass])[1][0].nonempty()
    logs = np.moveaxis(logs, 0, -1)
    subsets = np.array([math.log2(2 ** s.bit_count() - 1) for s in sets])
    bits: Floats = (np.exp(logs) * (subsets - finite_or_zero(logs) / math.log(2))).sum(axis=-1)
    return bits
