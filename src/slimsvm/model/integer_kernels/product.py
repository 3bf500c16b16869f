"""What kernels of a dot product share: the products and their bound."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slimsvm.model.c_arrays import CArray
from slimsvm.model.fields import freeze_integers
from slimsvm.model.integer_kernels.base import IntegerKernel
from slimsvm.model.part import ROUNDING_MARGIN, check_sums
from slimsvm.runtime.arrays import Ints

MOST_VECTOR_BITS = 32
_MOST_OFFSET = 2**61


@dataclass(frozen=True, eq=False, kw_only=True)
class ProductKernel(IntegerKernel):
    """A function of the argument point . vector + offset.

    Parameters
    ----------
    offsets : [vector]
    """

    offsets: Ints

    def __post_init__(self) -> None:
        self._freeze_vectors(most_bits=MOST_VECTOR_BITS)
        freeze_integers(self, "offsets", (len(self.vectors),), -_MOST_OFFSET, _MOST_OFFSET)
        check_sums(self.largest_argument)

    @cached_property
    def largest_argument(self) -> int:
        """Bounds the size of every partial sum of an argument."""
        sizes = (np.abs(self.vectors) * self.inputs.limits).sum(axis=1, dtype=np.float64)
        return int((sizes + np.abs(self.offsets)).max() * ROUNDING_MARGIN)

    def arguments(self, points: Ints) -> Ints:
        """[row, vector] for `points` [row, dimension]."""
        return np.asarray(points @ self.vectors.T + self.offsets)

    def _arrays(self) -> tuple[CArray, CArray]:
        vectors = CArray("vectors", self.vectors, "A row for each vector.")
        offsets = CArray("offsets", self.offsets, "Added to each vector's dot product.")
        return vectors, offsets
