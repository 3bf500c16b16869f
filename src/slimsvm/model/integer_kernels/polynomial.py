"""The polynomial kernel to 60 bits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.model.fields import check_integer
from slimsvm.model.fraction import FRACTION_BITS, ONE, PRODUCTS_IN_TIMES, times
from slimsvm.model.integer_kernels.product import ProductKernel
from slimsvm.model.part import CFragment, check_sums
from slimsvm.model.weighing import FractionValues
from slimsvm.runtime.arrays import Ints

MOST_DEGREE = 32


@dataclass(frozen=True, eq=False, kw_only=True)
class Polynomial(ProductKernel):
    """(argument / 2^shift)^degree. Each vector is scaled so that this is at most 1.

    Parameters
    ----------
    shift : The argument's fraction bits.
    degree : The power.
    """

    shift: int
    degree: int

    name = "polynomial"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer(self, "shift", 0, FRACTION_BITS)
        check_integer(self, "degree", 0, MOST_DEGREE)
        check_sums(self.largest_argument, limit=(1 << self.shift) + 1)

    @property
    def output(self) -> FractionValues:
        """Fractions."""
        return FractionValues()

    def __call__(self, points: Ints) -> Ints:
        """[row, dimension] points to [row, vector] fractions."""
        arguments = self.arguments(points)
        base = np.abs(arguments) << (FRACTION_BITS - self.shift)
        power = np.full_like(base, ONE)
        for _ in range(self.degree):
            power = times(power, base)
        is_odd = self.degree % 2 == 1
        return np.where(arguments < 0, -power, power) if is_odd else power

    @property
    def fragment(self) -> CFragment:
        """The vectors and their offsets."""
        return CFragment("kernels/polynomial.c.jinja", self._arrays())

    @property
    def multiplications(self) -> int:
        """One for each entry, and the power for each vector."""
        return self.vectors.size + len(self.vectors) * self.degree * PRODUCTS_IN_TIMES
