"""The sigmoid kernel to 60 bits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.model import fraction
from slimsvm.model.fields import check_integer
from slimsvm.model.fraction import ONE, times
from slimsvm.model.integer_kernels.product import ProductKernel
from slimsvm.model.part import CFragment
from slimsvm.model.weighing import FractionValues
from slimsvm.runtime.arrays import Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Sigmoid(ProductKernel):
    """tanh, as +-(1 - e) / (1 + e) with e = 2^-(|argument| / 2^shift).

    Parameters
    ----------
    shift : The argument's fraction bits.
    """

    shift: int

    name = "sigmoid"
    # Newton's method for 1 / (1 + e). The error starts at 1/3 at most, and each step squares it.
    RECIPROCAL_START = 2 * ONE // 3
    RECIPROCAL_STEPS = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer(self, "shift", 0, fraction.FRACTION_BITS)

    @property
    def output(self) -> FractionValues:
        """Fractions."""
        return FractionValues()

    def __call__(self, points: Ints) -> Ints:
        """[row, dimension] points to [row, vector] fractions."""
        arguments = self.arguments(points)
        e = fraction.falling(np.abs(arguments), self.shift)
        reciprocal = np.full_like(e, self.RECIPROCAL_START)
        for _ in range(self.RECIPROCAL_STEPS):
            reciprocal = times(2 * ONE - times(ONE + e, reciprocal), reciprocal)
        size = np.minimum(times(reciprocal, ONE - e), ONE)
        return np.where(arguments < 0, -size, size)

    @property
    def fragment(self) -> CFragment:
        """The vectors, their offsets and the terms of the series."""
        return CFragment("kernels/sigmoid.c.jinja", (*self._arrays(), fraction.EXP_TERMS_ARRAY))

    @property
    def multiplications(self) -> int:
        """One for each entry, and the series and the division for each vector."""
        calls_of_times = len(fraction.EXP_TERMS) + 2 * self.RECIPROCAL_STEPS + 1
        return self.vectors.size + len(self.vectors) * calls_of_times * fraction.PRODUCTS_IN_TIMES
