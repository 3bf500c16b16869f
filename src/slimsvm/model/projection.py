"""From the encoder's codes to the point that the kernel sees."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slimsvm.model.c_arrays import CArray, CType
from slimsvm.model.code_range import CodeRange
from slimsvm.model.fields import check_integer, freeze_integers, signed_range
from slimsvm.model.part import CFragment, Part, check_sums, in_fastest_type
from slimsvm.runtime.arrays import Ints

MOST_MATRIX_BITS = 32
MOST_SHIFT = 32


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection(Part):
    """The stage between the encoder and the kernel.

    Parameters
    ----------
    inputs : The encoder's output.
    """

    inputs: CodeRange

    @property
    @abstractmethod
    def output(self) -> CodeRange:
        """The range of the points."""

    @abstractmethod
    def __call__(self, codes: Ints) -> Ints:
        """[row, used feature] codes to [row, dimension] points."""


class NoProjection(Projection):
    """The codes are the point."""

    @property
    def output(self) -> CodeRange:
        """The range of the codes themselves."""
        return self.inputs

    def __call__(self, codes: Ints) -> Ints:
        """The codes [row, used feature] as they are."""
        return codes

    @property
    def fragment(self) -> CFragment:
        """Stores each code in the point."""
        return CFragment("projections/none.c.jinja")

    @property
    def multiplications(self) -> int:
        """None."""
        return 0


@dataclass(frozen=True, eq=False, kw_only=True)
class MatrixProjection(Projection):
    """point = clip(round(matrix @ codes / 2^shift)), to the width of the codes.

    Parameters
    ----------
    matrix : [dimension, used feature]
    shift : The matrix's fraction bits.
    """

    matrix: Ints
    shift: int

    def __post_init__(self) -> None:
        shape = None, self.inputs.dimensions
        freeze_integers(self, "matrix", shape, *signed_range(MOST_MATRIX_BITS))
        check_integer(self, "shift", 1, MOST_SHIFT)
        check_sums(self.largest_sum)

    @cached_property
    def output(self) -> CodeRange:
        """Any code of the inputs' width, in each dimension."""
        return CodeRange(self.inputs.bits, (self.inputs.largest,) * len(self.matrix))

    @cached_property
    def largest_sum(self) -> int:
        """Bounds every partial sum, with its rounding constant."""
        sums = np.abs(self.matrix).astype(object) @ np.array(self.inputs.limits, object)
        return int(max(sums)) + (1 << self.shift)

    @cached_property
    def _fast_matrix(self) -> Ints:
        return in_fastest_type(self.matrix, self.largest_sum)

    def __call__(self, codes: Ints) -> Ints:
        """[row, used feature] codes to [row, dimension] points."""
        sums = in_fastest_type(codes, self.largest_sum) @ self._fast_matrix.T
        half = 1 << (self.shift - 1)
        rounded = (sums.astype(np.int64) + half) >> self.shift
        return np.asarray(np.clip(rounded, -self.inputs.largest, self.inputs.largest))

    @property
    def sum_type(self) -> CType:
        """The C type of a sum, which starts at the unsigned point's zero."""
        bound = self.largest_sum + (2 * self.inputs.zero << self.shift)
        return CType.for_sums(-bound, bound)

    @property
    def fragment(self) -> CFragment:
        """Keeps the codes, then multiplies them by the matrix."""
        matrix = CArray("matrix", self.matrix, "The projection, a row for each dimension.")
        return CFragment("projections/matrix.c.jinja", (matrix,))

    @property
    def multiplications(self) -> int:
        """One for each entry of the matrix."""
        return self.matrix.size
