"""Correctly rounded sums and products in any format, carried in doubles.

An operation gives the nearest double and its exact residual (two-sum, or a fused multiply-add).
The residual's sign, appended to the double's bits, settles every tie and every truncation.
"""

from __future__ import annotations

import math

import numpy as np

from slimsvm.precision.formats import NumberGrid
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.simd import aligned, bits_of, double_of, exact_compiled, exact_inline, fused

MAGNITUDE = 2**63 - 1
INFINITY_BITS = 0x7FF << 52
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
    sticky = int(outward > 0) - int(outward < 0)
    size = max(size - int(grid.truncate & (sticky < 0)), 0)
    # The number of the double's low bits that the format lacks, at this exponent.
    drop = max(53 - grid.precision, grid.least_exponent + 1075 - max(size >> 52, 1))
    shift = min(drop, 52)
    low_bits = (1 << shift) - 1
    if grid.truncate:
        result = size & ~low_bits if drop <= 52 else 0
    else:
        odd = ((size | 1 << 52) >> shift) & 1
        up_on_tie = odd if sticky == 0 else int(sticky > 0)
        result = (size + (low_bits >> 1) + (up_on_tie if drop > 0 else 0)) & ~low_bits
        half = bits_of(2.0) + ((grid.least_exponent - 2) << 52)
        if drop > 52:  # below the least number: that, or zero
            result = half + (1 << 52) if size + (sticky > 0) > half else 0
    out: float = np.copysign(double_of(result), value)
    beyond = grid.infinity if size == INFINITY_BITS and sticky == 0 else grid.overflow
    if beyond == 0:
        out = min(max(out, grid.least), grid.most)
    elif abs(out) > grid.most:
        out = np.copysign(beyond, value)
    return value if size > INFINITY_BITS else out


@exact_inline
def rounded_normal(value: float, residual: float, grid: NumberGrid) -> float:
    """As `rounded`, for a result that is 0 or in the format's normal range."""
    bits, drop = bits_of(value), (53 - grid.precision) & 63
    low_bits = (1 << drop) - 1
    half, up = (0, 0) if grid.truncate else (low_bits >> 1, low_bits & 1)
    inexact = -int(grid.truncate) if bits ^ bits_of(residual) < 0 else up
    return double_of(
        (bits + half + ((bits >> drop) & up if residual == 0 else inexact)) & ~low_bits
    )


@exact_inline
def _split_factor(grid: NumberGrid) -> float:
    return double_of((1023 + 53 - grid.precision) << 52)


@exact_inline
def two_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    a_leads = abs(a) >= abs(b)
    return total, (b if a_leads else a) - (total - (a if a_leads else b))


@exact_inline
def add(a: float, b: float, grid: NumberGrid, route: int) -> float:
    if route == QUICK:  # Veltkamp's split rounds to nearest, and ties to even
        lifted = (a + b) * (_split_factor(grid) + 1)
        return lifted - (lifted - (a + b))
    total, residual = two_sum(a, b)
    return (
        rounded_normal(total, residual, grid) if route == NORMAL else rounded(total, residual, grid)
    )


@exact_inline
def multiply(a: float, b: float, grid: NumberGrid, route: int) -> float:
    product = a * b
    if route == QUICK:  # the product's last bit is 0, so the split needs one step less
        factor = _split_factor(grid)
        return float(fused(-product, factor, product * (factor + 1)))
    if route == NORMAL:
        return rounded_normal(product, fused(a, b, -product), grid)
    # The residual of a tiny product would underflow, and only its sign matters.
    a_leads, scale = abs(a) >= abs(b), 2.0**300 if abs(product) < 2.0**-900 else 1.0
    residual = fused((b if a_leads else a) * scale, a if a_leads else b, -product * scale)
    return rounded(product, residual, grid)


@exact_compiled
def _size_range(bits: Ints) -> tuple[float, float]:
    least, most = bits_of(1.0), bits_of(1.0)
    for i in range(len(bits)):
        size = bits[i] & MAGNITUDE
        least, most = min(least, size if size else MAGNITUDE), max(most, size)
    return double_of(least), double_of(most)


def size_range(values: Floats) -> tuple[float, float]:
    """The least size but 0 and the largest, with 1 between them. NaN is the largest of all."""
    return _size_range(values.ravel().view(np.int64))


def fastest_route(least: float, most: float, *grids: NumberGrid) -> int:
    """For operations whose results are all 0, or of a size from least to most.

    `grids` are the format and, if there is one, the accumulator that its numbers are added to.
    """
    for grid in grids:
        normal = math.ldexp(1, grid.least_exponent + grid.precision)
        if not (max(normal, 2.0**-900) <= least and most <= min(grid.most, 2.0**900)):
            return GENERAL
    of_terms, of_sums = grids[0].precision, grids[-1].precision
    quick = of_terms <= of_sums <= QUICK_PRECISION or of_terms == of_sums == 53
    return QUICK if quick and not any(grid.truncate for grid in grids) else NORMAL


@exact_compiled
def _round_all(values: Floats, residuals: Floats, grid: NumberGrid, out: Floats) -> None:
    for i in range(len(values)):
        out[i] = rounded(values[i], residuals[i], grid)


def round_array(
    values: Floats | float, grid: NumberGrid, residuals: Floats | float = 0.0
) -> Floats:
    shape = np.shape(values)
    flat, tails = (
        np.array(np.broadcast_to(a, shape), np.float64).ravel() for a in (values, residuals)
    )
    out = aligned(flat.shape, np.float64)
    _round_all(flat, tails, grid, out)
    return out.reshape(shape)
