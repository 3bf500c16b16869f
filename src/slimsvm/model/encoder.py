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

from slimsvm.model.c_arrays import CRecords
from slimsvm.model.code_range import CodeRange
from slimsvm.model.fields import MOST_INDEX, check_integer, freeze_integers, signed_range
from slimsvm.model.input_map import expand
from slimsvm.model.part import CFragment, Part
from slimsvm.runtime.arrays import Bools, Floats, Ints

# The layout of a float32.
_SIGN_BIT = 31
_SIZE_MASK = 0x7FFFFFFF
_FRACTION_BITS = 23
_FRACTION_MASK = 0x7FFFFF
_HIDDEN_BIT = 0x800000
_INFINITY = 0x7F800000
_INFINITE_EXPONENT = 255
EXPONENT_BIAS = 127

WHOLE_EXPONENT = EXPONENT_BIAS + _FRACTION_BITS
"""At this e, a reading is its mantissa."""
MOST_EXACT = _HIDDEN_BIT | _FRACTION_MASK
"""The largest mantissa."""
UNIT_EXPONENT = WHOLE_EXPONENT - 1
"""At this `exponent`, the gain is the number of codes in a reading of 1."""
NO_KNEE = _INFINITE_EXPONENT
MOST_CODE_BITS = 28
MOST_OFFSET = 2**27
SHORT_GAIN_BITS = 7
"""A mantissa times such a gain fits in 31 bits."""
MOST_GAIN_BITS = 24
_KNEE_SHIFT = 8
"""Past a knee, a reading's bits move down by so many to fit a mantissa."""


def float_bits(X: Floats) -> Ints:
    """The bit patterns of the readings X, of any shape, rounded to float32."""
    with np.errstate(all="ignore"):
        return np.ascontiguousarray(X, np.float32).view(np.uint32)


def ordered_bits(X: Floats) -> Ints:
    """Integers that sort as the readings X, of any shape, do in float32."""
    bits = float_bits(X).astype(np.int64)
    return np.where(bits >> _SIGN_BIT, -(bits & _SIZE_MASK), bits)


def shift_range(gain_bits: int) -> tuple[int, int]:
    """The range that the shift is clipped to, for gains of so many bits.

    At its start m gain >> shift is just below 2^31, which saturates the code; at its end that is 0.
    """
    return gain_bits - SHORT_GAIN_BITS, gain_bits + _FRACTION_BITS + 1


def exponent_range(gain_bits: int) -> tuple[int, int]:
    """The exponents at which zero and subnormals (e = 0) give 0, and infinity saturates."""
    least_shift, most_shift = shift_range(gain_bits)
    return most_shift, _INFINITE_EXPONENT - 1 + least_shift


