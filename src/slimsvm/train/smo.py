"""Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin, 2005).

A burst works on a float32 copy of the residuals, centred and scaled to the gap. The caller then
recomputes them in double precision, so rounding here costs iterations but never accuracy.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from slimsvm.runtime.arrays import Floats
from slimsvm.runtime.simd import (
    LANES,
    Vector,
    doubles,
    inline,
    inner,
    lane_numbers,
    largest,
    load,
    maximum,
    minimum,
    singles,
    smallest,
    store,
    where_greater,
)
from slimsvm.train.dual import BOUND_SLACK, Dual
from slimsvm.train.rows import KernelRows, fetch

BLOCKED = 1e30
"""Added to a residual to keep a multiplier at its bound out of a search."""
AIM = 0.98
"""A burst aims at this share of the tolerance, so that the exact gap meets it too."""
LEAST_GOAL = 1e-5
"""Relative to the gap at a burst's start: float32 can resolve little less."""
LEAST_CURVATURE = 1e-20
"""Stands in for the curvature between two rows that are the same."""


class Burst(NamedTuple):
    """The float32 working arrays of a burst, each [column]."""

    residual: Floats  # less its group's level, over the gap at the burst's start
    no_rise: Floats  # BLOCKED where beta is at its upper bound, else 0
    no_fall: Floats  # BLOCKED where beta is at its lower bound, else 0


@inline
def _arg_largest(values: Vector, columns: Vector) -> tuple[float, int]:
    best = largest(values)
    return best, int(smallest(where_greater(best, values, np.inf, columns)))


@inner
def run_burst(
    rows: KernelRows,
    dual: Dual,
    burst: Burst,
    gap: float,
    tolerance: float,
    limit: int,
    patience: float,
) -> tuple[int, int]:
    """Iterate until the gap is within tolerance, or for `limit` steps.

    Steps that leave both multipliers free are the ones that a Newton step would save: the burst
    also ends after `patience` of those. Returns the steps taken, and how many were of that kind.
    """
    r, no_rise, no_fall = burst
    beta, lower, upper, spans = dual.beta, dual.lower, dual.upper, dual.spans
    values, diagonal = rows.values, rows.diagonal
    width = values.shape[1]
    for span in range(2):
        for k in range(spans[span, 0], spans[span, 1], LANES):
            store(r, k, singles((load(dual.residual, k) - dual.level[span]) * (1 / gap)))
            at = load(beta, k)
            blocked = doubles(BLOCKED)
            store(no_rise, k, singles(where_greater(load(upper, k), at, 0.0, blocked)))
            store(no_fall, k, singles(where_greater(at, load(lower, k), 0.0, blocked)))
    goal = max(AIM * tolerance / gap, LEAST_GOAL)
    row_i, row_j = 0, 0  # where the last pair's kernel rows start
    move = 0.0
    idle = 0
    for step in range(limit):
        # Apply the last move, and find the group with the widest gap and its top residual.
        widest = -np.inf
        group = 0
        peak, i = 0.0, 0  # that residual and its column
        top, bottom = singles(-np.inf), singles(np.inf)
        top_at = singles(0.0)
        for span in range(2):
            column = lane_numbers() + spans[span, 0]
            for k in range(spans[span, 0], spans[span, 1], LANES):
                now = load(r, k) - (load(values, row_i + k) - load(values, row_j + k)) * move
                store(r, k, now)
                rising = now - load(no_rise, k)
                top_at = where_greater(rising, top, column, top_at)
                top = maximum(rising, top)
                bottom = minimum(now + load(no_fall, k), bottom)
                column = column + LANES
            if span == 1 or dual.groups == 2:
                high, at_high = _arg_largest(top, top_at)
                if high - smallest(bottom) > widest:
                    widest = high - smallest(bottom)
                    group = span
                    peak, i = high, at_high
                top, bottom = singles(-np.inf), singles(np.inf)
        if not goal < widest < BLOCKED or idle >= patience:
            return step, idle

        # Its partner is the one that lowers the objective most: (r_i - r_j)^2 / curvature.
        row_i = fetch(rows, i) * width
        top, top_at = singles(-1.0), singles(i)
        for span in range(group if dual.groups == 2 else 0, group + 1):
            column = lane_numbers() + spans[span, 0]
            for k in range(spans[span, 0], spans[span, 1], LANES):
                slope = maximum(peak - load(r, k) - load(no_fall, k), 0.0)
                bend = load(diagonal, k) + diagonal[i] - load(values, row_i + k) * 2.0
                gain = slope * slope / maximum(bend, LEAST_CURVATURE)
                top_at = where_greater(gain, top, column, top_at)
                top = maximum(gain, top)
                column = column + LANES
        _, j = _arg_largest(top, top_at)
        row_j = fetch(rows, j) * width

        curvature = np.float64(diagonal[i]) + diagonal[j] - 2.0 * values[rows.slot[i], j]
        rise, fall = upper[i] - beta[i], beta[j] - lower[j]
        change = min((peak - r[j]) * gap / max(curvature, LEAST_CURVATURE), rise, fall)
        if not change > 0:
            return step + 1, idle + 1
        # Bounds are met exactly, also when rounding leaves the two rooms a hair apart.
        widened = change * (1 + BOUND_SLACK)
        i_bounded = widened >= rise
        j_bounded = widened >= fall
        beta[i] = upper[i] if i_bounded else beta[i] + change
        beta[j] = lower[j] if j_bounded else beta[j] - change
        no_rise[i] = BLOCKED if i_bounded else 0.0
        no_fall[i] = 0.0
        no_fall[j] = BLOCKED if j_bounded else 0.0
        no_rise[j] = 0.0
        if widened < min(rise, fall):
            idle += 1
        move = change / gap
    return limit, idle
