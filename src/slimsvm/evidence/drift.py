"""Which of a model's features no longer look as they did in training.

A model keeps no training rows. It knows each feature's range, and a designed one also its centre.
New data may hold the classes in another mix, which moves every mean and is no drift. But whatever
the mix, the training centre lies between the classes' own centres. So a feature has moved only if
all of those now lie on one side of it.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slimsvm.model.confidence import LeadConfidence
from slimsvm.model.decision import RuleKind
from slimsvm.model.encoder import ordered_bits
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.record import Record

FEWEST_READINGS = 10
MOST_ROWS = 20_000
"""More are thinned out evenly."""
MOST_OUTSIDE = 0.1
"""The share of a feature's readings that may lie outside its training range."""
MOST_SHIFT = 0.12
"""The share of that range by which its centre may move: for a bell curve, 0.7 deviations."""
STANDARD_ERRORS = 3
"""Both must be passed by so many, so that few rows raise no alarm."""
_MEDIAN_ERROR = 1.25
"""A median's standard error, over a mean's."""


class DriftKind(StrEnum):
    """How a feature differs from training. The first that applies is given."""

    MISSING = "missing"
    STUCK = "stuck"
    OUTSIDE = "outside"
    MOVED = "moved"


@dataclass(frozen=True, eq=False, kw_only=True)
class Drift(Record):
    """One feature that has drifted."""

    feature: str
    kind: DriftKind
    outside: float
    """The share of its readings that lie outside the training range."""
    shift: float
    """How far its centre has moved at least, as a share of that range. Negative is down."""
    median: float | None
    training_range: list[float]


def drifted(model: IntegerModel, X: Floats, y: Ints) -> list[Drift] | None:
    """Those of the features that a model of rows reads, from the worst. None for too few rows.

    Parameters
    ----------
    X, y : [row, feature] and [row], of the classes that the model was trained on.
    """
    step = 1 + len(X) // MOST_ROWS
    X, y = X[::step], y[::step]
    if len(X) < FEWEST_READINGS:
        return None
    shifts = _shifts(model, X, y)
    found = [_drift(model, at, X[:, at], shifts[at]) for at in model.read_features]
    return sorted(
        (each for each in found if each),
        key=lambda each: (each.kind is DriftKind.MOVED, -each.outside, -abs(each.shift)),
    )


def _drift(model: IntegerModel, feature: int, column: Floats, shift: float) -> Drift | None:
    low, high = model.training_low[feature], model.training_high[feature]
    readings = column[~np.isnan(column)]
    ranks = ordered_bits(readings)  # as the chip compares them
    least, most = ordered_bits(np.array([low, high]))
    count = max(1, len(readings))
    outside = float(np.sum((ranks < least) | (ranks > most)) / count)
    chance = STANDARD_ERRORS * np.sqrt(MOST_OUTSIDE * (1 - MOST_OUTSIDE) / count)
    if not len(readings):
        kind = DriftKind.MISSING
    elif len(readings) < FEWEST_READINGS:
        return None
    # A feature that counts rare events rests at an end of its range.
    elif np.ptp(ranks) == 0 and ranks[0] not in (least, most):
        kind = DriftKind.STUCK
    elif outside > MOST_OUTSIDE + chance:
        kind = DriftKind.OUTSIDE
    elif abs(shift) > MOST_SHIFT:
        kind = DriftKind.MOVED
    else:
        return None
    finite = readings[np.isfinite(readings)]
    return Drift(
        feature=model.schema.features[feature],
        kind=kind,
        outside=outside,
        shift=float(shift),
        median=float(np.median(finite)) if len(finite) else None,
        training_range=[float(low), float(high)],
    )


def _shifts(model: IntegerModel, X: Floats, y: Ints) -> Floats:
    """[feature] as in `Drift`. It is 0 wherever that cannot be told."""
    shifts = np.zeros(X.shape[1])
    classes = 1 if model.source.one_class else model.rule.classes
    # An import's scaler may centre on anything.
    is_designed = (
        isinstance(model.calibration, LeadConfidence) or model.rule.kind is RuleKind.NEAREST
    )
    if not is_designed or np.bincount(y, minlength=classes).min() < FEWEST_READINGS:
        return shifts
    scaler = model.source.input_map
    ends = np.array([model.training_low, model.training_high])
    z = scaler.unclipped(X.clip(*ends))  # in which the training centre is 0
    lowest, highest = np.inf, -np.inf
    for label in range(classes):
        own = z[y == label]
        centres = np.array([own.mean(axis=0), np.median(own, axis=0)])  # a scaler takes either
        doubt = STANDARD_ERRORS * _MEDIAN_ERROR * own.std(axis=0) / np.sqrt(len(own))
        lowest = np.minimum(lowest, centres.min(axis=0) - doubt)
        highest = np.maximum(highest, centres.max(axis=0) + doubt)
    low, high = scaler.unclipped(ends)
    moved = np.clip(0, lowest, highest)
    shifts[scaler.features] = np.divide(moved, high - low, out=0 * moved, where=high != low)
    return shifts
