"""Ways to scale features. No one way suits all data, so cross-validation chooses among them."""

from __future__ import annotations

from enum import Enum

import numpy as np

from slimsvm.arrays import Floats
from slimsvm.model.input_map import InputMap, compress

CLIP_SPREADS = 3.0
MOST_ROWS = 5000
"""Quantiles and knees come from this many rows at most, evenly spaced."""


class Scaling(Enum):
    STANDARD = "standard"
    """Unit variance."""
    RANGE = "range"
    """Equal ranges."""
    COMMON = "common"
    """One scale for all, for features that share a unit."""
    CLIPPED = "clipped"
    """Unit spread of the central rows, and clipped, so that spikes count for little."""
    LOGARITHMIC = "logarithmic"
    """As clipped, after heavy-tailed features are compressed."""


def fit_scaling(scaling: Scaling, X: Floats) -> InputMap:
    """Constant features are left out. At least one feature is always kept."""
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    features = np.flatnonzero(high > low)
    if not len(features):
        return InputMap(np.zeros(1, np.intp), np.zeros(1), np.ones(1))
    X, knee = X[:, features], None
    if scaling is Scaling.LOGARITHMIC:
        knee = np.array([_knee(column) for column in X.T])
        X = compress(X, knee)
    centre, spread, limit = np.nanmean(X, axis=0), np.nanstd(X, axis=0), None
    if scaling is Scaling.RANGE:
        spread = (high - low)[features] / 4
    elif scaling is Scaling.COMMON:
        spread = np.full(len(features), np.sqrt(np.mean(spread**2)))
    elif scaling is not Scaling.STANDARD:
        centre, spread, limit = np.array([_central(column) for column in X.T]).T
    return InputMap(features, centre, 1 / spread, knee if np.any(knee) else None, limit)


def _sample(column: Floats) -> Floats:
    values = column[~np.isnan(column)]
    return values[:: 1 + len(values) // MOST_ROWS]


def _central(column: Floats) -> tuple[float, float, float]:
    """Centre, spread, and the limit in spreads. Spikes in a tenth of the rows move them little."""
    values = _sample(column)
    median = np.median(values)
    # Readings that mostly rest at one value are judged by those that do not.
    moved = values[values != median]
    if not len(moved):
        moved = column[np.abs(column - median) > 0]
    reach = 2 * np.quantile(np.abs(moved - median), 0.8)
    kept = np.clip(column, median - reach, median + reach)
    centre, spread = float(np.nanmean(kept)), float(np.nanstd(kept))
    farthest = float(np.nanmax(np.abs(kept - centre)))
    return centre, spread, max(farthest / spread, CLIP_SPREADS)


def _knee(column: Floats) -> float:
    """The power of two that makes the feature most nearly normal, or 0 if none helps much.

    As for Box-Cox, the likelihood is -log(spread) plus the mean log slope of the compression.
    """
    values = _sample(column)
    sizes = np.abs(values[values != 0])
    if len(np.unique(values)) < 8:
        return 0.0
    least, most = np.floor(np.log2(np.quantile(sizes, [0.02, 0.95])))
    knees = 2.0 ** np.unique(np.clip(np.linspace(least - 1, most, 12).round(), -120, 110))
    octaves = np.floor(np.log2(np.maximum(np.abs(values)[:, None] / knees, 1)))
    spread = compress(values[:, None], knees).std(axis=0)
    gain = np.log(values.std() / spread) - np.log(2) * octaves.mean(axis=0)
    return float(knees[gain.argmax()]) if gain.max() > 0.1 else 0.0
