"""Correctly rounded exp, tanh and integer powers, by Ziv's method.

Each stage gives a value and a bound on its error. If both ends of that interval round alike, the
result is known. NumPy's function decides nearly all values in a narrow format; double-double
arithmetic decides all but about one in a million of the rest; exact arithmetic has the last word.
"""

from __future__ import annotations

import math
from decimal import Context, Decimal
from fractions import Fraction
from functools import cache

import numpy as np

from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.precision.arithmetic import (
    BIAS,
    FRACTION_BITS,
    GENERAL,
    fastest_route,
    round_array,
    rounded,
    rounded_normal,
    size_range,
    two_sum,
)
from slimsvm.precision.formats import NumberGrid
from slimsvm.runtime.arrays import Bools, Floats
from slimsvm.runtime.simd import double_of, exact_compiled, exact_inline, fused

LIBRARY_ERROR = 2.0**-49
"""Allowed to NumPy's exp and tanh, relative. It tests them to four units in the last place."""
LIBRARY_UNDERFLOW = 2.0**-1070
"""Allowed to them besides, absolute, for subnormal results."""

# What the double-double stage may err by, and where it applies.
EXP_ERROR = 2.0**-76
LEAST_EXP_ARGUMENT = -707.0
TANH_ERROR = 2.0**-75
FLAT_TANH = 20
"""From here on, tanh rounds as 1 - HAIR does, in every format."""
HAIR = 2.0**-60
POWER_ERROR = 2.0**-100
"""Relative, for each multiplication."""
LEAST_POWER, MOST_POWER = 2.0**-800, 2.0**1000

EXACT_DIGITS = 80
"""Decimal digits of the last stage."""
STEP_BITS = 8
STEPS = 2**STEP_BITS
"""Entries in the table of powers of two, over one octave."""
_CONTEXT = Context(prec=60)
_LN2_STEP = Fraction(_CONTEXT.ln(2)) / STEPS
LN2_HIGH = round(_LN2_STEP * 2**41) / 2**41  # short, so that its multiples are exact
LN2_MIDDLE = float(_LN2_STEP - Fraction(LN2_HIGH))
LN2_LOW = float(_LN2_STEP - Fraction(LN2_HIGH) - Fraction(LN2_MIDDLE))


@cache
def _powers_of_two() -> Floats:
    """[2, STEPS]: 2^(j / STEPS) as a double and what that leaves."""
    exact = [Fraction(_CONTEXT.power(2, _CONTEXT.divide(j, STEPS))) for j in range(STEPS)]
    return np.array([[float(x) for x in exact], [float(x - Fraction(float(x))) for x in exact]])


@exact_inline
def _times(a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    """The product of two double-doubles."""
    product = a * b
    return two_sum(product, fused(a, b, -product) + (a * b_low + a_low * b))


@exact_inline
def _exp(x: float, table: Floats) -> tuple[float, float, float]:
    """exp(x) = (high + low) scale within 2^-78, relative, for -708 <= x <= 0.

    With x = n ln 2 / STEPS + r, a Taylor series gives exp(r), and the table 2^(n / STEPS).
    """
    n = np.rint(x * (STEPS / math.log(2)))
    part = n * LN2_MIDDLE
    r, r_low = two_sum(x - n * LN2_HIGH, -part)
    r_low -= fused(n, LN2_MIDDLE, -part) + n * LN2_LOW
    square = r * r
    tail = r * square * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r / 5040))))
    high, low = two_sum(r, square / 2)
    low += tail + (fused(r, r, -square) / 2 + r_low * (1 + high))
    high, carry = two_sum(1.0, high)
    j = np.uint64(np.int64(n) & (STEPS - 1))
    high, low = two_sum(high, carry + low)
    high, low = _times(high, low, table[0, j], table[1, j])
    octave = int(n) >> STEP_BITS
    return high, low, double_of((octave + BIAS) << FRACTION_BITS)


@exact_inline
def _settle(
    high: float, low: float, error: float, scale: float, grid: NumberGrid
) -> tuple[float, bool]:
    """(high + low) scale in the format, and whether all values within the error round to that."""
    below, below_low = two_sum(high, low - error)
    above, above_low = two_sum(high, low + error)
    result = rounded(below * scale, below_low, grid)
    return result, result == rounded(above * scale, above_low, grid)


@exact_compiled
def _settle_library(
    values: Floats, grid: NumberGrid, normal: bool, out: Floats, known: Bools
) -> None:
    """Round NumPy's results. `normal` says that all are in the format's normal range."""
    if normal:
        for i in range(len(values)):
            out[i] = rounded_normal(values[i] * (1 - LIBRARY_ERROR), 0.0, grid)
            known[i] = out[i] == rounded_normal(values[i] * (1 + LIBRARY_ERROR), 0.0, grid)
        return
    for i in range(len(values)):
        error = abs(values[i]) * LIBRARY_ERROR + (LIBRARY_UNDERFLOW if values[i] else 0.0)
        out[i] = rounded(values[i] - error, 0.0, grid)
        known[i] = out[i] == rounded(values[i] + error, 0.0, grid)


