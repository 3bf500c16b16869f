"""How vectors lie in the C for their dot products with a point. All give the same answers.

Entries are unsigned, with half of their range added.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.model.c_arrays import BYTE_BITS
from slimsvm.runtime.arrays import Ints

NIBBLE_BITS = 4
LANE_BITS = 16
LANES_FROM = 300
"""Entries. With fewer, the lanes' longer code would be a large share of the flash."""


@dataclass(frozen=True)
class DotLayout:
    """A way to fill the rows of a table with vectors.

    Parameters
    ----------
    field_bits : What an entry takes.
    has_lanes : Whether a row is of words, with one vector in their low halves and the next in their
        high ones, so that one multiplication serves both. Otherwise it is one vector's bytes.
    """

    field_bits: int
    has_lanes: bool

    @classmethod
    def for_table(cls, entries: int, bits: int, largest_product: int = 0) -> DotLayout:
        """For so many `entries` of so many `bits`, with dot products up to `largest_product`."""
        if bits > NIBBLE_BITS:
            return cls(BYTE_BITS, has_lanes=False)
        if entries >= LANES_FROM and largest_product < 1 << (LANE_BITS - 1):
            return cls(bits, has_lanes=True)
        return cls(NIBBLE_BITS, has_lanes=False)

    @property
    def fields(self) -> int:
        """How many dimensions an element of a row holds."""
        return (LANE_BITS if self.has_lanes else BYTE_BITS) // self.field_bits

    def stride(self, dimensions: int) -> int:
        """How many elements a row has."""
        return -(-dimensions // self.fields)

    def packed(self, entries: Ints) -> Ints:
        """[row, element] for unsigned `entries` [vector, dimension], from the low bits up."""
        padded = np.pad(entries, ((0, 0), (0, -entries.shape[1] % self.fields)))
        fields = padded.reshape(len(entries), -1, self.fields)
        elements = self.by_row((fields << self.field_bits * np.arange(self.fields)).sum(axis=2))
        return elements[:, 0] | elements[:, 1] << LANE_BITS if self.has_lanes else elements

    def by_row(self, values: Ints) -> Ints:
        """`values` [vector, ...] as they are, or with lanes in pairs; an odd one is repeated."""
        if not self.has_lanes:
            return values
        evened = np.concatenate([values, values[-1:]]) if len(values) % 2 else values
        return evened.reshape(-1, 2, *values.shape[1:])
