"""The exponent of a Gaussian, which still tells how far a point is where the Gaussian is zero."""

from __future__ import annotations

from dataclasses import dataclass

from slimsvm.model.fields import check_integer
from slimsvm.model.integer_kernels.distance import DistanceKernel
from slimsvm.model.part import CFragment
from slimsvm.model.weighing import WholeValues
from slimsvm.runtime.arrays import Ints

_MOST_SHIFT = 31


@dataclass(frozen=True, eq=False, kw_only=True)
class SquaredDistance(DistanceKernel):
    """|point - vector|^2 / 2^shift, rounded down.

    Parameters
    ----------
    shift : The bits that are dropped, to leave room for the weights.
    """

    shift: int

    name = "one-class"
    tells_far = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer(self, "shift", 0, _MOST_SHIFT)

    @property
    def output(self) -> WholeValues:
        """From 0 to the farthest point's."""
        return WholeValues(self.largest_distance >> self.shift)

    def __call__(self, points: Ints) -> Ints:
        """[row, dimension] points to [row, vector] whole numbers."""
        return self.distances(points) >> self.shift

    @property
    def fragment(self) -> CFragment:
        """The vectors."""
        return CFragment("kernels/squared_distance.c.jinja", (self._vectors_array(),))

    @property
    def multiplications(self) -> int:
        """A square for each entry."""
        return self.vectors.size
