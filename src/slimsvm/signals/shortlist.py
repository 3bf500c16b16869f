"""Picking the features that tell most of the class for their price.

Forward selection for ridge regression on the classes' indicators. With G the features' covariance
plus a ridge, and B their covariance with the indicators, both given the features picked so far,
feature j would explain |B_j|^2 / G_jj more. A step takes the most for each byte that it adds, and
updates G and B as a Cholesky step does.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.model.prices import Prices
from slimsvm.runtime.arrays import Floats, Ints

RIDGE = 0.05
"""Of a feature's variance. It keeps the pick from leaning on small differences of near twins."""
MOST_SPREADS = 4.0
"""Standardised features are clipped here, so that a few odd windows pick nothing."""
MOST_ROWS = 4000


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Call it on training rows for the indices of up to `count` of their features."""

    prices: Prices
    count: int
    patience: float = 0.0
    """Bytes added to every price, since a cheap feature that explains little also makes the
    classifier worse."""

    def __call__(self, data: Dataset) -> Ints:
        """In rising order."""
        data = data.take(np.arange(0, len(data), 1 + (len(data) - 1) // MOST_ROWS))
        points, targets = _weighted(data)
        explained = (points.T @ targets).astype(np.float64)
        variances = np.einsum("ij,ij->j", points, points).astype(np.float64) + RIDGE
        available = variances > RIDGE
        added = self.prices.own + self.prices.needs @ self.prices.parts
        paid = np.zeros(len(self.prices.parts), bool)
        picked: list[int] = []
        factors = np.empty((0, len(variances)))
        while len(picked) < self.count and available.any():
            gains = np.square(explained).sum(axis=1) / variances.clip(min=RIDGE)
            best = int(np.argmax(np.where(available, gains / (self.patience + added), -1)))
            spread = np.sqrt(variances[best])
            factor = (points.T @ points[:, best] - factors.T @ factors[:, best]) / spread
            explained -= np.outer(factor, explained[best] / spread)
            variances -= factor**2
            factors = np.vstack([factors, factor])
            new_parts = self.prices.needs[best] & ~paid
            added -= self.prices.needs[:, new_parts] @ self.prices.parts[new_parts]
            paid |= new_parts
            available[best] = False
            picked.append(best)
        return np.sort(picked or [0])


def _weighted(data: Dataset) -> tuple[Floats, Floats]:
    """Standardised features and centred indicators, such that products are weighted covariances."""
    shares = (data.weights / data.weights.sum()).astype(np.float32)
    points = (data.X - data.X[0]).astype(np.float32)
    points -= shares @ points
    spreads = np.sqrt(shares @ np.square(points))
    points /= np.where(spreads > 0, spreads, np.inf)
    np.clip(points, -MOST_SPREADS, MOST_SPREADS, out=points)
    points -= shares @ points
    indicators = np.eye(data.classes, dtype=np.float32)[data.y]
    # A class counts by the root of its size, so that a rare one still gets features of its own.
    sizes = shares @ indicators
    targets = (indicators - sizes) / np.sqrt(np.sqrt(sizes.clip(min=1e-9)))
    roots = np.sqrt(shares)[:, None]
    return points * roots, targets * roots
