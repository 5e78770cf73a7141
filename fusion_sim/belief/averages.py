"""Rules built on a weighted mean of the sources."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.belief import checks
from fusion_sim.belief.arithmetic import NOISE, log
from fusion_sim.belief.discounting import discount
from fusion_sim.belief.lattice import small_lattice
from fusion_sim.belief.log_table import LogTable, added
from fusion_sim.belief.mass import Mass, on_masses, unpack
from fusion_sim.belief.measures import deng_entropy, distance_sums, divergence_sums
from fusion_sim.belief.products import (
    from_log_commonalities,
    intersect,
    log_commonalities,
    log_conflict,
)
from fusion_sim.core.arrays import Floats


@on_masses
def average(tables: Sequence[LogTable]) -> LogTable:
    """The mean of the sources."""
    return _mean(tables, np.ones(len(tables)))


@on_masses
def murphy(tables: Sequence[LogTable]) -> LogTable:
    """Murphy (2000): Dempster's rule on n copies of the mean."""
    return _dempster_of_mean(tables, np.ones(len(tables)))


@on_masses
def deng(tables: Sequence[LogTable]) -> LogTable:
    """Deng et al. (2004): each source weighs its similarity, 1 − distance, to the rest."""
    support = len(tables) - 1 - distance_sums(tables)
    # Where no source resembles any other, they all weigh the same.
    support = np.where(support.sum(axis=0) > 1e-12, support, 1.0)
    return _dempster_of_mean(tables, support)


def xiao(masses: Sequence[Mass]) -> Mass:
    """Xiao (2019): each source weighs exp(its Deng entropy) / its divergence from the rest."""
    frame, tables = unpack(masses)
    entropy = np.array([deng_entropy(Mass._of(frame, table)) for table in tables])
    divergence = np.maximum(divergence_sums(tables), NOISE)  # identical sources weigh alike
    weights = np.exp(entropy - entropy.max(axis=0)) / divergence
    return Mass._of(frame, _dempster_of_mean(tables, weights))


@on_masses
def li(tables: Sequence[LogTable]) -> LogTable:
    """Li Bicheng et al. (2001): the conflict is shared out as the mean of the sources is."""
    return _conflict_shared_as(_mean(tables, np.ones(len(tables))), tables)


@on_masses
def sun(tables: Sequence[LogTable]) -> LogTable:
    """Sun Quan et al. (2000): as Li's, with the mean discounted by exp(−mean pairwise conflict)."""

    def with_itself(table: LogTable) -> Floats:
        return np.exp(log_conflict(intersect([table, table], normalise=False)))

    n = len(tables)
    mean = _mean(tables, np.ones(n))
    # Conflict is bilinear, so Σ_{i ≠ j} K(m_i, m_j) = n²·K(mean, mean) − Σ K(m_i, m_i).
    total = np.maximum(n**2 * with_itself(mean) - sum(map(with_itself, tables)), 0.0)
    return _conflict_shared_as(discount(mean, np.exp(-total / max(n * (n - 1), 1))), tables)


def weighted_average(masses: Iterable[Mass], weights: Sequence[ArrayLike]) -> Mass:
    """The weighted mean of the sources.

    Parameters
    ----------
    masses : the sources, on one frame.
    weights : one for each: a number, or an array for a batch.

    Examples
    --------
    >>> from fusion_sim.belief import Frame
    >>> frame = Frame(["a", "b"])
    >>> weighted_average([Mass(frame, {"a": 1}), Mass(frame, {"b": 1})], [3, 1])
    Mass({a}: 0.75, {b}: 0.25)
    """
    frame, tables = unpack(masses)
    rows = checks.per_source(weights, len(tables), "weight")
    checks.refuse(~rows.any(axis=0), "at least one weight must be positive")
    return Mass._of(frame, _mean(tables, rows))


def _conflict_shared_as(shares: LogTable, tables: Sequence[LogTable]) -> LogTable:
    product = intersect(tables, normalise=False)
    return added([product, shares.scaled(log_conflict(product))]).normalised()


def _mean(tables: Sequence[LogTable], weights: Floats) -> LogTable:
    shares = log(weights / weights.sum(axis=0))
    return added([table.scaled(share) for table, share in zip(tables, shares, strict=True)])


def _dempster_of_mean(tables: Sequence[LogTable], weights: Floats) -> LogTable:
    mean, copies = _mean(tables, weights), len(tables)
    lattice = small_lattice(mean.sets, mean.classes)
    if lattice is None:
        return intersect([mean] * copies, normalise=True)
    return from_log_commonalities(copies * log_commonalities(mean, lattice), lattice).normalised()
