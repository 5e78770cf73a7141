"""Learning how far to trust a source about each class."""

from collections.abc import Sequence

import numpy as np

from fusion_sim.belief.frame import Label
from fusion_sim.belief.mass import Mass
from fusion_sim.core.arrays import Floats


def learn_contextual_discount(
    masses: Mass, truth: Sequence[Label], shares: Floats | None = None
) -> dict[Label, Floats]:
    """The reliabilities for `discount_by_context` that bring plausibilities nearest the truth.

    This is the least-squares fit of Mercier, Quost and Denœux (2008): with u = 1 − pl(k),
    discounting gives pl'(k) = 1 − β·u, so β = Σ u·[truth ≠ k] / Σ u², clipped to [0, 1].

    Parameters
    ----------
    masses : a batch of shape (n, ...). Each reliability then has shape (...).
    truth : the n true classes.
    shares : (n,) how much each item counts in the sums.
    """
    if not len(truth) or masses.shape[:1] != (len(truth),):
        raise ValueError(
            f"expected one true class for each item of the first batch axis, and at least one; "
            f"found {len(truth)} for the shape {masses.shape}"
        )
    frame = masses.frame
    wrong = np.arange(len(frame)) != np.array([[frame.index(label)] for label in truth])
    doubt = 1 - masses.plausibility()
    shares = np.ones(len(truth)) if shares is None else shares
    rightful = np.einsum("n,n...k,nk->k...", shares, doubt, wrong)
    squares = np.einsum("n,n...k,n...k->k...", shares, doubt, doubt)
    # Where a class is never doubted, beyond rounding, there is nothing to discount.
    reliability = np.divide(rightful, squares, out=np.ones_like(squares), where=squares > 1e-24)
    return dict(zip(frame, np.minimum(reliability, 1.0), strict=True))
