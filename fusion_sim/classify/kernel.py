"""A neighbour's support α·exp(−γ_class·dᵖ), and how α and γ are fitted to held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from fusion_sim.classify.neighbours import Neighbours
from fusion_sim.core.arrays import Floats, Integers

TEXTBOOK_K, TEXTBOOK_ALPHA = 5, 0.95
GRID = 40  # distances per class that stand in for all the neighbours when K is large
FADED = 30.0  # γ·dᵖ from which a neighbour's mass is as good as zero
LOG_RANGE = 12.0  # log γ stays this near its start, which keeps the optimiser's trials finite

Loss = Callable[[Floats, Integers], tuple[Floats, Floats]]
"""(weights (C, n), truth (n,)) ↦ each row's loss (n,) and its gradient (C, n)."""


def log_loss(weights: Floats, y: Integers) -> tuple[Floats, Floats]:
    """Minus the log of the true class's share of the plausibility."""
    truth = y * len(y) + np.arange(len(y))  # flat positions are quicker than pairs of indices
    shifted = np.subtract(weights, weights.max(axis=0), order="C")
    of_truth = shifted.take(truth)
    gradient = np.exp(shifted, out=shifted)
    total = gradient.sum(axis=0)
    gradient *= 1 / total
    gradient.ravel()[truth] -= 1
    return np.log(total) - of_truth, gradient


def squared_loss(weights: Floats, y: Integers) -> tuple[Floats, Floats]:
    """Half the squared error of the pignistic probabilities (Zouhal and Denœux 1998)."""
    n_classes = len(weights)
    top = weights.max(axis=0)
    plausibility, frame = np.exp(weights - top), np.exp(-top)
    total = plausibility.sum(axis=0) - (n_classes - 1) * frame
    pignistic = (plausibility - (1 - 1 / n_classes) * frame) / total
    error = pignistic - (np.arange(n_classes)[:, None] == y)
    gradient = plausibility / total * (error - (error * pignistic).sum(axis=0))
    return (error**2).sum(axis=0) / 2, gradient


LOSSES: dict[str, Loss] = {"log": log_loss, "squared": squared_loss}


@dataclass(frozen=True)
class Kernel:
    """The K nearest rows each give the mass α·exp(−γ_class·d^power) to their class."""

    k: int
    alpha: float
    gamma: Floats
    power: float

    def drawn_to_textbook(self, kept: float) -> "Kernel":
        """The geometric blend of this kernel, by the share `kept`, with 0.95·exp(−d) at K = 5."""
        k = round(self.k**kept * TEXTBOOK_K ** (1 - kept))
        alpha = self.alpha**kept * TEXTBOOK_ALPHA ** (1 - kept)
        return Kernel(k, alpha, self.gamma**kept, self.power**kept)

    def support(self, lengths: Floats, classes: Integers) -> Floats:
        """The masses of neighbours at `lengths` = d^power; short of 1, to keep weights finite."""
        support = (-self.gamma).take(classes)
        support *= lengths
        np.exp(support, out=support)
        support *= min(self.alpha, 1 - 2.0**-53)
        return support

    def weights(self, found: Neighbours, library_y: Integers) -> Floats:
        """Dempster's rule over the neighbours: w_c = Σ −log(1 − mass) over those of class c."""
        n, width = found.index.shape
        classes = library_y.take(found.index)
        lengths = found.squared if self.power == 2 else found.squared ** (self.power / 2)
        each = self.support(lengths, classes)
        np.log1p(np.negative(each, out=each), out=each)
        found.count(each, self.k)
        # A sparse row adds up its entries of one column, in order, and sooner than `bincount`.
        entries = each.ravel(), classes.ravel(), np.arange(n + 1) * width
        weights: Floats = np.abs(csr_array(entries, (n, len(self.gamma))).toarray())
        return weights


@dataclass(frozen=True)
class KernelGoal:
    """What is given of a kernel, and how the rest is fitted. `EvidentialKNN` has the meanings."""

    alpha: float | None
    gamma: Floats | None
    power: float
    loss: Loss
    max_alpha: float
    min_decay: float
    gamma_spread: float


