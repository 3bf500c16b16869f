"""Ways to scale features. No one way suits all data, so cross-validation chooses among them."""

from __future__ import annotations

from enum import Enum

import numpy as np

from slimsvm.model.input_map import InputMap, compress
from slimsvm.runtime.arrays import Floats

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
        knee = _knees(X)
        X = compress(X, knee)
    centre, spread, limit = np.nanmean(X, axis=0), np.nanstd(X, axis=0), None
    if scaling is Scaling.RANGE:
        spread = (high - low)[features] / 4
    elif scaling is Scaling.COMMON:
        spread = np.full(len(features), np.sqrt(np.mean(spread**2)))
    elif scaling is not Scaling.STANDARD:
        centre, spread, limit = _central(X)
    return InputMap(features, centre, 1 / spread, knee if np.any(knee) else None, limit)


def unit_range(X: Floats) -> InputMap:
    """Each feature's range to (-1, 1), as LIBSVM's guide advises."""
    equal = fit_scaling(Scaling.RANGE, X)
    used = X[:, equal.features]
    middle = np.nan_to_num(np.fmin.reduce(used) + np.fmax.reduce(used)) / 2
    return InputMap(equal.features, middle, equal.scale / 2)


def _sample(X: Floats) -> Floats:
    return X[:: 1 + len(X) // MOST_ROWS]


def _quantile(X: Floats, share: float) -> Floats:
    """Of each column's numbers; NaN if it has none. NumPy's own loops over the columns."""
    ranked, last = np.sort(X, axis=0), (np.sum(~np.isnan(X), axis=0) - 1).clip(0)
    below, columns = (last * share).astype(np.intp), np.arange(X.shape[1])
    low, high = ranked[below, columns], ranked[np.minimum(below + 1, last), columns]
    return np.asarray(low + (high - low) * (last * share - below))


def _central(X: Floats) -> tuple[Floats, Floats, Floats]:
    """Centres, spreads, and limits in spreads. Spikes in a tenth of the rows move them little."""
    values = _sample(X)
    median = _quantile(values, 0.5)
    # Readings that mostly rest at one value are judged by those that do not.
    reach = 2 * _quantile(np.where(values == median, np.nan, np.abs(values - median)), 0.8)
    kept = np.clip(X, np.fmax(median - reach, -np.inf), np.fmin(median + reach, np.inf))
    centre, spread = np.nanmean(kept, axis=0), np.nanstd(kept, axis=0)
    return centre, spread, np.maximum(np.nanmax(np.abs(kept - centre), 0) / spread, CLIP_SPREADS)


def _knees(X: Floats) -> Floats:
    """The power of two that makes each feature most nearly normal, or 0 if none helps much.

    As for Box-Cox, the likelihood is -log(spread) plus the mean log slope of the compression.
    """
    values, found = _sample(X), np.zeros(X.shape[1])
    varied = np.sum(np.diff(np.sort(values, axis=0), axis=0) > 0, axis=0) >= 7
    values = values[:, varied]
    sizes, plain = np.where(values == 0, np.nan, np.abs(values)), np.nanstd(values, axis=0)
    least, most = (np.floor(np.log2(_quantile(sizes, share))) for share in (0.02, 0.95))
    knees = 2.0 ** np.clip(np.linspace(least - 1, most, 12).round(), -120, 110)
    gains = np.array(
        [
            np.log(plain / np.nanstd(compress(values, knee), axis=0))
            - np.log(2) * np.nanmean(np.floor(np.log2(np.maximum(np.abs(values) / knee, 1))), 0)
            for knee in knees
        ]
    )
    best = gains.argmax(axis=0), np.arange(values.shape[1])
    found[varied] = np.where(gains[best] > 0.1, knees[best], 0.0)
    return found
