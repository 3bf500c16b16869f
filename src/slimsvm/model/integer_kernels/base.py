"""What an integer model asks of its kernel."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from slimsvm.model.code_range import CodeRange
from slimsvm.model.fields import check_integer, freeze_integers, signed_range
from slimsvm.model.part import Part
from slimsvm.model.weighing import KernelValues
from slimsvm.runtime.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class IntegerKernel(Part):
    """From a point to one value for each vector.

    Parameters
    ----------
    inputs : The projection's output.
    vector_bits : The width of a vector's entry.
    vectors : [vector, dimension]
    """

    inputs: CodeRange
    vector_bits: int
    vectors: Ints

    name: ClassVar[str]
    """What messages and comments call it."""
    tells_far: ClassVar[bool] = False
    """Whether `is_far` can ever be true."""
    point_template: ClassVar[str] = "points/unsigned.c.jinja"
    """How its C keeps the point."""

    def _freeze_vectors(self, most_bits: int) -> None:
        check_integer(self, "vector_bits", 1, most_bits)
        shape = None, self.inputs.dimensions
        freeze_integers(self, "vectors", shape, *signed_range(self.vector_bits))

    @property
    @abstractmethod
    def output(self) -> KernelValues:
        """The kind and the range of its values."""

    @abstractmethod
    def __call__(self, points: Ints) -> Ints:
        """[row, dimension] points to [row, vector] values."""

    def as_doubles(self, points: Ints) -> Floats:
        """The same values [row, vector] for `points` [row, dimension], in double precision."""
        return self(points).astype(np.float64)

    @property
    def point_length(self) -> int:
        """The length of the C's point, which a kernel may pad."""
        return self.inputs.dimensions

    def remoteness(self, points: Ints) -> Ints:
        """[row] how far each of `points` [row, dimension] is from the vectors; 0 if unknown."""
        return np.zeros(len(points), np.int64)

    def is_far(self, points: Ints) -> Bools:
        """[row] whether each of `points` [row, dimension] gets the flag FAR."""
        return np.zeros(len(points), bool)

    def with_far_distance(self, distance: int) -> Self:
        """This kernel, with points far if their remoteness is past `distance`."""
        return self
