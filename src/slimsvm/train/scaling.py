"""Ways to scale features. No one way suits all data, so cross-validation chooses among them."""

from __future__ import annotations

from enum import Enum

import numpy as np

from slimsvm.model.input_map import InputMap, compress
from slimsvm.runtime.arrays import Floats

SPREADS_PER_RANGE = 4
"""A feature's range counts as this many standard deviations."""
CENTRAL_SHARE = 0.8
"""The central rows lie within twice the distance from the median that holds this share of rows."""
CLIP_SPREADS = 3.0
"""No feature is clipped nearer to its centre than this."""
MOST_ROWS = 5000
"""Quantiles and knees come from this many rows at most, evenly spaced."""

FEWEST_LEVELS = 8
"""A feature with fewer distinct values is not compressed."""
KNEE_QUANTILES = 0.02, 0.95
KNEES_TRIED = 12
"""They are spread between those two quantiles of a feature's sizes."""
KNEE_EXPONENTS = -120, 110
"""The least and the most, well within float32."""
LEAST_KNEE_GAIN = 0.1
"""In log-likelihood per row: what compression must gain."""


class Scaling(Enum):
    """How `fit_scaling` brings features to a common size."""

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
    """The input map that scales rows like X [row, feature]. NaN counts as missing.

    Constant features are left out. At least one feature is always kept.
    """
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    features = np.flatnonzero(high > low)
    if not len(features):
        return InputMap(features=np.zeros(1, np.intp), centre=np.zeros(1), scale=np.ones(1))
    X = X[:, features]
    knee = None
    if scaling is Scaling.LOGARITHMIC:
        knee = _knees(X)
        X = compress(X, knee)
    centre = np.nanmean(X, axis=0)
    spread = np.nanstd(X, axis=0)
    limit = None
    if scaling is Scaling.RANGE:
        spread = (high - low)[features] / SPREADS_PER_RANGE
    elif scaling is Scaling.COMMON:
        spread = np.full(len(features), np.sqrt(np.mean(spread**2)))
    elif scaling is not Scaling.STANDARD:
        centre, spread, limit = _central(X)
    return InputMap(features, centre, 1 / spread, knee=knee if np.any(knee) else None, limit=limit)


def unit_range(X: Floats) -> InputMap:
    """Each feature's range to (-1, 1), as LIBSVM's guide advises."""
    equal = fit_scaling(Scaling.RANGE, X)
    used = X[:, equal.features]
    middle = np.nan_to_num(np.fmin.reduce(used) + np.fmax.reduce(used)) / 2
    return InputMap(equal.features, middle, equal.scale / (SPREADS_PER_RANGE / 2))


def _sample(X: Floats) -> Floats:
    return X[:: 1 + len(X) // MOST_ROWS]


def _quantile(X: Floats, share: float) -> Floats:
    """Of each column's numbers; NaN if it has none. NumPy's own loops over the columns."""
    ranked = np.sort(X, axis=0)  # NaN comes last
    last = (np.sum(~np.isnan(X), axis=0) - 1).clip(0)
    below = (last * share).astype(np.intp)
    above = np.minimum(below + 1, last)
    columns = np.arange(X.shape[1])
    low, high = ranked[below, columns], ranked[above, columns]
    return np.asarray(low + (high - low) * (last * share - below))


def _central(X: Floats) -> tuple[Floats, Floats, Floats]:
    """Centres, spreads, and limits in spreads. Spikes in a tenth of the rows move them little."""
    values = _sample(X)
    median = _quantile(values, 0.5)
    # Readings that mostly rest at one value are judged by those that do not.
    distances = np.where(values == median, np.nan, np.abs(values - median))
    radius = 2 * _quantile(distances, CENTRAL_SHARE)
    kept = np.clip(X, np.fmax(median - radius, -np.inf), np.fmin(median + radius, np.inf))
    centre = np.nanmean(kept, axis=0)
    spread = np.nanstd(kept, axis=0)
    farthest = np.nanmax(np.abs(kept - centre), axis=0)
    return centre, spread, np.maximum(farthest / spread, CLIP_SPREADS)


def _knees(X: Floats) -> Floats:
    """The power of two that makes each feature most nearly normal, or 0 if none helps much.

    As for Box-Cox, the likelihood is -log(spread) plus the mean log slope of the compression.
    """
    values = _sample(X)
    levels = 1 + np.sum(np.diff(np.sort(values, axis=0), axis=0) > 0, axis=0)
    varied = levels >= FEWEST_LEVELS
    values = values[:, varied]
    sizes = np.where(values == 0, np.nan, np.abs(values))
    least, most = (np.floor(np.log2(_quantile(sizes, share))) for share in KNEE_QUANTILES)
    knees = 2.0 ** np.clip(np.linspace(least - 1, most, KNEES_TRIED).round(), *KNEE_EXPONENTS)
    plain_spread = np.nanstd(values, axis=0)

    def gain(knee: Floats) -> Floats:
        narrowing = np.log(plain_spread / np.nanstd(compress(values, knee), axis=0))
        # The slope halves with each octave above the knee.
        octaves = np.floor(np.log2(np.maximum(np.abs(values) / knee, 1)))
        return np.asarray(narrowing - np.log(2) * np.nanmean(octaves, axis=0))

    gains = np.array([gain(knee) for knee in knees])
    best = gains.argmax(axis=0), np.arange(values.shape[1])
    found = np.zeros(X.shape[1])
    found[varied] = np.where(gains[best] > LEAST_KNEE_GAIN, knees[best], 0.0)
    return found
