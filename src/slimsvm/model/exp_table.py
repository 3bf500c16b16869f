"""The Gaussian kernel in integers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.fields import check_integer, freeze_integers
from slimsvm.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class ExpTable:
    """A multiple of 2^-(distance / 2^octave_bits).

    The distance's bits, from the top, are: whole octaves, which become a right shift;
    `index_bits` that pick an entry; `blend_bits` that interpolate towards the next entry.
    """

    octave_bits: int
    index_bits: int
    blend_bits: int
    entries: Ints
    """One octave, falling; with interpolation, also the first entry of the next."""
    headroom: int
    """A left shift that keeps an entry's digits through the first octaves."""

    def __post_init__(self) -> None:
        check_integer(self, "octave_bits", 0, 60)
        check_integer(self, "index_bits", 0, min(self.octave_bits, 12))
        check_integer(self, "blend_bits", 0, min(self.octave_bits - self.index_bits, 16))
        check_integer(self, "headroom", 0, 16)
        count = 2**self.index_bits + (self.blend_bits > 0)
        freeze_integers(self, "entries", (count,), 1, 2 ** (31 - self.headroom) - 1)
        drops = -np.diff(self.entries)
        if 2 * (self.entries[-1] + (self.blend_bits > 0)) < self.entries[0]:
            raise InputError("the table must not rise from one octave to the next")
        if np.any(drops < 0) or np.any(drops << self.blend_bits >= 2**32):
            raise InputError("the table's entries must fall, in steps that interpolation can hold")

    @property
    def largest(self) -> int:
        return int(self.entries[0]) << self.headroom

    @property
    def zero_octave(self) -> int:
        """From this many octaves on, the value is 0."""
        return self.largest.bit_length()

    @cached_property
    def _every_value(self) -> Floats:
        steps = np.arange((self.zero_octave << self.index_bits) + 1)
        return self(steps << (self.octave_bits - self.index_bits)).astype(np.float64)

    def as_doubles(self, distance: Ints) -> Floats:
        """Without interpolation there are few values, and one look-up gives each."""
        if self.blend_bits or self.octave_bits > 50:
            return self(distance).astype(np.float64)
        return self._every_value.take(distance >> (self.octave_bits - self.index_bits), mode="clip")

    def __call__(self, distance: Ints) -> Ints:
        position = distance >> (self.octave_bits - self.index_bits - self.blend_bits)
        index = (position >> self.blend_bits) & (2**self.index_bits - 1)
        value: Ints = self.entries[index]
        if self.blend_bits:
            blend = position & (2**self.blend_bits - 1)
            value -= (value - self.entries[index + 1]) * blend >> self.blend_bits
        value <<= self.headroom
        value >>= np.minimum(distance >> self.octave_bits, self.zero_octave)
        return value
