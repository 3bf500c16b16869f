"""A proven bound on the gap between an `IntegerModel` and the model that it was lowered from.

The integer model is not run. Its codes are enclosed from the real-valued scaling that the encoder
approximates, and the enclosure is carried through steps that are all monotone.
"""

from __future__ import annotations

import numpy as np

from slimsvm.arrays import Floats, Ints
from slimsvm.model.encoder import NO_KNEE
from slimsvm.model.input_map import compress
from slimsvm.model.integer_model import IntegerModel
from slimsvm.parallel import Workers
from slimsvm.precision.enclosure import Enclosure, enclose, rounding_errors
from slimsvm.precision.formats import FloatFormat
from slimsvm.precision.intervals import SLACK


def _code_range(model: IntegerModel, X: Floats) -> tuple[Ints, Ints]:
    encoder = model.encoder
    knee = np.where(encoder.knee == NO_KNEE, 0.0, np.ldexp(1.0, encoder.knee - 127))
    x, gain = X[:, encoder.features], encoder.codes_per_unit
    with np.errstate(over="ignore", invalid="ignore"):
        # Readings past float32's range become infinite, and all past 2^31 codes saturate.
        x = np.where(np.abs(x) > np.finfo(np.float32).max, x * np.inf, x)
        scaled = np.clip(compress(x, knee) * gain, -(2.0**31), 2.0**31)
    # Half a code; float32's rounding of the reading; the bits dropped past the knee; subnormals.
    doubt = 0.5 + np.abs(scaled) * 2.0**-23 + gain * (knee * 2.0**-14 + 2.0**-125) + 1e-9
    # The shift's floor caps a magnitude somewhere past 2^21 times the gain's mantissa.
    cap = encoder.gain * 2.0 ** (29 - encoder.gain_bits) * np.where(knee > 0, 2.0**-8, 1)
    low, high = (
        np.minimum(np.ceil(scaled - doubt), cap // 1),
        np.maximum(np.floor(scaled + doubt), -(cap // 1)),
    )
    low, high = (
        np.nan_to_num(np.clip(end - encoder.offset, -encoder.limit, encoder.limit))
        for end in (low, high)
    )
    return low.astype(np.int64), high.astype(np.int64)


def _point_range(model: IntegerModel, low: Ints, high: Ints) -> tuple[Ints, Ints]:
    if model.projection is None:
        return low, high
    matrix, shift, limit = model.projection.matrix, model.projection.shift, model.code_limit
    rising, falling = np.maximum(matrix, 0).T, np.minimum(matrix, 0).T
    sums = np.array([low @ rising + high @ falling, high @ rising + low @ falling])
    least, most = np.clip((sums + (1 << shift >> 1)) >> shift, -limit, limit)
    return least, most


def _score_range(model: IntegerModel, low: Ints, high: Ints) -> Ints:
    """[row, 2, score] for boxes of codes."""
    low, high = _point_range(model, low, high)
    nearest = np.zeros((len(low), len(model.vectors)), np.int64)
    farthest = nearest.copy()
    for least, most, entries in zip(low.T, high.T, model.vector_codes.T, strict=True):
        above, below = least[:, None] - entries, entries - most[:, None]
        nearest += np.maximum(np.maximum(above, below), 0) ** 2
        farthest += np.minimum(above, below) ** 2
    weakest, strongest = model.activation(farthest), model.activation(nearest)
    rising, falling = np.maximum(model.weights, 0), np.minimum(model.weights, 0)
    ends = [
        model.rule.weigh(with_rising, rising) + model.rule.weigh(with_falling, falling) + model.bias
        for with_rising, with_falling in ((weakest, strongest), (strongest, weakest))
    ]
    return np.stack(ends, axis=1)


def enclose_integer(model: IntegerModel, X: Floats, workers: Workers) -> Enclosure:
    """In the source's units."""
    points = model.source.input_map(X)
    exact = enclose(model.source, points, points, rounding_errors(FloatFormat(53)), workers)
    ends = model.in_batches(lambda rows: _score_range(model, *_code_range(model, rows)), X)
    low, high = ends[:, 0] * model.score_unit, ends[:, 1] * model.score_unit
    gap = np.maximum(high - exact.low, exact.high - low)
    # The radius of doubles is added too, so that the bound also holds against `source.scores`.
    slack = SLACK * (np.abs(low) + np.abs(high) + gap) + exact.radius
    return Enclosure(exact.low, exact.high, np.nan_to_num(gap + slack, nan=np.inf, posinf=np.inf))
