"""What every part of an integer model has: a cost, a C fragment, and sums that cannot overflow.

Each part is built for the `output` of the part before it, which it keeps as its `inputs`. From that
range it bounds its own sums when it is constructed.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slimsvm.errors import InputError
from slimsvm.model.c_arrays import CArray
from slimsvm.runtime.arrays import Ints

SUM_LIMIT = 2**62
"""Every sum is smaller, which leaves a 64-bit integer a bit to spare."""
EXACT_IN_SINGLES = 2**24
EXACT_IN_DOUBLES = 2**53
ROUNDING_MARGIN = 1 + 2**-20
"""Widens a bound that was summed in double precision, past all of that sum's rounding."""


@dataclass(frozen=True)
class PartCost:
    """What a part takes on the chip. Costs add up with `+`.

    Parameters
    ----------
    table_bytes : Flash for the constants that a prediction reads.
    multiplications : For one row, whatever their width.
    """

    table_bytes: int = 0
    multiplications: int = 0

    def __add__(self, other: PartCost) -> PartCost:
        return PartCost(
            table_bytes=self.table_bytes + other.table_bytes,
            multiplications=self.multiplications + other.multiplications,
        )


@dataclass(frozen=True, eq=False)
class CFragment:
    """A part's share of the generated C.

    Parameters
    ----------
    template : A file of macros under targets/c/templates, where model.c.jinja lists the macros.
    tables : The constant tables that its code reads.
    """

    template: str
    tables: tuple[CArray, ...] = ()


class Part(ABC):
    """An encoder, a projection, a kernel or a head. Calling it is the specification of its C."""

    @property
    @abstractmethod
    def fragment(self) -> CFragment:
        """Its C."""

    @property
    @abstractmethod
    def multiplications(self) -> int:
        """How many it does for one row."""

    @property
    def table_bytes(self) -> int:
        """The flash that its constants take."""
        return sum(table.bytes for table in self.fragment.tables)

    @property
    def cost(self) -> PartCost:
        """Its flash and its work."""
        return PartCost(table_bytes=self.table_bytes, multiplications=self.multiplications)


def check_sums(bound: int, limit: int = SUM_LIMIT) -> None:
    """Raise InputError unless the `bound` on a part's sums is below `limit`."""
    if bound >= limit:
        raise InputError("the integer model could overflow 64 bits")


def in_fastest_type(values: Ints, bound: int) -> NDArray[Any]:
    """`values` as floats if sums up to `bound` are exact in them: BLAS beats integer loops."""
    if bound < EXACT_IN_SINGLES:
        return values.astype(np.float32)
    if bound < EXACT_IN_DOUBLES:
        return values.astype(np.float64)
    return values
