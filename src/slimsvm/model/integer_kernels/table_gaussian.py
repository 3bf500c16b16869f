"""The Gaussian kernel from a small table: the kernel of every designed model."""

from __future__ import annotations

from dataclasses import dataclass

from slimsvm.model.c_arrays import CArray, CType
from slimsvm.model.integer_kernels.distance import DistanceKernel
from slimsvm.model.integer_kernels.exp_table import ExpTable
from slimsvm.model.part import CFragment
from slimsvm.model.weighing import WholeValues
from slimsvm.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class TableGaussian(DistanceKernel):
    """table(|point - vector|^2).

    Parameters
    ----------
    table : One octave of the exponential.
    """

    table: ExpTable

    name = "Gaussian"

    @property
    def output(self) -> WholeValues:
        """From 0 to the table's top."""
        return WholeValues(self.table.largest)

    def __call__(self, points: Ints) -> Ints:
        """[row, dimension] points to [row, vector] whole numbers."""
        return self.table(self.distances(points))

    def as_doubles(self, points: Ints) -> Floats:
        """[row, vector] for `points` [row, dimension], looked up as doubles."""
        return self.table.as_doubles(self.distances(points))

    @property
    def distance_type(self) -> CType:
        """It is also wider than the shift that takes whole octaves from a distance."""
        return CType.for_sums(0, max(self.largest_distance, 1 << self.table.octave_bits))

    @property
    def fragment(self) -> CFragment:
        """The vectors and the table."""
        octave = CArray("octave", self.table.entries, "One octave of the Gaussian.")
        return CFragment("kernels/table_gaussian.c.jinja", (self._vectors_array(), octave))

    @property
    def multiplications(self) -> int:
        """A square for each entry, and one for each vector if the table interpolates."""
        blends = len(self.vectors) if self.table.interpolates else 0
        return self.vectors.size + blends
