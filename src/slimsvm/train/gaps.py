"""Bringing far rows near enough for float32, without changing a Gaussian kernel."""

from __future__ import annotations

import math

import numpy as np

from slimsvm.runtime.arrays import Floats
from slimsvm.runtime.simd import LEAST_EXPONENT

HARMLESS_SPAN = 8
"""In gaps. A feature that spans no more loses too few digits to be worth sorting."""


def with_gaps_closed(X: Floats, least_gamma: float) -> Floats:
    """[row, feature] with the same kernel matrix as X, for this gamma and every larger one.

    The solver's kernel has faded to its floor across a gap of a certain width in any one feature.
    Wider gaps shrink to that width, and the rows between two gaps keep their differences.
    """
    gap = math.sqrt(-LEAST_EXPONENT / least_gamma) if least_gamma else math.inf
    wide = np.flatnonzero(X.max(axis=0) > X.min(axis=0) + HARMLESS_SPAN * gap)
    closed = X.astype(np.float64) if len(wide) else X
    for feature in wide:
        values, place = np.unique(closed[:, feature], return_inverse=True)
        steps = np.minimum(np.diff(values), gap)
        closed[:, feature] = np.r_[0, np.cumsum(steps)][place]
    return closed
