"""Measuring distance in units of how normal rows differ from their neighbours.

A whitening matrix W makes those differences uncorrelated, with unit variance. In its triangular
form, each row takes from one feature what the earlier features explain of it. The best one or two
of those explain most, and cost a few bytes a feature where all would cost a byte a pair.
"""

from __future__ import annotations

import numpy as np

from slimsvm.runtime.arrays import Floats

RIDGE = 0.02
RIDGE_PER_FEATURE_A_ROW = 0.5
"""The ridge is in units of the mean variance, and grows as features outnumber the rows."""
LEAST_VARIANCE = 1e-4
"""Of scaled features, for rows that are all copies of a few."""


def covariance_of(differences: Floats) -> Floats:
    """[feature, feature] of `differences` [row, feature] about zero, safe to invert."""
    rows, features = differences.shape
    covariance = differences.T @ differences / rows
    ridge = RIDGE + RIDGE_PER_FEATURE_A_ROW * features / rows
    variance = max(np.trace(covariance) / features, LEAST_VARIANCE)
    return np.asarray(covariance + ridge * variance * np.eye(features))


def whitening(covariance: Floats) -> Floats:
    """[feature, feature] the whole matrix."""
    return np.linalg.inv(np.linalg.cholesky(covariance))


def sparse_whitening(covariance: Floats, terms: int) -> Floats:
    """[feature, feature] with a positive diagonal, and at most `terms` other entries in a row."""
    matrix = np.zeros_like(covariance)
    order = _chained(covariance)
    for place, feature in enumerate(order):
        sources = _best_sources(covariance, feature, order[:place], terms)
        shared = covariance[sources, feature]
        factors = np.linalg.solve(covariance[np.ix_(sources, sources)], shared)
        spread = np.sqrt(covariance[feature, feature] - factors @ shared)
        matrix[feature, feature] = 1 / spread
        matrix[feature, sources] = -factors / spread
    return matrix


def _chained(covariance: Floats) -> list[int]:
    """Each next feature is the one most like an earlier one, as a maximum spanning tree grows."""
    spreads = np.sqrt(np.diag(covariance))
    likeness = np.abs(covariance / spreads / spreads[:, None])
    order = [int(likeness.sum(axis=1).argmax())]
    closest = np.zeros(len(covariance))
    while len(order) < len(covariance):
        closest = np.maximum(closest, likeness[order[-1]])
        closest[order] = -1
        order.append(int(closest.argmax()))
    return order


def _best_sources(covariance: Floats, feature: int, earlier: list[int], terms: int) -> list[int]:
    """By forward selection among the `earlier` features."""
    among = [*earlier, feature]
    left = covariance[np.ix_(among, among)]
    picks: list[int] = []
    for _ in range(min(terms, len(earlier))):
        gains = left[-1, :-1] ** 2 / np.maximum(np.diag(left)[:-1], np.finfo(float).eps)
        gains[picks] = -1
        picks.append(best := int(gains.argmax()))
        left = left - np.outer(left[best], left[best]) / left[best, best]
    return [earlier[pick] for pick in picks]
