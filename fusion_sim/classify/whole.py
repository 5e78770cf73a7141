"""The rule with every library row as a neighbour, which needs no search."""

import numpy as np
from numpy.typing import NDArray

from fusion_sim.classify.kernel import Kernel
from fusion_sim.core.arrays import Floats, Integers

PIECES = 8, 4, 2, 1  # how many masses may be combined before a logarithm is taken
LEAST_ON_FRAME = 0.005  # a piece must leave this much, or single precision loses its logarithm
CELLS = 2**17  # of queries by rows: a block that stays in a core's cache through all the passes
WIDEST = 1e6  # γ·|x − centre|² of a library row; the expanded square loses so many roundings
FILLER = -30.0  # added to the log mass of a copy of a row that only fills up a piece


class WholeLibrary:
    """w_c = −log Π (1 − α·exp(−γ_c·d²)) over all rows of class c, to about six digits.

    The exponents come from one matrix product in double precision, so that neither cancellation
    nor the size of a batch shows in them. The masses are in single precision, which is quicker.
    """

    def __init__(self, points: Floats, y: Integers, kernel: Kernel) -> None:
        self._centre = np.median(points, axis=0)
        points, gamma = points - self._centre, kernel.gamma[y]
        decay = gamma * (points**2).sum(axis=1)
        # [q, |q|², 1] @ this = log α − γ·|q − x|²
        terms = np.column_stack([2 * gamma[:, None] * points, -gamma, np.log(kernel.alpha) - decay])
        piece = next(size for size in PIECES if (1 - kernel.alpha) ** size >= LEAST_ON_FRAME)
        # Each class's rows are cut into pieces. −1 fills up its last one.
        by_class = [
            np.append(np.flatnonzero(y == c), np.full(-count % piece, -1))
            for c, count in enumerate(np.bincount(y))
        ]
        self._first_piece = np.cumsum([0, *map(len, by_class[:-1])]) // piece
        self._rows = np.concatenate(by_class).reshape(-1, piece).T  # (piece, pieces)
        terms = terms[np.where(self._rows < 0, self._rows[0], self._rows)]
        terms[self._rows < 0, -1] += FILLER
        self._terms = np.ascontiguousarray(terms.transpose(0, 2, 1))  # (piece, terms, pieces)

    @staticmethod
    def serves(points: Floats, y: Integers, kernel: Kernel) -> bool:
        """Whether the kernel takes in every row, and rounding leaves its masses accurate."""
        if kernel.k < len(y) or kernel.power != 2 or 1 - kernel.alpha < LEAST_ON_FRAME:
            return False
        squares = ((points - np.median(points, axis=0)) ** 2).sum(axis=1)
        return bool((kernel.gamma[y] * squares).max() <= WIDEST)

    def weights(self, queries: Floats, groups: tuple[Integers, Integers] | None = None) -> Floats:
        """Given the `groups` of the rows and of the queries, a query leaves out its own."""
        if groups is not None:
            row_groups = np.ascontiguousarray(groups[0][self._rows])[:, None]
            query_groups = groups[1][:, None]
        extended = np.ones((len(queries), self._terms.shape[1]))
        centred = np.subtract(queries, self._centre, out=extended[:, :-2])
        extended[:, -2] = np.einsum("ij,ij->i", centred, centred)
        weights = np.empty((len(queries), len(self._first_piece)))
        piece, _, n_pieces = self._terms.shape
        step = max(min(CELLS // (piece * n_pieces), len(queries)), 1)
        # Every block reuses these: to get fresh memory would take as long as the arithmetic.
        exponents = np.empty((piece, step, n_pieces))
        masses, spare = np.empty((2, piece, step, n_pieces), np.float32)
        with np.errstate(over="ignore"):  # a far query's exponent becomes −∞, and its mass zero
            for start in range(0, len(queries), step):
                block = extended[start : start + step]
                used = np.s_[:, : len(block)]
                masses[used] = np.matmul(block, self._terms, out=exponents[used])
                np.exp(masses[used], out=masses[used])
                if groups is not None:
                    masses[used] *= row_groups != query_groups[start : start + step]
                logs = np.log1p(-_combined(masses[used], spare[used]))
                weights[start : start + step] = np.add.reduceat(logs, self._first_piece, axis=1)
        return np.abs(weights)


def _combined(masses: NDArray[np.float32], spare: NDArray[np.float32]) -> NDArray[np.float32]:
    """Dempster's rule along the first axis, in place: two masses on a class give a + b − a·b.

    Unlike a product of 1 − a, this keeps the digits of small masses.
    """
    while half := len(masses) // 2:
        masses, others = masses[:half], masses[half:]
        both = np.multiply(masses, others, out=spare[:half])
        masses += others
        masses -= both
    return np.asarray(masses[0])
