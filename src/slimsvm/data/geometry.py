"""Distances between rows, for the tests that find which rows depend on each other."""

from __future__ import annotations

import numpy as np

from slimsvm.runtime.arrays import Floats, Ints

_SCALE_ROWS = 5000
_TAIL = 0.01
_FARTHEST = 1000.0
"""In spreads. It keeps the digits of expanded distances."""


def standardised(X: Floats, like: Floats | None = None) -> Floats:
    """X as float32, with the centre and unit spread of the rows `like`, or else of its own.

    Each feature's outer hundredths do not count toward its spread, so that a spike cannot make all
    other rows look alike. A missing reading is the centre, and a constant feature is 0.
    """
    rows = X if like is None else like
    rows = rows[:: 1 + len(rows) // _SCALE_ROWS]
    known = np.isfinite(rows)
    if not known.all():
        mean = np.where(known, rows, 0).sum(axis=0) / known.sum(axis=0).clip(1)
        rows = np.where(known, rows, mean)
    rows = np.sort(np.asfortranarray(rows), axis=0)  # quicker than the quantiles' own search
    clipped = np.clip(rows, *np.quantile(rows, [_TAIL, 1 - _TAIL], axis=0))
    rarely_varies = np.ptp(clipped, axis=0) == 0
    spread = np.where(rarely_varies, rows.std(axis=0), clipped.std(axis=0))
    spread[np.ptp(rows, axis=0) == 0] = np.inf
    centre = clipped.mean(axis=0)
    points = np.empty(X.shape, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(X), _SCALE_ROWS):
            batch = slice(start, start + _SCALE_ROWS)
            points[batch] = (X[batch] - centre) / spread
    points[np.isnan(points)] = 0
    return points.clip(-_FARTHEST, _FARTHEST, out=points)


def squared_distances(first: Floats, second: Floats) -> Floats:
    """[row of first, row of second], from standardised points."""
    a, b = first.astype(np.float64), second.astype(np.float64)
    # |a|^2 - 2 a.b + |b|^2, as one product.
    left = np.column_stack([a, np.einsum("ij,ij->i", a, a), np.ones(len(a))])
    right = np.column_stack([-2 * b, np.ones(len(b)), np.einsum("ij,ij->i", b, b)])
    squares = left @ right.T
    return np.asarray(squares.clip(min=0, out=squares))


def paired_distances(points: Floats, first: Ints, second: Ints) -> Floats:
    """The squared distance between each row in `first` and its partner in `second`."""
    return np.asarray(np.square(points[first] - points[second], dtype=np.float64).sum(axis=1))
