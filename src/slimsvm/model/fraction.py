"""Fixed-point numbers with 60 fraction bits, and the exponential as a series in them.

An SVM with a large C sums terms that are millions of times its score. Keeping every vector of such
a model takes more digits than a table can give.
"""

from __future__ import annotations

import math

import numpy as np

from slimsvm.model.c_arrays import CArray
from slimsvm.runtime.arrays import Ints

FRACTION_BITS = 60
ONE = 1 << FRACTION_BITS
_HALF_BITS = FRACTION_BITS // 2
_HALF_MASK = (1 << _HALF_BITS) - 1
PRODUCTS_IN_TIMES = 3
"""The multiplications that one call of `times` takes."""

_SERIES_VALUES = 2**14
"""So many go through the series at once, so that its many steps stay in the processor's cache."""
_LAST_POWER = 13
"""The first term that the series leaves out is below 1e-13."""
EXP_TERMS = tuple(
    round(math.log(2) ** n / math.factorial(n) * ONE) for n in range(_LAST_POWER, 0, -1)
)
"""Of 2^-x = 1 - x (c1 - x (c2 - ...)), from the last."""
EXP_TERMS_ARRAY = CArray("octave", np.array(EXP_TERMS), "The series for one octave of 2^-x.")


def times(size: Ints, fraction: Ints) -> Ints:
    """size * fraction / ONE, less at most 2, for 0 <= size < 2^62 and 0 <= fraction <= ONE."""
    size_high = size >> _HALF_BITS
    fraction_high = fraction >> _HALF_BITS
    middle = size_high * (fraction & _HALF_MASK) + (size & _HALF_MASK) * fraction_high
    return np.asarray(size_high * fraction_high + (middle >> _HALF_BITS))


def falling(size: Ints, shift: int) -> Ints:
    """2^-(size / 2^shift) as a fraction, for sizes of any shape from 0 up."""
    within_octave = np.ravel((size & (1 << shift) - 1) << (FRACTION_BITS - shift))
    drops = np.empty_like(within_octave)
    for start in range(0, len(drops), _SERIES_VALUES):
        part = within_octave[start : start + _SERIES_VALUES]
        drop = np.zeros_like(part)
        for term in EXP_TERMS:
            drop = times(term - drop, part)
        drops[start : start + _SERIES_VALUES] = drop
    octaves = np.minimum(size >> shift, FRACTION_BITS + 1)
    return np.asarray((ONE - drops.reshape(np.shape(size))) >> octaves)
