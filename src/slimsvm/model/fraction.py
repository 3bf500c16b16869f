"""Fixed-point numbers with 60 fraction bits, and the kernels as series in them.

An SVM with a large C sums terms that are millions of times its score. Keeping every vector of such
a model takes more digits than a table can give.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.fields import check_integer
from slimsvm.model.kernel import KernelKind
from slimsvm.runtime.arrays import Ints

FRACTION_BITS, HALF_BITS = 60, 30
ONE = 1 << FRACTION_BITS
MOST_DEGREE = 32
EXP_TERMS = tuple(round(math.log(2) ** n / math.factorial(n) * ONE) for n in range(13, 0, -1))
"""Of 2^-x = 1 - x (c1 - x (c2 - ...)), from the last. The first left out is below 1e-13."""
RECIPROCAL_START, RECIPROCAL_STEPS = 2 * ONE // 3, 5
"""Newton's method for 1 / (1 + e). The error starts at 1/3 at most, and each step squares it."""


def times(size: Ints, fraction: Ints) -> Ints:
    """size * fraction / ONE, less at most 2, for 0 <= size < 2^62 and 0 <= fraction <= ONE."""
    mask = (1 << HALF_BITS) - 1
    high, other_high = size >> HALF_BITS, fraction >> HALF_BITS
    middle = high * (fraction & mask) + (size & mask) * other_high
    return np.asarray(high * other_high + (middle >> HALF_BITS))


@dataclass(frozen=True)
class Series:
    """A kernel value from an integer argument. The linear kernel's is the argument itself."""

    kind: KernelKind
    shift: int
    """The argument's fraction bits. An exponential halves, and a power's base is 1, at 2^shift."""
    degree: int = 1

    def __post_init__(self) -> None:
        check_integer(self, "shift", 0, FRACTION_BITS)
        check_integer(self, "degree", 0, MOST_DEGREE)
        if not isinstance(self.kind, KernelKind):
            raise InputError("the series has no known kind")

    def _falling(self, size: Ints) -> Ints:
        rest = (size & (1 << self.shift) - 1) << (FRACTION_BITS - self.shift)
        value = np.zeros_like(size)
        for term in EXP_TERMS:
            value = times(term - value, rest)
        return np.asarray((ONE - value) >> np.minimum(size >> self.shift, FRACTION_BITS + 1))

    def __call__(self, argument: Ints) -> Ints:
        if self.kind is KernelKind.LINEAR:
            return argument
        if self.kind is KernelKind.GAUSSIAN:
            return self._falling(argument)
        size = np.abs(argument)
        if self.kind is KernelKind.POLYNOMIAL:
            value = np.full_like(size, ONE)
            for _ in range(self.degree):
                value = times(value, size << (FRACTION_BITS - self.shift))
            return np.where(argument < 0, -value, value) if self.degree % 2 else value
        falling, reciprocal = self._falling(size), np.full_like(size, RECIPROCAL_START)
        for _ in range(RECIPROCAL_STEPS):  # tanh = (1 - e) / (1 + e)
            reciprocal = times(2 * ONE - times(ONE + falling, reciprocal), reciprocal)
        value = np.minimum(times(reciprocal, ONE - falling), ONE)
        return np.where(argument < 0, -value, value)
