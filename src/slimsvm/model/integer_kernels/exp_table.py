"""The falling exponential from a table of one octave."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.fields import check_integer, freeze_integers
from slimsvm.runtime.arrays import Floats, Ints

MOST_OCTAVE_BITS = 60
_MOST_INDEX_BITS = 12
_MOST_BLEND_BITS = 16
_MOST_HEADROOM = 16
_VALUE_BITS = 31
_BLEND_PRODUCT_LIMIT = 2**32
"""The C multiplies a step between entries by the blend in 32 bits."""
_MOST_LISTED_OCTAVE_BITS = 50
"""Past this, the distances at which the value changes could overflow."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpTable:
    """A multiple of 2^-(distance / 2^octave_bits).

    Parameters
    ----------
    octave_bits : A distance's bits above these are whole octaves, which become a right shift.
    index_bits : So many of the next bits pick an entry.
    blend_bits : So many after those interpolate towards the next entry.
    entries : [entry] one octave, falling; with interpolation, also the first entry of the next.
    headroom : A left shift that keeps an entry's digits through the first octaves.
    """

    octave_bits: int
    index_bits: int
    blend_bits: int
    entries: Ints
    headroom: int

    def __post_init__(self) -> None:
        check_integer(self, "octave_bits", 0, MOST_OCTAVE_BITS)
        check_integer(self, "index_bits", 0, min(self.octave_bits, _MOST_INDEX_BITS))
        check_integer(self, "blend_bits", 0, min(self._bits_below_index, _MOST_BLEND_BITS))
        check_integer(self, "headroom", 0, _MOST_HEADROOM)
        extra = 1 if self.interpolates else 0
        count = 2**self.index_bits + extra
        freeze_integers(self, "entries", (count,), 1, 2 ** (_VALUE_BITS - self.headroom) - 1)
        if 2 * (self.entries[-1] + extra) < self.entries[0]:
            raise InputError("the table must not rise from one octave to the next")
        drops = -np.diff(self.entries)
        if np.any(drops < 0) or np.any(drops << self.blend_bits >= _BLEND_PRODUCT_LIMIT):
            raise InputError("the table's entries must fall, in steps that interpolation can hold")

    @property
    def _bits_below_index(self) -> int:
        return self.octave_bits - self.index_bits

    @property
    def interpolates(self) -> bool:
        """Whether a value is blended from two entries."""
        return self.blend_bits > 0

    @property
    def largest(self) -> int:
        """The value at a distance of 0."""
        return int(self.entries[0]) << self.headroom

    @property
    def zero_octave(self) -> int:
        """From this many octaves on, the value is 0."""
        return self.largest.bit_length()

    @cached_property
    def _every_value(self) -> Floats:
        steps = np.arange((self.zero_octave << self.index_bits) + 1)
        return self(steps << self._bits_below_index).astype(np.float64)

    def as_doubles(self, distance: Ints) -> Floats:
        """The values at distances of any shape, in double precision.

        Without interpolation there are few values, and one look-up gives each.
        """
        if self.interpolates or self.octave_bits > _MOST_LISTED_OCTAVE_BITS:
            return self(distance).astype(np.float64)
        return self._every_value.take(distance >> self._bits_below_index, mode="clip")

    def __call__(self, distance: Ints) -> Ints:
        """The values at distances of any shape."""
        position = distance >> (self._bits_below_index - self.blend_bits)
        index = (position >> self.blend_bits) & (2**self.index_bits - 1)
        value: Ints = self.entries[index]
        if self.interpolates:
            blend = position & (2**self.blend_bits - 1)
            value -= (value - self.entries[index + 1]) * blend >> self.blend_bits
        value <<= self.headroom
        value >>= np.minimum(distance >> self.octave_bits, self.zero_octave)
        return value
