"""Correctly rounded sums and products in any format, carried in doubles.

An operation gives the nearest double and its exact residual (two-sum, or a fused multiply-add).
The residual's sign, appended to the double's bits, settles every tie and every truncation.
"""

from __future__ import annotations

import math

import numpy as np

from slimsvm.precision.formats import DOUBLE_PRECISION, SATURATES, NumberGrid
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.simd import aligned, bits_of, double_of, exact_compiled, exact_inline, fused

# The layout of a double.
FRACTION_BITS = DOUBLE_PRECISION - 1
BIAS = 1023
MAGNITUDE = 2**63 - 1
HIDDEN_BIT = 1 << FRACTION_BITS
INFINITY_BITS = 0x7FF << FRACTION_BITS
SHIFT_MASK = 63
"""Shows the compiler that a shift is less than a word."""

SAFE_LEAST, SAFE_MOST = 2.0**-900, 2.0**900
"""Between these sizes, neither a residual nor Veltkamp's split leaves the range of doubles."""
TINY_PRODUCT_SCALE = 2.0**300
"""Lifts a product below SAFE_LEAST, so that its residual keeps its sign."""
GENERAL, NORMAL, QUICK = range(3)
"""Routes: any result; one in the normal range; that, to nearest, in a narrow format or double."""
QUICK_PRECISION = 25
"""Up to here a product is exact in a double. A sum is not, but rounding it to a double first keeps
its nearest value in a format that holds both operands."""


@exact_inline
def rounded(value: float, residual: float, grid: NumberGrid) -> float:
    """The number value + residual in the format, where value is the double nearest to it."""
    size = bits_of(value) & MAGNITUDE
    outward = -residual if value < 0 else residual
    sticky = int(outward > 0) - int(outward < 0)  # the true size is above (1) or below (-1) `size`
    size = max(size - int(grid.truncate & (sticky < 0)), 0)
    # The number of the double's low bits that the format lacks, at this exponent.
    last_place = max(size >> FRACTION_BITS, 1) - (BIAS + FRACTION_BITS)
    drop = max(DOUBLE_PRECISION - grid.precision, grid.least_exponent - last_place)
    shift = min(drop, FRACTION_BITS)
    low_bits = (1 << shift) - 1
    if grid.truncate:
        result = size & ~low_bits if drop <= FRACTION_BITS else 0
    else:
        odd = ((size | HIDDEN_BIT) >> shift) & 1
        up_on_tie = odd if sticky == 0 else int(sticky > 0)
        result = (size + (low_bits >> 1) + (up_on_tie if drop > 0 else 0)) & ~low_bits
        half = (BIAS + grid.least_exponent - 1) << FRACTION_BITS  # of the least number
        if drop > FRACTION_BITS:  # below the least number: that, or zero
            result = half + HIDDEN_BIT if size + int(sticky > 0) > half else 0
    out: float = np.copysign(double_of(result), value)
    beyond = grid.infinity if size == INFINITY_BITS and sticky == 0 else grid.overflow
    if beyond == SATURATES:
        out = min(max(out, grid.least), grid.most)
    elif abs(out) > grid.most:
        out = np.copysign(beyond, value)
    return value if size > INFINITY_BITS else out


@exact_inline
def rounded_normal(value: float, residual: float, grid: NumberGrid) -> float:
    """As `rounded`, for a result that is 0 or in the format's normal range."""
    bits = bits_of(value)
    drop = (DOUBLE_PRECISION - grid.precision) & SHIFT_MASK
    low_bits = (1 << drop) - 1
    # Add just under half a place and cut. A nudge of one bit decides a tie, or a truncation.
    half = 0 if grid.truncate else low_bits >> 1
    up = 0 if grid.truncate else low_bits & 1
    inward = bits ^ bits_of(residual) < 0
    if_inexact = -int(grid.truncate) if inward else up
    to_even = (bits >> drop) & up
    nudge = to_even if residual == 0 else if_inexact
    return double_of((bits + half + nudge) & ~low_bits)


