"""The number grid that a real-valued model is rounded to."""

from __future__ import annotations

import math
from dataclasses import dataclass

from slimsvm.model.fields import signed_range


@dataclass(frozen=True)
class Widths:
    """The bits of each table of an integer model.

    Parameters
    ----------
    code_bits : Of a reading's code, and of a point's.
    vector_bits, weight_bits, matrix_bits : Of an entry of those tables.
    gain_bits : Of the scaler's gain.
    index_bits, blend_bits, entry_bits : Of the Gaussian's table, as in `ExpTable`.
    octave_bits : The Gaussian halves over a squared distance of 2^octave_bits codes, which fixes
        the size of a code. None lets the codes just cover the training rows and the vectors.
    """

    code_bits: int = 8
    vector_bits: int = 8
    weight_bits: int = 8
    matrix_bits: int = 8
    gain_bits: int = 7
    index_bits: int = 4
    blend_bits: int = 0
    entry_bits: int = 8
    octave_bits: int | None = None

    @property
    def code_limit(self) -> int:
        """The largest code."""
        return signed_range(self.code_bits)[1]


def code_unit(gamma: float, octave_bits: int) -> float:
    """The size of a code at which exp(-gamma d^2) halves over d^2 = 2^octave_bits codes."""
    return math.sqrt(math.log(2) / gamma / 2**octave_bits)


class ShrunkenGrid:
    """The widths of a shrunken design, whose real-valued form lies on this grid already."""

    CODE_BITS = 8
    CODE = 1 / 64
    """The size of a code in the real-valued form."""
    LARGEST_CODE = signed_range(CODE_BITS)[1]
    VECTOR_BITS = 2, 3, 4, 8

    @classmethod
    def entry_shifts(cls, vector_bits: int) -> range:
        """The bits by which a vector's entry may move up to become a code, the most first."""
        return range(cls.CODE_BITS - vector_bits, -1, -1)


class OneClassGrid:
    """The widths of a one-class design. Its real-valued form is in codes already.

    Vectors lie among the middle 256 codes, and points reach eight times as far. So one reading
    that is far out of range is enough for an anomaly, however many others are ordinary.
    """

    CODE_BITS = 14
    POINT_BITS = 11
    CENTRAL_BITS = 8
    VECTOR_BITS = 4
    VECTOR_STEP = 2 ** (CENTRAL_BITS - VECTOR_BITS)
    GAIN_BITS = 7
    LARGEST_FACTOR = 127
    FACTOR_SHIFTS = 2, 7
    """The fewest fraction bits of a projection's factor, and the most."""
    LARGEST_WEIGHT = 255

    @classmethod
    def factor_shift(cls, largest: float) -> int:
        """The most fraction bits that factors of up to this size have room for."""
        least, most = cls.FACTOR_SHIFTS
        fitting = (
            bits for bits in range(most, least, -1) if largest * 2**bits <= cls.LARGEST_FACTOR
        )
        return next(fitting, least)
