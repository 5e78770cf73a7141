"""Between masses and probabilities, beyond `Mass.probability`."""

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.belief import checks
from fusion_sim.belief.arithmetic import log
from fusion_sim.belief.frame import Frame
from fusion_sim.belief.log_table import LogTable, membership
from fusion_sim.belief.mass import Mass
from fusion_sim.core.arrays import Floats


def dsmp(mass: Mass, epsilon: float = 0.001) -> Floats:
    """Class probabilities, shape (..., C), by Dezert and Smarandache (2008).

    Each set's mass is shared among its classes in proportion to m({x}) + ε.

    Parameters
    ----------
    mass : one, or a batch.
    epsilon : ε, which gives a share to classes with no mass of their own.

    Examples
    --------
    >>> frame = Frame(["a", "b"])
    >>> dsmp(Mass(frame, {"a": 0.3, "b": 0.1, frame.all: 0.6}), epsilon=0)
    array([0.75, 0.25])
    """
    if not 0 <= epsilon < np.inf:
        raise ValueError(f"epsilon must be finite and not negative, not {epsilon}")
    mass = mass.normalize()
    classes, sets, logs = mass._table
    groups = [row for row, s in enumerate(sets) if s.bit_count() > 1]
    holds = membership([sets[row] for row in groups], classes).astype(float)
    own = mass.belief()
    claims = own + max(epsilon, 1e-300)  # at ε = 0, classes without mass share alike
    per_claim = np.moveaxis(np.exp(logs[groups]), 0, -1) / (claims @ holds.T)
    return np.asarray(own + claims * (per_claim @ holds))


def generalised_bayes(frame: Frame, likelihoods: ArrayLike) -> Mass:
    """The mass on the classes after an observation x.

    By Smets (1993), m(A) ∝ Π_{k ∈ A} l_k · Π_{k ∉ A} (1 − l_k).

    Parameters
    ----------
    frame : the C classes.
    likelihoods : (..., C), l_k = pl(x | k), each from 0 to 1.

    Examples
    --------
    >>> generalised_bayes(Frame(["a", "b"]), [1, 0.25])
    Mass({a}: 0.75, Ω: 0.25)
    """
    sets = tuple(range(checks.dense_size(checks.is_frame(frame))))
    rows = checks.columns(checks.within(likelihoods, "likelihood", 1), len(frame), "likelihoods")
    logs = np.zeros((1, *rows.shape[1:]))
    for row in rows:  # the sets without this class, then the same sets with it
        logs = np.concatenate([logs + log(1 - row), logs + log(row)])
    return Mass._of(frame, LogTable(len(frame), sets, logs).normalised().pruned())
