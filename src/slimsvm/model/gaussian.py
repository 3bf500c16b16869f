"""The Gaussian kernel in double precision, wherever rows and vectors lie.

One matrix product gives the exponents, as -t = 2 gamma x.v - gamma |x|^2 - gamma |v|^2. That sum
cancels: with a^2 = gamma |x|^2 it errs by at most g (2 a + sqrt t)^2 <= g (8 a^2 + 2 t), where g is
a rounding for each term. A far vector therefore harms no row that is near the origin. So the origin
moves among the vectors, and rows that are still far from it get their distances from differences.
"""

from __future__ import annotations

import numpy as np

from slimsvm.model.far import central_point
from slimsvm.runtime.arrays import Floats, Ints

DOUBLE_ROUNDING = 2.0**-53
FAR = 2.0**14
"""A row is far from the origin if its a^2 is past this."""
UNDERFLOW = 750.0
"""exp(-t) is 0 in double precision from before this t on."""
DIFFERENCES = 2**16
"""Values held at once."""


class Gaussian:
    """exp(-gamma |x - v|^2) for fixed vectors [vector, dimension], as a function of the rows."""

    def __init__(self, gamma: float, vectors: Floats) -> None:
        self.gamma = gamma
        self.vectors = vectors
        self.origin = central_point(vectors)
        centred = vectors - self.origin
        with np.errstate(over="ignore"):
            self._squares = gamma * np.einsum("ij,ij->i", centred, centred)
            self._doubled = 2 * gamma * centred.T
        self._doubled[:, np.isinf(self._squares)] = 0  # or inf - inf would be NaN
        self._growth = (vectors.shape[1] + 8) * DOUBLE_ROUNDING

    def __call__(self, rows: Floats) -> Floats:
        """[row, vector] for [row, dimension]."""
        centred = rows - self.origin
        squares = self.gamma * np.einsum("ij,ij->i", centred, centred)
        exponents = centred @ self._doubled
        exponents -= squares[:, None]
        exponents -= self._squares
        (far,) = (squares > FAR).nonzero()
        if len(far):
            faded = exponents[far] < -UNDERFLOW - 8 * self._growth * squares[far, None]
            among_far, vector = np.divmod(np.flatnonzero(~faded), len(self.vectors))
            row = far[among_far]
            exponents[row, vector] = -self.gamma * self._distances(rows, row, vector)
        return np.asarray(np.exp(np.minimum(exponents, 0, out=exponents), out=exponents))

    def _distances(self, rows: Floats, row: Ints, vector: Ints) -> Floats:
        """[pair] the squared distance from rows[row] to vectors[vector], from differences."""
        distances = np.empty(len(row))
        step = 1 + DIFFERENCES // rows.shape[1]
        for start in range(0, len(row), step):
            part = slice(start, start + step)
            differences = rows.take(row[part], axis=0) - self.vectors.take(vector[part], axis=0)
            distances[part] = np.einsum("ij,ij->i", differences, differences)
        return distances

    def cancellation(self, low: Floats, high: Floats) -> Floats:
        """[box] bounds 8 g a^2 wherever the product is used, from low to high [box, dimension]."""
        corner = np.maximum(high - self.origin, self.origin - low)
        with np.errstate(over="ignore", invalid="ignore"):
            squares = self.gamma * np.einsum("ij,ij->i", corner, corner)
        return np.asarray(8 * self._growth * np.fmin(squares, FAR))
