"""The logarithm of a Gaussian that has its own height and width, as a dot product.

With the point p and a vector's codes V = 2^s v, where v holds its few stored bits,

    height - sharpness |p - V|^2 = offset + 2^(s + 1) sharpness (p . v - |p|^2 / 2^(s + 1))

|p|^2 is found once for all vectors, and |V|^2 is part of the offset. So an entry costs one
multiplication, and no exponential is taken.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from slimsvm.errors import InputError
from slimsvm.model.c_arrays import BYTE_BITS, CRecords
from slimsvm.model.fields import check_integer, freeze_integers
from slimsvm.model.integer_kernels.base import IntegerKernel
from slimsvm.model.integer_kernels.dot_layouts import DotLayout
from slimsvm.model.part import SUM_LIMIT, CFragment, check_sums, in_fastest_type
from slimsvm.model.weighing import ExponentValues
from slimsvm.runtime.arrays import Bools, Ints

MOST_SHARPNESS = 255
MOST_OFFSET = 2**15 - 1
MOST_OFFSET_SHIFT = 30
MOST_DIMENSIONS = 2**15 - 1
"""So many squares of a byte add up within 31 bits, as any dot product does."""


@dataclass(frozen=True, eq=False, kw_only=True)
class GaussianExponent(IntegerKernel):
    """2^offset_shift offset + sharpness (point . vector - (|point|^2 >> square_shift)).

    Parameters
    ----------
    entry_shift : The bits by which an entry of a vector moves up to become a code: s above.
    sharpness : [vector] the narrower its Gaussian, the larger.
    offsets : [vector] its value at the centre of the codes.
    offset_shift : The bits that an offset leaves out.
    far_distance : A point is far if every value is below minus this.
    """

    entry_shift: int
    sharpness: Ints
    offsets: Ints
    offset_shift: int
    far_distance: int

    name = "Gaussian"
    tells_far = True
    point_template = "points/signed.c.jinja"

    def __post_init__(self) -> None:
        if self.inputs.bits != BYTE_BITS or self.inputs.dimensions > MOST_DIMENSIONS:
            raise InputError(f"this kernel takes at most {MOST_DIMENSIONS:,} codes of 8 bits")
        self._freeze_vectors(most_bits=BYTE_BITS)
        check_integer(self, "entry_shift", 0, BYTE_BITS - self.vector_bits)
        shape = (len(self.vectors),)
        freeze_integers(self, "sharpness", shape, 1, MOST_SHARPNESS)
        freeze_integers(self, "offsets", shape, 0, MOST_OFFSET)
        check_integer(self, "offset_shift", 0, MOST_OFFSET_SHIFT)
        check_integer(self, "far_distance", -SUM_LIMIT, SUM_LIMIT)
        check_sums(self.output.largest)

    @property
    def square_shift(self) -> int:
        """The bits by which |point|^2 moves down, to the units of a dot product."""
        return self.entry_shift + 1

    @property
    def entry_lift(self) -> int:
        """What the C adds to each entry, to make it unsigned."""
        return 1 << (self.vector_bits - 1)

    @cached_property
    def largest_products(self) -> Ints:
        """[vector] bounds the size of every partial sum of its dot product."""
        return np.asarray(np.abs(self.vectors) @ self.inputs.limits)

    @cached_property
    def output(self) -> ExponentValues:
        """Bounds every value, also without |point|^2 or with the C's unsigned entries."""
        limits = np.array(self.inputs.limits)
        squares = int(limits @ limits) >> self.square_shift
        lift = int(limits.sum()) * self.entry_lift
        sizes = self.sharpness * (self.largest_products + max(squares, lift))
        return ExponentValues(int((sizes + (self.offsets << self.offset_shift)).max()))

    @cached_property
    def _fast_vectors(self) -> NDArray[Any]:
        return in_fastest_type(self.vectors.T, int(self.largest_products.max()))

    def __call__(self, points: Ints) -> Ints:
        """[row, dimension] points to [row, vector] values."""
        vectors = self._fast_vectors
        values = (points.astype(vectors.dtype) @ vectors).astype(np.int64)
        values -= np.einsum("ij,ij->i", points, points)[:, None] >> self.square_shift
        values *= self.sharpness
        values += self.offsets << self.offset_shift
        return np.asarray(values)

    def remoteness(self, points: Ints) -> Ints:
        """[row] minus the largest value for each of `points` [row, dimension]."""
        return np.asarray(-self(points).max(axis=1))

    def is_far(self, points: Ints) -> Bools:
        """[row] whether the remoteness of each of `points` is past `far_distance`."""
        return self.remoteness(points) > self.far_distance

    def with_far_distance(self, distance: int) -> Self:
        """This kernel, with another `far_distance`."""
        return replace(self, far_distance=distance)

    @cached_property
    def layout(self) -> DotLayout:
        """How the vectors lie in the C."""
        largest = int(self.largest_products.max())
        return DotLayout.for_table(self.vectors.size, self.vector_bits, largest)

    @property
    def point_length(self) -> int:
        """With the padding of a vector's last element."""
        return self.layout.fields * self.layout.stride(self.inputs.dimensions)

    @cached_property
    def records(self) -> CRecords:
        """The vectors with their settings, as the C has them."""
        layout = self.layout
        settings = {
            "offset": layout.by_row(self.offsets),
            "sharpness": layout.by_row(self.sharpness),
            "entries": layout.packed(self.vectors + self.entry_lift),
        }
        return CRecords("vectors", settings, always=("entries",))

    @property
    def shares_sharpness(self) -> bool:
        """Whether |point|^2 takes the same from every value, so that a class needs none of it."""
        return "sharpness" in self.records.shared

    @property
    def fragment(self) -> CFragment:
        """Its template writes the table of records itself."""
        return CFragment("kernels/exponent.c.jinja")

    @property
    def table_bytes(self) -> int:
        """The records."""
        return self.records.bytes

    @property
    def multiplications(self) -> int:
        """One for each entry, each dimension's square, and each sharpness."""
        return self.vectors.size + sum(self.vectors.shape)