class KernelFit:
    """The loss of held-out rows as a function of α and γ, for one K.

    `blocks` hold the neighbours of rows whose classes are `y`, in that order. The weights are
    a fixed sparse matrix times the kernel at a list of lengths. Under the log-loss, that list is a
    short grid, between whose points each neighbour is interpolated.
    """

    def __init__(
        self, goal: KernelGoal, blocks: list[Neighbours], y: Integers, library_y: Integers, k: int
    ) -> None:
        self.goal, self.y, self.k = goal, y, k
        self.n_classes = n_classes = int(library_y.max()) + 1
        counts, classes, lengths, shares = map(
            np.concatenate, zip(*(_among_nearest(b, k) for b in blocks), strict=True)
        )
        classes, lengths = library_y.take(classes), lengths ** (goal.power / 2)
        starts = np.cumsum(counts) - counts
        self.far = _typical(np.maximum.reduceat(lengths, starts), 1.0)
        near = _typical(np.minimum.reduceat(lengths, starts), self.far)
        cells = classes * len(y) + np.repeat(np.arange(len(y)), counts)
        n_cells = n_classes * len(y)
        if goal.loss is squared_loss or len(lengths) < n_cells * 2:
            self.lengths, self.classes = lengths, classes
            entries = (shares, (cells, np.arange(len(cells))))
            self.matrix = csr_array(entries, shape=(n_cells, len(cells)))
            return
        # The grid is even in log(1 + length / knee): fine near zero, and wide enough for outliers.
        knee, longest = near / 4, FADED / goal.min_decay * self.far
        position = np.log1p(np.minimum(lengths, longest) / knee)
        step = np.log1p(longest / knee) / (GRID - 1.001)
        position /= step
        below = position.astype(np.intp)
        upper = shares * (position - below)
        below += cells * GRID
        table = np.bincount(below, shares - upper, n_cells * GRID)
        table[1:] += np.bincount(below, upper, n_cells * GRID)[:-1]
        filled = np.flatnonzero(table > 0)
        columns = filled // (GRID * len(y)) * GRID + filled % GRID
        pointers = np.searchsorted(filled, np.arange(n_cells + 1) * GRID)
        self.matrix = csr_array((table[filled], columns, pointers), (n_cells, n_classes * GRID))
        self.lengths = np.tile(knee * np.expm1(step * np.arange(GRID)), n_classes)
        self.classes = np.repeat(np.arange(n_classes), GRID)

    def losses(self, kernel: Kernel) -> Floats:
        """Each row's loss."""
        return self.goal.loss(self._weights(kernel.support(self.lengths, self.classes)), self.y)[0]

    def best(self, by_class: bool) -> Kernel:
        """The kernel of least loss, with a γ for each class or one for all.

        α is at least 1 / (K + 1), at which K neighbours at no distance give about one unit of
        evidence. A unit normal prior on log α and log γ settles what the data leave open, as with
        separable classes. It is centred between the bounds on α, and on γ·dᵖ = 1 at the typical
        K-th neighbour. Zouhal's squared loss has no prior and no least γ.
        """
        alpha, gamma, power = self.goal.alpha, self.goal.gamma, self.goal.power
        if alpha is not None and gamma is not None:
            return Kernel(self.k, alpha, gamma, power)
        has_prior = self.goal.loss is not squared_loss
        gamma_of_class = np.arange(self.n_classes) if by_class else np.zeros(self.n_classes, int)
        n_gammas = gamma_of_class.max() + 1
        alpha_bounds = np.log([min(1 / (self.k + 1), self.goal.max_alpha), self.goal.max_alpha])
        least_log_decay = np.log(self.goal.min_decay) if has_prior else -LOG_RANGE
        gamma_bounds = np.array([least_log_decay, LOG_RANGE]) - np.log(self.far)
        start = np.append(alpha_bounds.mean(), np.full(n_gammas, -np.log(self.far)))
        transposed = self.matrix.T

        def kernel_at(logs: Floats) -> Kernel:
            return Kernel(
                self.k,
                float(np.exp(logs[0])) if alpha is None else alpha,
                np.exp(logs[1:])[gamma_of_class] if gamma is None else gamma,
                power,
            )

        def objective(logs: Floats) -> tuple[float, Floats]:
            kernel = kernel_at(logs)
            support = kernel.support(self.lengths, self.classes)
            losses, by_weight = self.goal.loss(self._weights(support), self.y)
            by_log_support = transposed @ by_weight.ravel() * support / (1 - support)
            by_gamma = -np.bincount(self.classes, by_log_support * self.lengths, self.n_classes)
            gradient = np.append(
                by_log_support.sum() * (alpha is None),
                np.bincount(gamma_of_class, kernel.gamma * by_gamma) * (gamma is None),
            )
            moved = logs - start
            pull = moved.copy()  # the gradient of minus the log prior
            pull[1:] += (moved[1:] - moved[1:].mean()) / self.goal.gamma_spread**2
            pull *= has_prior
            return (losses.sum() + pull @ moved / 2) / len(self.y), (gradient + pull) / len(self.y)

        options = {"ftol": 1e-7, "gtol": 1e-4} if has_prior else {"ftol": 1e-15, "gtol": 1e-10}
        bounds = [alpha_bounds] + [gamma_bounds] * n_gammas
        result = minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        return kernel_at(result.x)

    def _weights(self, support: Floats) -> Floats:
        weights: Floats = self.matrix @ -np.log1p(-support)
        return weights.reshape(self.n_classes, -1)


def _among_nearest(found: Neighbours, k: int) -> tuple[Integers, Integers, Floats, Floats]:
    """How many entries count for each query, and their indices, squared distances and shares."""
    shares = found.shares(k)
    counted = shares > 0
    return counted.sum(axis=1), found.index[counted], found.squared[counted], shares[counted]


def _typical(lengths: Floats, default: float) -> float:
    """The median length, leaving out the zeros that duplicates give."""
    positive = lengths[lengths > 0]
    return float(np.median(positive)) if len(positive) else default
