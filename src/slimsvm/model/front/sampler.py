"""Samples to codes, the integers that the filters work on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.fields import check_integer, freeze_integers
from slimsvm.model.front.signals import Stream
from slimsvm.runtime.arrays import Floats, Ints

MANTISSA_BITS = 30
"""The C shifts a float's mantissa down from this width, so a scaled sample stops past 2^29."""
LARGEST_OFFSET = 2**28
"""With any limit, it stays below that stop, so that the stop changes no code."""
LARGEST_LIMIT = 2**16 - 1
WHOLE_EXPONENTS = -16, 14
"""The least and the most. An int16 sample, once scaled, stays within 2^29."""
FLOAT_EXPONENTS = -98, 126
"""Likewise. Between them, infinity scales to that stop, and a subnormal to 0."""
FLOAT32 = np.finfo(np.float32)
MOST_OCTAVE_BITS = 16


@dataclass(frozen=True, eq=False, kw_only=True)
class Sampler:
    """code = clip(trunc(sample * 2^exponent) - offset, -limit, limit), for each channel.

    A float channel whose `octave_bits` are above 0 is compressed: y = sample * 2^exponent is first
    replaced by sign(y) 2^octave_bits max(0, log2 |y|), with the logarithm taken as a straight line
    between powers of two. That is just what a float's bits hold.

    A code at the limit counts as saturated. A missing sample has the code 0.
    """

    whole: bool
    """Whether samples are int16. Else they are float32."""
    exponents: Ints
    offsets: Ints
    limit: int
    octave_bits: Ints

    def __post_init__(self) -> None:
        if not isinstance(self.whole, bool):
            raise InputError("whole must be true or false")
        least, most = WHOLE_EXPONENTS if self.whole else FLOAT_EXPONENTS
        freeze_integers(self, "exponents", (None,), least, most)
        freeze_integers(self, "offsets", self.exponents.shape, -LARGEST_OFFSET, LARGEST_OFFSET)
        check_integer(self, "limit", 1, LARGEST_LIMIT)
        most_bits = 0 if self.whole else MOST_OCTAVE_BITS
        freeze_integers(self, "octave_bits", self.exponents.shape, 0, most_bits)

    def codes(self, samples: Floats, channel: int) -> Stream:
        """[sample] for one channel of float32 samples, [sample, channel]."""
        with np.errstate(invalid="ignore"):  # a signalling NaN is missing like any other
            doubles = samples[:, channel].astype(np.float64)
        scaled = np.ldexp(doubles, self.exponents[channel])
        if self.octave_bits[channel]:
            scaled = np.ldexp(_compressed(scaled), self.octave_bits[channel])
        codes = np.clip(np.trunc(scaled) - self.offsets[channel], -self.limit, self.limit)
        return np.asarray(np.nan_to_num(codes, copy=False), np.int32)

    def span(self) -> Floats:
        """[2, channel] the samples at which codes saturate, in the file's units."""
        ends = self.offsets + np.array([[-self.limit], [self.limit]], np.float64)
        ends = np.where(self.octave_bits > 0, _expanded(np.ldexp(ends, -self.octave_bits)), ends)
        return np.asarray(np.ldexp(ends, -self.exponents))


def _compressed(values: Floats) -> Floats:
    """With a size of fraction * 2^exponent, the logarithm is exponent - 1 at a fraction of 1/2."""
    fractions, exponents = np.frexp(np.abs(values).clip(min=1))
    return np.asarray(np.copysign(exponents + 2 * fractions - 2, values))


def _expanded(logarithms: Floats) -> Floats:
    """The inverse of `_compressed`, as far as floats can differ."""
    parts, octaves = np.modf(np.abs(logarithms).clip(max=FLOAT32.maxexp - FLOAT32.minexp))
    return np.asarray(np.copysign(np.ldexp(1 + parts, octaves.astype(int)), logarithms))
