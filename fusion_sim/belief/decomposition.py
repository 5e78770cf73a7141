"""Weights of evidence: Smets's canonical decomposition of a mass into simple masses.

A simple mass on B with weight w has q(A) = 1 for A ⊆ B and exp(−w) otherwise. For a combination
of them, log q(A) − log q(Ω) = Σ_{B ⊇ A} w(B): weights are the Möbius inverse of log-commonality.
"""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from fusion_sim.belief.arithmetic import LOG, SIGNED, log_rescale
from fusion_sim.belief.errors import TooLargeError, in_items
from fusion_sim.belief.lattice import MAX_GROUPS, Lattice, any_lattice
from fusion_sim.belief.log_table import LogTable, Sets, blockwise, positions
from fusion_sim.core.arrays import Floats, Integers


def lattice_of(sets: Sets, classes: int, alternative: str | None = None) -> Lattice:
    lattice = any_lattice(sets, classes)
    if lattice is None:
        reason = f"the weights of evidence need more than {MAX_GROUPS:,} sets"
        raise TooLargeError(reason, alternative)
    return lattice


def weights_on(table: LogTable, lattice: Lattice) -> Floats:
    """A weight for each set of the lattice; that of Ω is 0."""
    logs = table.nonempty().on(lattice.sets)
    dogmatic = logs[-1] == -np.inf
    if dogmatic.any():
        raise ValueError(
            f"the mass is dogmatic{in_items(dogmatic)}: with no mass on the whole frame it has "
            "no weights of evidence; discount it first"
        )
    return blockwise(partial(_weights, lattice), logs)


def mass_on(weights: Floats, lattice: Lattice) -> LogTable:
    """The inverse of `weights_on`, for weights that are known to describe a mass."""
    return LogTable(
        lattice.classes, lattice.sets, blockwise(partial(_log_masses, lattice), weights)
    )


def compose(weights: Floats, sets: Sequence[int], classes: int) -> LogTable:
    """Dempster's combination of simple masses, from a row of weights for each of `sets`."""
    lattice, rows = _layout(tuple(sets), classes)

    def lay_out(given: Floats) -> Floats:
        laid_out = np.zeros((len(lattice.sets), *given.shape[1:]))
        if len(set(sets)) == len(sets):
            laid_out[rows] = given
        else:
            np.add.at(laid_out, rows, given)
        laid_out[-1] = 0.0  # a simple mass on Ω is vacuous
        return laid_out

    logs = blockwise(
        lambda w: _log_masses(lattice, lay_out(w)), weights, rows=4 * len(lattice.sets)
    )
    table = LogTable(classes, lattice.sets, logs)
    if weights.min(initial=0.0) < 0:
        # Inversion clips a negative mass to zero, which shows as a change in the commonalities.
        wanted = lattice.sum_supersets(lay_out(weights), SIGNED)
        found = lattice.sum_supersets(logs - logs[-1], LOG)
        invalid = (np.abs(found - wanted) > 1e-8 + 1e-12 * np.abs(weights).sum(axis=0)).any(axis=0)
        if invalid.any():
            raise ValueError(f"the negative weights{in_items(invalid)} give a negative mass")
    return table


def decompose(table: LogTable, extra: Sequence[int] = ()) -> dict[int, Floats]:
    """The weights of the sets that need one in some item, and of the `extra` sets."""
    lattice = lattice_of(tuple(sorted({*extra, *table.sets})), table.classes)
    weights = weights_on(table, lattice)
    rounding = 1e-11 + 1e-13 * np.abs(weights).sum(axis=0)
    needed = (np.abs(weights) > rounding).reshape(len(weights), -1).any(axis=1)
    needed[positions(extra, lattice.sets)] = True
    return {lattice.sets[row]: weights[row] for row in np.flatnonzero(needed)}


@lru_cache(maxsize=16)
def _layout(sets: Sets, classes: int) -> tuple[Lattice, Integers]:
    """A lattice for weights on these sets, and their rows in it."""
    lattice = lattice_of(tuple(sorted(set(sets))), classes)
    return lattice, positions(sets, lattice.sets)


def _weights(lattice: Lattice, logs: Floats) -> Floats:
    relative_log_q = lattice.sum_supersets(logs - logs[-1], LOG)  # log q(A) − log q(Ω)
    return lattice.invert(relative_log_q, SIGNED)


def _log_masses(lattice: Lattice, weights: Floats) -> Floats:
    return log_rescale(lattice.invert(lattice.sum_supersets(weights, SIGNED), LOG))
