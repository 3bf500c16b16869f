"""From a float32 reading to an input code, with integer operations alone.

A reading is +-m 2^(e - 150), with a 24-bit mantissa m and the biased exponent e. Then

    code = clip(+-round(m gain / 2^(exponent - e + 1)) - offset, +-limit)

Above a feature's knee, m and e are first replaced by the reading's own bits, less the knee's,
which grow with the logarithm. NaN gives 0, the centre.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slimsvm.model.fields import check_integer, freeze_integers, signed_range
from slimsvm.model.input_map import expand
from slimsvm.runtime.arrays import Bools, Floats, Ints

NO_KNEE = 255
MOST_OFFSET = 2**27
MOST_GAIN_BITS = 24


def float_bits(X: Floats) -> Ints:
    """The bit patterns of the readings, rounded to float32."""
    with np.errstate(all="ignore"):
        return np.ascontiguousarray(X, np.float32).view(np.uint32)


def ordered_bits(X: Floats) -> Ints:
    """Integers that sort as the float32 readings do."""
    bits = float_bits(X).astype(np.int64)
    return np.where(bits >> 31, -(bits & 0x7FFFFFFF), bits)


def shift_range(gain_bits: int) -> tuple[int, int]:
    """The shift is clipped to this range. At its start m gain >> shift is just below 2^31, which
    saturates the code; at its end that is 0."""
    return gain_bits - 7, gain_bits + 24


@dataclass(frozen=True, eq=False)
class Encoder:
    code_bits: int
    gain_bits: int
    features: Ints
    """Which readings are used. The arrays below have one entry for each."""
    gain: Ints
    exponent: Ints
    offset: Ints
    knee: Ints
    """A biased exponent, or NO_KNEE."""
    limit: Ints

    def __post_init__(self) -> None:
        check_integer(self, "code_bits", 2, 28)
        check_integer(self, "gain_bits", 7, MOST_GAIN_BITS)
        freeze_integers(self, "features", (None,), 0, 2**31)
        shape, (least, most) = self.features.shape, shift_range(self.gain_bits)
        freeze_integers(self, "gain", shape, 1, 2**self.gain_bits - 1)
        # So that zero and subnormals (e = 0) give 0, and infinity (e = 255) saturates.
        freeze_integers(self, "exponent", shape, most, 254 + least)
        freeze_integers(self, "offset", shape, -MOST_OFFSET, MOST_OFFSET)
        freeze_integers(self, "knee", shape, 1, NO_KNEE)
        freeze_integers(self, "limit", shape, 0, signed_range(self.code_bits)[1])

    @property
    def codes_per_unit(self) -> Floats:
        return np.ldexp(self.gain.astype(np.float64), 149 - self.exponent)

    @property
    def knees(self) -> Floats:
        """In raw units; 0 for none."""
        return np.where(self.knee == NO_KNEE, 0.0, np.ldexp(1.0, self.knee - 127))

    @property
    def span(self) -> Floats:
        """[2, used feature] the readings at which codes saturate."""
        ends = np.array([self.offset - self.limit, self.offset + self.limit]) / self.codes_per_unit
        return expand(ends, self.knees)

    @cached_property
    def _settings(self) -> tuple[Ints, ...]:
        """In 32 bits, which are twice as fast. Only a long gain's product needs more."""
        gain = self.gain.astype(np.int32) if self.gain_bits <= 7 else self.gain
        return gain, *np.array([self.exponent, self.offset, self.knee, self.limit], np.int32)

    def __call__(self, X: Floats) -> tuple[Ints, Bools]:
        """[row, used feature] codes, and where they were clipped."""
        bits = float_bits(X[:, self.features]).view(np.int32)
        size = bits & 0x7FFFFFFF
        e, m = size >> 23, size & 0x7FFFFF | 0x800000
        gain, exponent, offset, knee, limit = self._settings
        if np.any(knee != NO_KNEE):
            beyond = (e > knee) & (e < 255)
            m = np.where(beyond, (size - ((knee - 1) << 23)) >> 8, m)
            e = np.where(beyond, knee + 8, e)
        code = m * gain
        code >>= np.clip(exponent - e, *shift_range(self.gain_bits))
        code = (code >> 1) + (code & 1)
        code *= bits >> 31 | 1
        code -= offset
        code[size > 0x7F800000] = 0
        clipped = np.maximum(np.minimum(code, limit), -limit)
        return clipped.astype(np.int64), clipped != code
