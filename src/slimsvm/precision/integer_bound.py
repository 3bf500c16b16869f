"""A proven bound on the gap between an `IntegerModel` and the model that it was lowered from.

An integer model has no rounding left to bound: its scores are known exactly. What is in doubt is
the source's exact score, which interval arithmetic encloses.
"""

from __future__ import annotations

import numpy as np

from slimsvm.model.gaussian import DOUBLE_ROUNDING
from slimsvm.model.input_map import MOST_COORDINATE, InputMap
from slimsvm.model.integer_model import IntegerModel
from slimsvm.precision.enclosure import Enclosure, enclose, rounding_errors
from slimsvm.precision.formats import DOUBLE_PRECISION, FloatFormat
from slimsvm.precision.intervals import SLACK
from slimsvm.runtime.arrays import Floats
from slimsvm.runtime.parallel import Workers

MAP_ROUNDINGS = 1024
"""Allowed to another program's scalers, and to folding them into one input map."""


def _map_error(input_map: InputMap, X: Floats) -> Floats:
    """[row, dimension] how far another program's mapped point is assumed to lie from ours.

    It may scale before it subtracts, as MinMaxScaler does, or project before it subtracts, as PCA
    does. Its roundings are then relative to the terms, however far those cancel.
    """
    limit = MOST_COORDINATE if input_map.limit is None else input_map.limit
    sizes = np.minimum(np.abs(input_map.unclipped(X)), limit)
    sizes += 2 * np.abs(input_map.centre * input_map.scale)
    roundings = MAP_ROUNDINGS
    if input_map.matrix is not None:
        sizes = sizes @ np.abs(input_map.matrix).T
        roundings += 2 * len(input_map.features)
    if input_map.offset is not None:
        sizes += np.abs(input_map.offset)
    return np.asarray(roundings * DOUBLE_ROUNDING * sizes)


def enclose_integer(model: IntegerModel, X: Floats, workers: Workers) -> Enclosure:
    """In the source's units. It holds against the exact score, against `source.scores`, and against
    any program in double precision whose mapped point is within `_map_error` of the source's."""
    source = model.source
    points = source.input_map(X)
    scores = model.in_batches(model.score_batch, X, workers.jobs) * model.score_unit
    with np.errstate(invalid="ignore", over="ignore"):
        doubt = _map_error(source.input_map, X)
        doubles = rounding_errors(FloatFormat(DOUBLE_PRECISION))
        exact = enclose(source, points - doubt, points + doubt, doubles, workers)
        gap = np.maximum(scores - exact.low, exact.high - scores)
        radius = gap + SLACK * (np.abs(scores) + gap) + exact.radius
    if source.is_collapsed:
        # The vectors that were summed into this model are gone, so this is a margin and no proof:
        # half a code in each reading, for the rounding of those sums.
        radius += np.abs(model.vectors).sum(axis=1) * model.score_unit / 2
    return Enclosure(exact.low, exact.high, np.nan_to_num(radius, nan=np.inf, posinf=np.inf))
