"""What kernels of a squared distance share: the distances, their bound, and packed vectors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from slimsvm.model.c_arrays import BYTE_BITS, CArray, CType, pack
from slimsvm.model.fields import check_integer
from slimsvm.model.integer_kernels.base import IntegerKernel
from slimsvm.model.part import (
    EXACT_IN_DOUBLES,
    ROUNDING_MARGIN,
    SUM_LIMIT,
    check_sums,
    in_fastest_type,
)
from slimsvm.runtime.arrays import Bools, Ints

NEVER_FAR = SUM_LIMIT
"""No distance is past this."""
_FIELD_BITS = 1, 2, 4
"""The widths at which several entries share a byte."""
_WORD_BYTES = 4
_LEAST_DUAL_TERMS = 96
"""With fewer squares a row, the Cortex-M4's dual multiply does not pay for its code."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DistanceKernel(IntegerKernel):
    """A function of |point - vector|^2.

    An entry of `vectors` is the top `vector_bits` of a code, whose other bits are zero.

    Parameters
    ----------
    far_distance : A point is far if its squared distance from every vector is past this.
    """

    far_distance: int

    tells_far = True

    def __post_init__(self) -> None:
        self._freeze_vectors(most_bits=self.inputs.vector_code_bits)
        check_integer(self, "far_distance", 0, NEVER_FAR)
        check_sums(self.largest_distance)

    @property
    def vector_shift(self) -> int:
        """The bits by which an entry moves up to become a code."""
        return self.inputs.vector_code_bits - self.vector_bits

    @cached_property
    def vector_codes(self) -> Ints:
        """[vector, dimension] the vectors as points."""
        return self.vectors << self.vector_shift

    @cached_property
    def largest_distance(self) -> int:
        """Bounds the squared distance from any point to any vector."""
        widest_gaps = (np.abs(self.vector_codes) + self.inputs.limits).astype(np.float64)
        bound = float((widest_gaps**2).sum(axis=1).max())
        return int(bound if bound < EXACT_IN_DOUBLES else bound * ROUNDING_MARGIN)

    @cached_property
    def _vector_terms(self) -> NDArray[Any]:
        """|p - v|^2 is (p, |p|^2, 1) . (-2 v, 1, |v|^2). No partial sum is past (|p| + |v|)^2."""
        vectors = self.vector_codes
        ones = np.ones(len(vectors), np.int64)
        terms = np.vstack([-2 * vectors.T, ones, (vectors**2).sum(axis=1)])
        return in_fastest_type(terms, self.largest_distance)

    def distances(self, points: Ints) -> Ints:
        """[row, vector] the squared distances from `points` [row, dimension]."""
        vector_terms = self._vector_terms
        point_terms = np.ones((len(points), len(vector_terms)), vector_terms.dtype)
        coordinates = point_terms[:, :-2]
        coordinates[:] = points
        point_terms[:, -2] = np.einsum("ij,ij->i", coordinates, coordinates)
        return np.asarray(point_terms @ vector_terms, np.int64)

    def remoteness(self, points: Ints) -> Ints:
        """[row] the squared distance from each of `points` to its nearest vector."""
        return np.asarray(self.distances(points).min(axis=1))

    def is_far(self, points: Ints) -> Bools:
        """[row] whether each of `points` is past `far_distance` from every vector."""
        return self.remoteness(points) > self.far_distance

    def with_far_distance(self, distance: int) -> Self:
        """This kernel, with another `far_distance`."""
        return replace(self, far_distance=distance)

    @property
    def field_bits(self) -> int | None:
        """The bits that an entry takes where several share a byte; None if each is a whole code."""
        widest = self.inputs.vector_code_bits
        fitting = (bits for bits in _FIELD_BITS if self.vector_bits <= bits <= widest)
        return next(fitting, None)

    @property
    def planes(self) -> int:
        """How many dimensions one element of the C's table holds."""
        return 1 if self.field_bits is None else BYTE_BITS // self.field_bits

    @property
    def stride(self) -> int:
        """How many elements of the C's table one vector takes."""
        return -(-self.inputs.dimensions // self.planes)

    @property
    def point_length(self) -> int:
        """As long as a vector whose last bytes are padded."""
        return self.planes * self.stride

    @property
    def distance_type(self) -> CType:
        """The C type of a squared distance."""
        return CType.for_sums(0, self.largest_distance)

    @property
    def suits_dual_multiply(self) -> bool:
        """Whether vectors are long and many enough to take four bytes at a time on a Cortex-M4."""
        if self.inputs.bits != BYTE_BITS or self.distance_type.bytes != _WORD_BYTES:
            return False
        in_whole_words = self.stride - self.stride % _WORD_BYTES
        return len(self.vectors) * in_whole_words * self.planes >= _LEAST_DUAL_TERMS

    def _vectors_array(self) -> CArray:
        """Unsigned, like the points that they are subtracted from."""
        zero = self.inputs.zero
        codes = self.vector_codes + zero
        comment = "A row for each vector."
        if self.field_bits is None:
            return CArray("vectors", codes, comment)
        shift = self.inputs.vector_code_bits - self.field_bits
        packed = pack(codes >> shift, bits=self.field_bits, filler=zero >> shift)
        comment += f" Byte j holds the top {self.field_bits} bits of dimensions"
        comment += f" j, j + {self.stride}" + (", ..." if self.planes > 2 else ".")
        return CArray("vectors", packed, comment, packed=True)
