"""Rows that exercise every branch of the generated code."""

from __future__ import annotations

import numpy as np

from slimsvm.arrays import Floats
from slimsvm.data.splits import rank_in_class
from slimsvm.model.integer_model import IntegerModel

_FLOAT32 = np.finfo(np.float32)
EXTREMES = np.array(
    [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-40, _FLOAT32.tiny, _FLOAT32.max, _FLOAT32.min]
)


def rows_in_range(model: IntegerModel, count: int) -> Floats:
    """Seeded rows inside the training range, for when no real ones are at hand."""
    shape = (count, len(model.schema.features))
    return np.random.default_rng(0).uniform(model.training_low, model.training_high, shape)


def extreme_rows(model: IntegerModel, ordinary: Floats, mixed: int) -> Floats:
    """A row of each extreme value, the range's corners, and ordinary rows with extremes in them."""
    random, features = np.random.default_rng(0), ordinary.shape[1]
    low, high = model.training_low, model.training_high
    corners = np.array([low, high, low - 3 * (high - low), high + 3 * (high - low)])
    rows = ordinary[np.arange(mixed) % len(ordinary)]
    spoilt = random.random(rows.shape) < 1 / features + 0.1
    rows = np.where(spoilt, random.choice(EXTREMES, rows.shape), rows)
    return np.vstack([np.repeat(EXTREMES[:, None], features, axis=1), corners, rows])


def spread_rows(model: IntegerModel, X: Floats, count: int) -> Floats:
    """Up to `count` of the rows, taken from each predicted class in turn."""
    X = X[:: 1 + len(X) // 2000]
    predicted = model.class_indices(X)
    return X[np.lexsort((predicted, rank_in_class(predicted)))[:count]]