@dataclass(frozen=True, eq=False, kw_only=True)
class Encoder(Part):
    """The scaler, in integers. The module's docstring gives the formula.

    Parameters
    ----------
    code_bits : The width of a code.
    gain_bits : The width of a gain.
    features : [used feature] which readings are used.
    gain, exponent : [used feature] the scale, as a small float.
    offset : [used feature] the centre, in codes.
    knee : [used feature] a biased exponent, or NO_KNEE.
    limit : [used feature] the size at which a code is clipped.
    """

    code_bits: int
    gain_bits: int
    features: Ints
    gain: Ints
    exponent: Ints
    offset: Ints
    knee: Ints
    limit: Ints

    def __post_init__(self) -> None:
        check_integer(self, "code_bits", 2, MOST_CODE_BITS)
        check_integer(self, "gain_bits", SHORT_GAIN_BITS, MOST_GAIN_BITS)
        freeze_integers(self, "features", (None,), 0, MOST_INDEX)
        shape = self.features.shape
        freeze_integers(self, "gain", shape, 1, 2**self.gain_bits - 1)
        freeze_integers(self, "exponent", shape, *exponent_range(self.gain_bits))
        freeze_integers(self, "offset", shape, -MOST_OFFSET, MOST_OFFSET)
        freeze_integers(self, "knee", shape, 1, NO_KNEE)
        freeze_integers(self, "limit", shape, 0, signed_range(self.code_bits)[1])

    @cached_property
    def output(self) -> CodeRange:
        """The range of the codes."""
        return CodeRange(self.code_bits, tuple(self.limit.tolist()))

    @property
    def codes_per_unit(self) -> Floats:
        """[used feature] how many codes a reading of 1 is worth, below the knee."""
        return np.ldexp(self.gain.astype(np.float64), UNIT_EXPONENT - self.exponent)

    @property
    def knees(self) -> Floats:
        """[used feature] in raw units; 0 for none."""
        return np.where(self.knee == NO_KNEE, 0.0, np.ldexp(1.0, self.knee - EXPONENT_BIAS))

    @cached_property
    def has_knees(self) -> bool:
        """Whether any feature has a knee."""
        return bool(np.any(self.knee != NO_KNEE))

    @property
    def has_long_gains(self) -> bool:
        """Whether a mantissa times a gain needs 64 bits."""
        return self.gain_bits > SHORT_GAIN_BITS

    @property
    def shift_range(self) -> tuple[int, int]:
        """The least and the most that a mantissa times a gain is shifted by."""
        return shift_range(self.gain_bits)

    @property
    def span(self) -> Floats:
        """[2, used feature] the readings at which codes saturate."""
        ends = np.array([self.offset - self.limit, self.offset + self.limit]) / self.codes_per_unit
        return expand(ends, self.knees)

    @cached_property
    def _fast_settings(self) -> tuple[Ints, ...]:
        """In 32 bits, which are twice as fast. Only a long gain's product needs more."""
        gain = self.gain if self.has_long_gains else self.gain.astype(np.int32)
        return gain, *np.array([self.exponent, self.offset, self.knee, self.limit], np.int32)

    def __call__(self, X: Floats) -> tuple[Ints, Bools]:
        """Readings [row, feature] to codes [row, used feature], and where those were clipped."""
        gain, exponent, offset, knee, limit = self._fast_settings
        bits = float_bits(X[:, self.features]).view(np.int32)
        size = bits & _SIZE_MASK
        e = size >> _FRACTION_BITS
        m = size & _FRACTION_MASK | _HIDDEN_BIT
        if self.has_knees:
            beyond = (e > knee) & (e < _INFINITE_EXPONENT)
            m = np.where(beyond, (size - ((knee - 1) << _FRACTION_BITS)) >> _KNEE_SHIFT, m)
            e = np.where(beyond, knee + _KNEE_SHIFT, e)
        code = m * gain
        code >>= np.clip(exponent - e, *self.shift_range)
        code = (code >> 1) + (code & 1)  # halves round up
        code *= bits >> _SIGN_BIT | 1  # the sign, as -1 or 1
        code -= offset
        code[size > _INFINITY] = 0
        clipped = np.maximum(np.minimum(code, limit), -limit)
        return clipped.astype(np.int64), clipped != code

    def scales_directly(self, largest: Ints) -> bool:
        """Whether whole readings of up to `largest` [used feature] in size need no float's bits.

        Below 2^24 a float holds them exactly, so m gain / 2^(exponent - e) is just
        |reading| gain / 2^(exponent - WHOLE_EXPONENT). A larger one must get the code of 2^24 - 1.
        """
        shifts = self.exponent - WHOLE_EXPONENT
        if self.has_knees or self.has_long_gains or shifts.min() < 0 or shifts.max() > _SIGN_BIT:
            return False
        return self._may_clip(largest, MOST_EXACT)

    @cached_property
    def whole_shift(self) -> int | None:
        """The bits by which any int32 reading moves up to serve as its own mantissa.

        They keep the product's shift from being negative. None where a float's bits are needed:
        for a knee, or for readings too large for a mantissa whose codes are not yet clipped.
        """
        shift = max(0, WHOLE_EXPONENT + self.shift_range[0] - int(self.exponent.min()))
        if self.has_knees or shift > _FRACTION_BITS:
            return None
        largest = np.full(len(self.features), 2**_SIGN_BIT)
        return shift if self._may_clip(largest, MOST_EXACT >> shift) else None

    def _may_clip(self, largest: Ints, most: int) -> bool:
        """Whether readings up to `largest` [used feature] keep their codes if clipped at `most`."""
        readings = np.zeros((2, 2, self.features.max() + 1))
        readings[0][:, self.features] = np.outer([-1, 1], largest)
        readings[1] = readings[0].clip(-most, most)
        return np.array_equal(self(readings[0])[0], self(readings[1])[0])

    @cached_property
    def records(self) -> CRecords:
        """The settings of each used feature, as the C has them."""
        settings = {"offset": self.offset, "gain": self.gain, "exponent": self.exponent}
        if self.has_knees:
            settings["knee"] = self.knee
        settings |= {"limit": self.limit, "reading": self.features}
        return CRecords("inputs", settings, counting=("reading",))

    @property
    def fragment(self) -> CFragment:
        """Its template writes the table of records itself."""
        return CFragment("encoder.c.jinja")

    @property
    def table_bytes(self) -> int:
        """A record for each used feature."""
        return self.records.bytes

    @property
    def multiplications(self) -> int:
        """One for each used feature."""
        return len(self.features)