@exact_compiled
def _precise_exp(x: Floats, table: Floats, grid: NumberGrid, out: Floats, known: Bools) -> None:
    for i in range(len(x)):
        high, low, scale = _exp(max(x[i], LEAST_EXP_ARGUMENT) if x[i] <= 0 else 0.0, table)
        out[i], settled = _settle(high, low, EXP_ERROR, scale, grid)
        known[i] = settled & (x[i] >= LEAST_EXP_ARGUMENT) & (x[i] < 0)


@exact_compiled
def _precise_tanh(x: Floats, table: Floats, grid: NumberGrid, out: Floats, known: Bools) -> None:
    """tanh |x| = (1 - e) / (1 + e), with e = exp(-2 |x|)."""
    for i in range(len(x)):
        high, low, scale = _exp(-2 * abs(x[i]) if abs(x[i]) < FLAT_TANH else 0.0, table)
        top, top_low = two_sum(1.0, -high * scale)
        bottom, bottom_low = two_sum(1.0, high * scale)
        quotient = top / bottom
        rest = fused(-quotient, bottom, top) + top_low - low * scale
        rest = (rest - quotient * (bottom_low + low * scale)) / bottom
        error = TANH_ERROR
        if abs(x[i]) >= FLAT_TANH:
            quotient = 1.0
            rest = 0.0 if np.isinf(x[i]) else -HAIR
            error = 0.0
        sign = np.copysign(1.0, x[i])
        out[i], settled = _settle(sign * quotient, sign * rest, error, 1.0, grid)
        known[i] = settled & (x[i] == x[i])  # not NaN


@exact_compiled
def _precise_power(x: Floats, degree: int, grid: NumberGrid, out: Floats, known: Bools) -> None:
    for i in range(len(x)):
        high, low = 1.0, 0.0
        exact = True
        for _ in range(degree):
            exact = exact and low == 0
            high, low = _times(high, low, x[i], 0.0)
        error = 0.0 if exact else abs(high) * degree * POWER_ERROR
        out[i], settled = _settle(high, low, error, 1.0, grid)
        known[i] = settled and (LEAST_POWER < abs(high) < MOST_POWER or x[i] == 0)


def _exact(x: float, kernel: Kernel) -> tuple[float, float]:
    """The nearest double, and the sign of what it leaves."""
    if not math.isfinite(x) or x == 0:  # the function's value is exact there
        functions = {KernelKind.GAUSSIAN: np.exp, KernelKind.SIGMOID: np.tanh}
        function = functions.get(kernel.kind, lambda x: x**kernel.degree)
        with np.errstate(all="ignore"):
            return float(function(np.float64(x))), 0.0
    if kernel.kind is KernelKind.POLYNOMIAL:
        value = Fraction(x) ** kernel.degree
    else:
        # Near 0, the third term of the series decides the rounding.
        leading_zeros = max(0, -Decimal(x).adjusted())
        context = Context(prec=EXACT_DIGITS + 3 * leading_zeros)
        value = Fraction(context.exp(Decimal(x if kernel.kind is KernelKind.GAUSSIAN else 2 * x)))
        if kernel.kind is KernelKind.SIGMOID:
            value = (value - 1) / (value + 1)
    try:
        nearest = float(value)
    except OverflowError:
        return (math.inf, -1.0) if value > 0 else (-math.inf, 1.0)
    return nearest, float((value > nearest) - (value < nearest))


def activation(arguments: Floats, kernel: Kernel, grid: NumberGrid) -> Floats:
    """The kernel's exp, tanh or power of each argument. Those of exp are at most 0."""
    x = arguments.ravel()
    out = np.empty(len(x))
    known = np.zeros(len(x), bool)
    gaussian = kernel.kind is KernelKind.GAUSSIAN
    if kernel.kind is KernelKind.POLYNOMIAL:
        _precise_power(x, kernel.degree, grid, out, known)
    else:
        with np.errstate(all="ignore"):
            values = np.exp(x) if gaussian else np.tanh(x)
        least, most = size_range(values)
        normal = fastest_route(least / 2, most * 2, grid) != GENERAL
        _settle_library(values, grid, normal, out, known)
        if not known.all():
            rest = np.flatnonzero(~known)
            values = np.empty(len(rest))
            settled = np.empty(len(rest), bool)
            precise = _precise_exp if gaussian else _precise_tanh
            precise(x[rest], _powers_of_two(), grid, values, settled)
            out[rest] = values
            known[rest] = settled
    if not known.all():
        distinct, where = np.unique(x[~known], return_inverse=True)
        nearest, signs = np.array([_exact(value, kernel) for value in distinct.tolist()]).T
        out[~known] = round_array(nearest, grid, signs)[where]
    return out.reshape(arguments.shape)
