"""The Gaussian kernel to 60 bits, for a model that keeps all its vectors."""

from __future__ import annotations

from dataclasses import dataclass

from slimsvm.model import fraction
from slimsvm.model.fields import check_integer
from slimsvm.model.integer_kernels.distance import DistanceKernel
from slimsvm.model.part import CFragment
from slimsvm.model.weighing import FractionValues
from slimsvm.runtime.arrays import Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesGaussian(DistanceKernel):
    """2^-(|point - vector|^2 / 2^shift).

    Parameters
    ----------
    shift : The kernel halves over a squared distance of 2^shift.
    """

    shift: int

    name = "Gaussian"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer(self, "shift", 0, fraction.FRACTION_BITS)

    @property
    def output(self) -> FractionValues:
        """Fractions."""
        return FractionValues()

    def __call__(self, points: Ints) -> Ints:
        """[row, dimension] points to [row, vector] fractions."""
        return fraction.falling(self.distances(points), self.shift)

    @property
    def fragment(self) -> CFragment:
        """The vectors and the terms of the series."""
        tables = self._vectors_array(), fraction.EXP_TERMS_ARRAY
        return CFragment("kernels/series_gaussian.c.jinja", tables)

    @property
    def multiplications(self) -> int:
        """A square for each entry, and the series for each vector."""
        series = len(fraction.EXP_TERMS) * fraction.PRODUCTS_IN_TIMES
        return self.vectors.size + len(self.vectors) * series
