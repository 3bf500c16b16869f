"""Running error analysis of the simulated score; docs/error-bounds.md has the derivation.

Each quantity is (low, high, radius): its exact value lies from low to high, for every input in a
box, and its value in the format lies within radius of the exact one. A row is a box of no width.
Nothing here rounds to the format. Every step is pushed outwards past its own rounding in doubles.
"""

from __future__ import annotations

import math

import numpy as np

from slimsvm.precision.arithmetic import INFINITY_BITS
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.simd import bits_of, double_of, exact_compiled, exact_inline

Quantity = tuple[float, float, float]
Error = tuple[float, float, float]
"""A format: its relative rounding error, its absolute one near zero, and its largest number."""

GAUSSIAN, POLYNOMIAL, SIGMOID, LINEAR, DISTANCE = range(5)
SLACK = 2.0**-49
"""Covers a few operations in double precision, or one call of exp or tanh."""
TINY = 2.0**-1000
"""Covers their underflow."""
ONE_ROUNDING = 2.0**-52
"""Covers one sum or product in double precision."""
EXPONENT = INFINITY_BITS
"""Masks a double down to the power of two below it."""


@exact_inline
def _size(a: Quantity) -> float:
    return max(-a[0], a[1])


@exact_inline
def _rounded(low: float, high: float, radius: float, slack: float, error: Error) -> Quantity:
    """After an operation: widen for the doubles, then add the format's half or whole last place."""
    low, high = low - (abs(low) * slack + TINY), high + (abs(high) * slack + TINY)
    relative, absolute, largest = error
    size = (max(-low, high) + radius) * (1 + SLACK)
    added = max(relative * double_of(bits_of(size) & EXPONENT), absolute)
    widened = (radius + added) * (1 + SLACK) + TINY
    return low, high, widened if size < largest else np.inf


@exact_inline
def _given(low: float, high: float, error: Error) -> Quantity:
    """An input or a parameter, which is exact until it is rounded to the format."""
    return _rounded(low, high, 0.0, 0.0, error)


@exact_inline
def _add(a: Quantity, b: Quantity, error: Error) -> Quantity:
    return _rounded(a[0] + b[0], a[1] + b[1], a[2] + b[2], ONE_ROUNDING, error)


@exact_inline
def _multiply(a: Quantity, b: Quantity, error: Error) -> Quantity:
    p, q, r, s = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    radius = _size(a) * b[2] + _size(b) * a[2] + a[2] * b[2]
    low = min(min(p, q), min(r, s))
    high = max(max(p, q), max(r, s))
    return _rounded(low, high, radius, ONE_ROUNDING, error)


@exact_inline
def _square(a: Quantity, error: Error) -> Quantity:
    near, far = max(max(a[0], -a[1]), 0.0), _size(a)
    return _rounded(near * near, far * far, (2 * far + a[2]) * a[2], ONE_ROUNDING, error)


@exact_inline
def _activate(a: Quantity, kind: int, degree: int, error: Error) -> Quantity:
    """The kernel's exp, tanh or power. The radius grows by the steepest slope within it."""
    low, high, radius = a
    if not radius < np.inf:
        return -np.inf, np.inf, np.inf
    if kind == GAUSSIAN:  # the argument is at most 0 in any format
        top = math.exp(min(high + radius + (radius - low) * SLACK, 0.0))
        return _rounded(
            math.exp(low), math.exp(high), top * min(radius, 1.0) * (1 + SLACK), SLACK, error
        )
    if kind == SIGMOID:  # tanh' <= min(1, 4 exp(-2 |x|))
        near = max(max(low, -high) * (1 - SLACK) - radius * (1 + SLACK), 0.0)
        slope = min(1.0, 4 * math.exp(-2 * near) * (1 + SLACK) + TINY)
        return _rounded(math.tanh(low), math.tanh(high), min(radius * slope, 2.0), SLACK, error)
    first, last = 1.0, 1.0
    slope = float(degree)
    for step in range(degree):
        first, last = first * low, last * high
        slope *= (_size(a) + radius) * (1 + SLACK) if step else 1.0
    least = min(first, last, 0.0 if low < 0 < high and degree else np.inf)
    return _rounded(least, max(first, last), (slope + TINY) * radius, degree * SLACK, error)


