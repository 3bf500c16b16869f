"""The linear kernel, with one vector for each score."""

from __future__ import annotations

from slimsvm.model.integer_kernels.product import ProductKernel
from slimsvm.model.part import CFragment
from slimsvm.model.weighing import ScoreValues
from slimsvm.runtime.arrays import Ints


class Linear(ProductKernel):
    """The arguments are the scores: the vectors hold the weights, and the offsets the bias."""

    name = "linear"

    @property
    def output(self) -> ScoreValues:
        """The scores."""
        return ScoreValues(self.largest_argument)

    def __call__(self, points: Ints) -> Ints:
        """[row, dimension] points to [row, score]."""
        return self.arguments(points)

    @property
    def fragment(self) -> CFragment:
        """The vectors and their offsets."""
        return CFragment("kernels/linear.c.jinja", self._arrays())

    @property
    def multiplications(self) -> int:
        """One for each entry."""
        return self.vectors.size
