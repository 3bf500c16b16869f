"""Logits and probabilities in fixed point. templates/confidence/odds.c.jinja is their C."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from slimsvm.model.c_arrays import CArray
from slimsvm.model.confidence import CERTAIN
from slimsvm.model.fraction import EXP_TERMS, FRACTION_BITS
from slimsvm.model.part import SUM_LIMIT
from slimsvm.runtime.arrays import Floats, Ints

POINT_BITS = 20
"""The fraction bits of a probability, and of a logit, which is in octaves."""
UNIT = 1 << POINT_BITS
MOST_SHIFT = 62
_SLOPE_BITS = 24
"""The fraction bits of a line's slope."""
_MOST_SLOPE = 2**48
_MOST_INTERCEPT = 2**40
_TERMS = np.array(EXP_TERMS[-7:]) >> (FRACTION_BITS - POINT_BITS)
"""The first term that they leave out is about one unit."""
SERIES = CArray("odds_series", _TERMS, "One octave of 2^-x, for probabilities.")


def towards_zero(values: Ints, shift: int) -> Ints:
    """values / 2^shift, as C divides."""
    return np.asarray(np.sign(values) * (np.abs(values) >> shift))


def shift_to_fit(size: float, bits: int) -> int:
    """The least shift that brings `size` below 2^bits, as far as 64-bit integers can be shifted."""
    _, exponent = math.frexp(min(size, 2.0 ** (bits + MOST_SHIFT - 1)))
    return max(0, exponent - bits)


def odds(octaves: Ints) -> Ints:
    """2^-octaves, from 0 to UNIT, for octaves from 0 up."""
    within_octave = octaves & (UNIT - 1)
    drop = np.zeros_like(octaves)
    for term in _TERMS:
        drop = (term - drop) * within_octave >> POINT_BITS
    return np.asarray((UNIT - drop) >> np.minimum(octaves >> POINT_BITS, POINT_BITS + 1))


def chance(logits: Ints, level: Ints | int = 0) -> Ints:
    """1 / (1 + 2^-logits), over 2^level. The level is from min(logits, 0) to 0.

    A level near the largest of several logits keeps the digits of chances that are all small.
    """
    numerator = odds(level - np.minimum(logits, 0)) << POINT_BITS
    return np.asarray(numerator // (UNIT + odds(np.abs(logits))))


def per_cent(share: Ints, total: Ints | int) -> Ints:
    """To the nearest whole number."""
    return np.asarray((CERTAIN * share + total // 2) // total)


@dataclass(frozen=True, eq=False, kw_only=True)
class Lines:
    """logits = clip(values / 2^shift, +-most) * slopes / divisor + intercepts

    No product passes 2^62, whatever the values, so no logit passes 2^41.

    Parameters
    ----------
    slopes, intercepts : [line]
    """

    shift: int
    slopes: Ints
    intercepts: Ints
    divisor = 1 << _SLOPE_BITS

    @classmethod
    def of(cls, slopes: Floats, intercepts: Floats, value_unit: float) -> Lines:
        """For the natural logits slopes * value + intercepts, of values in that `value_unit`."""
        per_logit = UNIT / math.log(2)
        with np.errstate(over="ignore", divide="ignore"):
            factors = slopes * value_unit * per_logit
            shift = shift_to_fit(float(1 / np.abs(factors).max()), bits=1)
            whole_slopes = np.clip(factors * 2.0**shift * cls.divisor, -_MOST_SLOPE, _MOST_SLOPE)
            whole_intercepts = np.clip(intercepts * per_logit, -_MOST_INTERCEPT, _MOST_INTERCEPT)
        return cls(
            shift=shift,
            slopes=np.rint(whole_slopes).astype(np.int64),
            intercepts=np.rint(whole_intercepts).astype(np.int64),
        )

    @property
    def most(self) -> int:
        """Where shifted values are clipped. The steepest line is then 2^18 octaves out."""
        return SUM_LIMIT // max(1, int(np.abs(self.slopes).max()))

    def __call__(self, values: Ints) -> Ints:
        """[row, line] logits, for `values` [row, line]."""
        clipped = np.clip(towards_zero(values, self.shift), -self.most, self.most)
        return np.asarray(towards_zero(clipped * self.slopes, _SLOPE_BITS) + self.intercepts)

    @property
    def tables(self) -> tuple[CArray, ...]:
        """What its C reads."""
        slopes = CArray("logit_slopes", self.slopes, "The lines that give logits.")
        return slopes, CArray("logit_intercepts", self.intercepts)
