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
MOST_SPARSE_BITS = 15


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


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseProjection(Projection):
    """point_d = clip(code_d + round(sum over t of factors_dt * code[sources_dt] / 2^shift)).

    Each dimension is what a few other features leave unexplained of its own.

    Parameters
    ----------
    sources, factors : [dimension, term] the other features, and what each counts for.
    shift : The factors' fraction bits.
    bits, central_bits : The width of a point's code, and of those among which vectors lie.
    """

    sources: Ints
    factors: Ints
    shift: int
    bits: int
    central_bits: int

    def __post_init__(self) -> None:
        count = self.inputs.dimensions
        freeze_integers(self, "sources", (count, None), 0, count - 1)
        freeze_integers(self, "factors", self.sources.shape, *signed_range(MOST_SPARSE_BITS))
        check_integer(self, "shift", 1, MOST_SPARSE_BITS)
        check_integer(self, "bits", 2, MOST_SPARSE_BITS)
        check_integer(self, "central_bits", 2, self.bits)
        check_sums(self._offset + self.largest_sum)

    @cached_property
    def output(self) -> CodeRange:
        """Any code of its width, in each dimension."""
        largest = signed_range(self.bits)[1]
        return CodeRange(self.bits, (largest,) * self.inputs.dimensions, self.central_bits)

    @cached_property
    def largest_sum(self) -> int:
        """Bounds the size of every partial sum of codes times factors."""
        limits = np.array(self.inputs.limits)
        others = (np.abs(self.factors) * limits[self.sources]).sum(axis=1)
        return int(((limits << self.shift) + others).max())

    def __call__(self, codes: Ints) -> Ints:
        """[row, used feature] codes to [row, dimension] points."""
        sums = (codes << self.shift) + (1 << (self.shift - 1))
        for sources, factors in zip(self.sources.T, self.factors.T, strict=True):
            sums += codes[:, sources] * factors
        return np.asarray(np.clip(sums >> self.shift, -self.output.largest, self.output.largest))

    @property
    def _offset(self) -> int:
        """The C's sums start at most here, so that it shifts no negative number."""
        return (self.output.largest + 1) << self.shift

    @property
    def sum_type(self) -> CType:
        """The C type of a sum."""
        return CType.for_sums(-self.largest_sum, self._offset + self.largest_sum)

    @property
    def fragment(self) -> CFragment:
        """Keeps the codes, then takes from each what others explain."""
        sources = CArray("sources", self.sources, "For each feature, those that explain it best.")
        factors = CArray("factors", self.factors, f"What each counts for, times {2**self.shift}.")
        return CFragment("projections/sparse.c.jinja", (sources, factors))

    @property
    def multiplications(self) -> int:
        """One for each term."""
        return self.factors.size
