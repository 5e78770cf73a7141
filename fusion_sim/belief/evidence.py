"""Weights of evidence: Smets's canonical decomposition of a mass into simple masses.

A simple mass on B with weight w has q(A) = 1 for A ⊆ B and exp(−w) otherwise. For a combination
of them, log q(A) − log q(Ω) = Σ_{B ⊇ A} w(B): weights are the Möbius inverse of log-commonality.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fusion_sim.belief.arithmetic import LOG, SIGNED, Array
from fusion_sim.belief.errors import TooLargeError, in_items
from fusion_sim.belief.lattice import MAX_GROUPS, Lattice, any_lattice
from fusion_sim.belief.products import from_log_commonalities
from fusion_sim.belief.table import Indices, Sets, Table, positions


def lattice_of(sets: Sets, classes: int, alternative: str | None = None) -> Lattice:
    lattice = any_lattice(sets, classes)
    if lattice is None:
        reason = f"the weights of evidence need more than {MAX_GROUPS:,} sets"
        raise TooLargeError(reason, alternative)
    return lattice


def weights_on(table: Table, lattice: Lattice) -> Array:
    """A weight for each set of the lattice; that of Ω is 0."""
    logs = table.nonempty().on(lattice.sets)
    dogmatic = logs[-1] == -np.inf
    if dogmatic.any():
        raise ValueError(
            f"the mass is dogmatic{in_items(dogmatic)}: with no mass on the whole frame it has "
            "no weights of evidence; discount it first"
        )
    return lattice.invert(lattice.sum_supersets(logs - logs[-1], LOG), SIGNED)


def mass_on(weights: Array, lattice: Lattice) -> Table:
    """The inverse of `weights_on`, for weights that are known to describe a mass."""
    return from_log_commonalities(lattice.sum_supersets(weights, SIGNED), lattice).normalised()


def compose(weights: Array, sets: Sequence[int], classes: int) -> Table:
    """Dempster's combination of simple masses, from a row of weights for each of `sets`."""
    lattice = lattice_of(tuple(sorted(set(sets))), classes)
    laid_out = np.zeros((len(lattice.sets), *weights.shape[1:]))
    for row, weight in zip(positions(sets, lattice.sets), weights, strict=True):
        laid_out[row] += weight
    laid_out[-1] = 0.0  # a simple mass on Ω is vacuous
    table = mass_on(laid_out, lattice)
    if (weights < 0).any():
        # Inversion clips negative masses, so weights that call for one do not come back.
        invalid = significant(weights_on(table, lattice) - laid_out, laid_out).any(axis=0)
        if invalid.any():
            raise ValueError(f"the negative weights{in_items(invalid)} give a negative mass")
    return table


def significant(values: Array, weights: Array) -> NDArray[np.bool_]:
    """Where `values` exceed the rounding error of a decomposition into `weights`."""
    return np.asarray(np.abs(values) > 1e-10 + 1e-13 * np.abs(weights).sum(axis=0))


def rows_in_use(weights: Array) -> Indices:
    """The sets whose weight is more than rounding error in some item."""
    return np.flatnonzero(significant(weights, weights).reshape(len(weights), -1).any(axis=1))
