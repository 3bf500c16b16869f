"""A proven bound on the gap between an `IntegerModel` and the model that it was lowered from.

An integer model has no rounding left to bound: its scores are known exactly. What is in doubt is
the source's exact score, which interval arithmetic encloses.
"""

from __future__ import annotations

import numpy as np

from slimsvm.arrays import Floats
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.wide_model import WideModel
from slimsvm.parallel import Workers
from slimsvm.precision.enclosure import Enclosure, enclose, rounding_errors
from slimsvm.precision.formats import FloatFormat
from slimsvm.precision.intervals import SLACK

OTHER_ORDERS = 16
"""Room for programs that evaluate the source in double precision, but in another order."""


def enclose_integer(model: IntegerModel, X: Floats, workers: Workers) -> Enclosure:
    """In the source's units. It holds against the exact score, and against `source.scores`."""
    points = model.source.input_map(X)
    exact = enclose(model.source, points, points, rounding_errors(FloatFormat(53)), workers)
    scores = model.in_batches(model.score_batch, X, workers.jobs) * model.score_unit
    with np.errstate(invalid="ignore", over="ignore"):
        computed = model.source.in_batches(model.source.score_points, points)
        gap = np.maximum(
            scores - np.fmin(exact.low, computed), np.fmax(exact.high, computed) - scores
        )
        radius = gap + SLACK * (np.abs(scores) + gap) + OTHER_ORDERS * exact.radius
    if isinstance(model, WideModel) and model.direct:
        # Half a code in each reading leaves room for the sums that collapsed the model.
        radius += np.abs(model.vectors).sum(axis=1) * model.score_unit / 2
    return Enclosure(exact.low, exact.high, np.nan_to_num(radius, nan=np.inf, posinf=np.inf))