@exact_inline
def _split_factor(grid: NumberGrid) -> float:
    """2 to the number of bits that a double has and the format lacks."""
    return double_of((BIAS + DOUBLE_PRECISION - grid.precision) << FRACTION_BITS)


@exact_inline
def two_sum(a: float, b: float) -> tuple[float, float]:
    """The double nearest to a + b, and exactly what it leaves."""
    total = a + b
    a_leads = abs(a) >= abs(b)
    larger = a if a_leads else b
    smaller = b if a_leads else a
    return total, smaller - (total - larger)


@exact_inline
def add(a: float, b: float, grid: NumberGrid, route: int) -> float:
    """a + b, correctly rounded to the grid, by a route from `fastest_route`."""
    if route == QUICK:  # Veltkamp's split rounds to nearest, and ties to even
        lifted = (a + b) * (_split_factor(grid) + 1)
        return lifted - (lifted - (a + b))
    total, residual = two_sum(a, b)
    if route == NORMAL:
        return rounded_normal(total, residual, grid)
    return rounded(total, residual, grid)


@exact_inline
def multiply(a: float, b: float, grid: NumberGrid, route: int) -> float:
    """a b, correctly rounded to the grid, by a route from `fastest_route`."""
    product = a * b
    if route == QUICK:  # the product's last bit is 0, so the split needs one step less
        factor = _split_factor(grid)
        return float(fused(-product, factor, product * (factor + 1)))
    if route == NORMAL:
        return rounded_normal(product, fused(a, b, -product), grid)
    # The residual of a tiny product would underflow, and only its sign matters.
    scale = TINY_PRODUCT_SCALE if abs(product) < SAFE_LEAST else 1.0
    a_leads = abs(a) >= abs(b)
    larger = a if a_leads else b
    smaller = b if a_leads else a
    residual = fused(smaller * scale, larger, -product * scale)
    return rounded(product, residual, grid)


@exact_compiled
def _size_range(bits: Ints) -> tuple[float, float]:
    least, most = bits_of(1.0), bits_of(1.0)
    for i in range(len(bits)):
        size = bits[i] & MAGNITUDE
        least = min(least, size if size else MAGNITUDE)
        most = max(most, size)
    return double_of(least), double_of(most)


def size_range(values: Floats) -> tuple[float, float]:
    """The least size but 0 and the largest, with 1 between them. NaN is the largest of all."""
    return _size_range(values.ravel().view(np.int64))


def fastest_route(least: float, most: float, *grids: NumberGrid) -> int:
    """The quickest route that is right for results that are 0, or of a size from least to most.

    `grids` are the format and, if there is one, the accumulator that its numbers are added to.
    """
    for grid in grids:
        normal = math.ldexp(1, grid.least_exponent + grid.precision)
        if not (max(normal, SAFE_LEAST) <= least and most <= min(grid.most, SAFE_MOST)):
            return GENERAL
    of_terms, of_sums = grids[0].precision, grids[-1].precision
    quick = of_terms <= of_sums <= QUICK_PRECISION or of_terms == of_sums == DOUBLE_PRECISION
    return QUICK if quick and not any(grid.truncate for grid in grids) else NORMAL


@exact_compiled
def _round_all(values: Floats, residuals: Floats, grid: NumberGrid, out: Floats) -> None:
    for i in range(len(values)):
        out[i] = rounded(values[i], residuals[i], grid)


def round_array(
    values: Floats | float, grid: NumberGrid, residuals: Floats | float = 0.0
) -> Floats:
    """Each value + residual rounded to the grid, in the values' shape. See `rounded`."""
    shape = np.shape(values)
    flat, tails = (
        np.array(np.broadcast_to(a, shape), np.float64).ravel() for a in (values, residuals)
    )
    out = aligned(flat.shape, np.float64)
    _round_all(flat, tails, grid, out)
    return out.reshape(shape)