@exact_inline
def _errors_of(errors: Floats, i: int) -> tuple[Error, Error, Error]:
    """Row i's errors: of an operation, of a running sum, and of storing a coordinate."""
    operation = errors[0, i], errors[1, i], errors[2, i]
    running_sum = errors[3, i], errors[4, i], errors[5, i]
    coordinate = errors[6, i], errors[1, i], errors[2, i]
    return operation, running_sum, coordinate


@exact_compiled
def analyse(
    box: Floats,
    errors: Floats,
    vectors: Floats,
    weights: Floats,
    feeds: Ints,
    kind: int,
    constants: tuple[float, float, int],
    work: Floats,
    out: Floats,
) -> None:
    """Follow the operations of `simulation`, and add each weighted kernel value to `out`.

    Parameters
    ----------
    box : [low or high, dimension, row] the mapped points.
    errors : [7, row] an `Error` for operations, one for the two running sums, and the relative
        error of a coordinate.
    vectors, weights : The model's.
    feeds : [vector, column] the sum that each weight adds to.
    kind : GAUSSIAN, POLYNOMIAL, SIGMOID, LINEAR or DISTANCE.
    constants : The kernel's gamma, coef0 and degree.
    work : [3, row] scratch, for one vector's distance or product and then its kernel value.
    out : [3, sum, row] the quantities that the sums start from.
    """
    gamma, coef0, degree = constants
    rows = box.shape[2]
    low, high, radius = work[0], work[1], work[2]
    for v in range(len(vectors)):
        for i in range(rows):
            low[i], high[i], radius[i] = 0.0, 0.0, 0.0
        for j in range(box.shape[1]):
            entry = vectors[v, j]
            for i in range(rows):
                error, sums, stored = _errors_of(errors, i)
                own = _given(entry, entry, stored)
                x = _given(box[0, j, i], box[1, j, i], stored)
                if kind in (GAUSSIAN, DISTANCE):
                    term = _square(_add(own, (-x[1], -x[0], x[2]), error), error)
                else:
                    term = _multiply(own, x, error)
                low[i], high[i], radius[i] = _add((low[i], high[i], radius[i]), term, sums)
        for i in range(rows):
            error, _, _ = _errors_of(errors, i)
            k = low[i], high[i], radius[i]
            if kind not in (LINEAR, DISTANCE):
                factor = -gamma if kind == GAUSSIAN else gamma
                k = _multiply(_given(factor, factor, error), k, error)
                if kind != GAUSSIAN:
                    k = _add(k, _given(coef0, coef0, error), error)
                k = _activate(k, kind, degree, error)
            low[i], high[i], radius[i] = k
        for column in range(weights.shape[1]):
            s = feeds[v, column]
            weight = weights[v, column]
            for i in range(rows):
                error, sums, _ = _errors_of(errors, i)
                term = _multiply(_given(weight, weight, error), (low[i], high[i], radius[i]), error)
                score = out[0, s, i], out[1, s, i], out[2, s, i]
                out[0, s, i], out[1, s, i], out[2, s, i] = _add(score, term, sums)


@exact_compiled
def add_to(out: Floats, terms: Floats, error: Floats) -> None:
    """Add the quantities `terms` to `out`, both [3, sum, row], with each row's `error` [3, row]."""
    for s in range(out.shape[1]):
        for i in range(out.shape[2]):
            total = out[0, s, i], out[1, s, i], out[2, s, i]
            term = terms[0, s, i], terms[1, s, i], terms[2, s, i]
            own = error[0, i], error[1, i], error[2, i]
            out[0, s, i], out[1, s, i], out[2, s, i] = _add(total, term, own)
