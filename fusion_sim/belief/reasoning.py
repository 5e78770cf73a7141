"""The evidential reasoning rule of Yang and Xu (2013)."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.belief import checks
from fusion_sim.belief.discounting import discount
from fusion_sim.belief.log_table import broadcast
from fusion_sim.belief.mass import Mass, unpack
from fusion_sim.belief.products import intersect


def evidential_reasoning(
    masses: Iterable[Mass],
    weights: Sequence[ArrayLike] | None = None,
    reliabilities: Sequence[ArrayLike] | None = None,
) -> Mass:
    """Yang and Xu's rule, for sources that each have a weight and a reliability.

    It scales each source by w / (1 + w − r), and leaves the rest to the other sources, not to the
    frame.

    Parameters
    ----------
    masses : the n sources.
    weights : w from 0 to 1 for each: a number, or an array for a batch. By default 1 / n.
    reliabilities : r, in the same form. By default w.

    Examples
    --------
    >>> from fusion_sim.belief import Frame
    >>> frame = Frame(["a", "b"])
    >>> evidential_reasoning([Mass(frame, {"a": 1}), Mass(frame, {"b": 1})], [0.75, 0.25])
    Mass({a}: 0.9, {b}: 0.1)
    """
    frame, tables = unpack(masses)
    count = len(tables)
    ws = checks.per_source([1 / count] * count if weights is None else weights, count, "weight", 1)
    rs = ws if reliabilities is None else checks.per_source(reliabilities, count, "reliability", 1)
    checks.refuse(~ws.any(axis=0), "at least one weight must be positive")
    # What a source withholds goes to P, with P ∩ A = A: the whole of a frame with one more class.
    wider = []
    for table, w, r in zip(tables, ws, rs, strict=True):
        checks.refuse((w == 0) & (r == 1), "a fully reliable source needs a positive weight")
        wider.append(discount(table._replace(classes=len(frame) + 1), np.asarray(w / (1 - r + w))))
    product = intersect(broadcast(wider), normalise=False)
    without_p = product.relabel([0 if s == product.omega else s for s in product.sets])
    return Mass._of(frame, without_p._replace(classes=len(frame)).normalised())
