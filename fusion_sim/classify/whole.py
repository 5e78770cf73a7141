"""The rule with every library row as a neighbour, which needs no search."""

import numpy as np

from fusion_sim.classify.kernel import MAX_ALPHA, Kernel
from fusion_sim.core.arrays import Floats, Integers

PIECE = 16  # masses on the frame that are multiplied before a logarithm is taken
CELLS = 2**16  # of queries by rows: a block that stays in a core's cache through all four passes
WIDEST = 500.0  # γ·|x − centre|² of a library row; the expanded square loses so many roundings
NO_MASS = -100.0  # the log of the mass of a row that only fills up its class's last piece


class WholeLibrary:
    """w_c = −log Π (1 − α·exp(−γ_c·d²)) over all rows of class c."""

    def __init__(self, points: Floats, y: Integers, kernel: Kernel) -> None:
        self._centre = np.median(points, axis=0)
        points, gamma = points - self._centre, kernel.gamma[y]
        decay = gamma * (points**2).sum(axis=1)
        # [q, |q|², 1] @ this = log α − γ·|q − x|²
        terms = np.column_stack([2 * gamma[:, None] * points, -gamma, np.log(kernel.alpha) - decay])
        filler = np.append(np.zeros(points.shape[1] + 1), NO_MASS)
        by_class = [
            np.vstack([terms[y == c], np.tile(filler, (-count % PIECE, 1))])
            for c, count in enumerate(np.bincount(y))
        ]
        self._first_piece = np.cumsum([0, *map(len, by_class[:-1])]) // PIECE
        pieces = np.vstack(by_class).reshape(-1, PIECE, len(filler))
        self._terms = np.ascontiguousarray(pieces.T).reshape(len(filler), -1)

    @staticmethod
    def serves(points: Floats, y: Integers, kernel: Kernel) -> bool:
        """Whether the kernel takes in every row, and rounding leaves its masses accurate."""
        if kernel.k < len(y) or kernel.power != 2 or kernel.alpha > MAX_ALPHA:
            return False
        squares = ((points - np.median(points, axis=0)) ** 2).sum(axis=1)
        return bool((kernel.gamma[y] * squares).max() <= WIDEST)

    def weights(self, queries: Floats) -> Floats:
        # One spare line: the product of a single one goes to another routine, with other roundings.
        extended = np.zeros((len(queries) + 1, len(self._terms)))
        centred = np.subtract(queries, self._centre, out=extended[:-1, :-2])
        extended[:-1, -2] = np.einsum("ij,ij->i", centred, centred)
        extended[:, -1] = 1
        weights = np.empty((len(extended), len(self._first_piece)))
        step = max(CELLS // self._terms.shape[1], 2)
        for start in range(0, len(queries), step):
            masses = extended[start : start + step] @ self._terms
            on_frame = np.subtract(1, np.exp(masses, out=masses), out=masses)
            logs = np.log(on_frame.reshape(len(masses), PIECE, -1).prod(axis=1))
            weights[start : start + step] = np.add.reduceat(logs, self._first_piece, axis=1)
        return np.abs(weights[:-1])
