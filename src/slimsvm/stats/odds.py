"""The chance of each class as softmax(slope * margin + offset), fitted to labelled rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from slimsvm.runtime.arrays import Floats, Ints

OFFSET_SPREAD = 2.0
"""The prior's standard deviation."""


@dataclass(frozen=True, eq=False)
class Odds:
    """A fit, and its negative log-likelihood."""

    slope: float
    offsets: Floats
    """[class]"""
    cost: float


def fit_odds(margins: Floats, y: Ints, weights: Floats, *, with_offsets: bool = True) -> Odds:
    """For `margins` [row, class] of rows with the classes `y` and `weights`, which are [row]."""
    classes = margins.shape[1]
    unit = np.median(np.abs(margins.max(axis=1))) + 1e-12
    margins = margins.astype(np.float64) / unit
    truth = np.eye(classes)[y]
    counts = weights[:, None] / weights.mean()

    def cost_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        slope, offsets = parameters[0], parameters[1:]
        log_chances = log_softmax(slope * margins + offsets, axis=1)
        excess = counts * (np.exp(log_chances) - truth)
        pull = offsets / OFFSET_SPREAD**2
        cost = pull @ offsets / 2 - np.sum(counts * truth * log_chances)
        return float(cost), np.r_[np.sum(excess * margins), pull + excess.sum(axis=0)]

    bounds = [(None, None)] + [(None, None) if with_offsets else (0, 0)] * classes
    start = np.zeros(1 + classes)
    found = minimize(cost_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds)
    return Odds(slope=float(found.x[0] / unit), offsets=found.x[1:], cost=float(found.fun))
