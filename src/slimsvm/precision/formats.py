"""Number formats."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from slimsvm.errors import InputError
from slimsvm.model.fields import check_integer

Rounding = Literal["nearest", "truncate"]
"""To nearest with ties to even, or towards zero."""


class NumberGrid(NamedTuple):
    """A format as compiled code sees it. Its numbers have at most `precision` significant bits,
    are multiples of 2^least_exponent, and lie from `least` to `most`."""

    precision: int
    least_exponent: int
    truncate: bool
    least: float
    most: float
    overflow: float
    """What a result past the range becomes, with its sign; 0 if it saturates."""
    infinity: float
    """What an infinite result becomes."""


def _check_rounding(rounding: str) -> None:
    if rounding not in ("nearest", "truncate"):
        raise InputError(f"rounding must be 'nearest' or 'truncate', not {rounding!r}")


def _check_bits(owner: object, name: str, least: int, most: int) -> None:
    value = getattr(owner, name)
    if hasattr(value, "__index__"):  # NumPy's integers too
        object.__setattr__(owner, name, int(value))
    check_integer(owner, name, least, most)


@dataclass(frozen=True)
class FloatFormat:
    """Binary floating point as in IEEE 754, with subnormals. `precision` counts the hidden bit."""

    precision: int
    exponent_bits: int = 11
    rounding: Rounding = "nearest"
    infinities: bool = True
    """Without them, the top exponent holds numbers too, and overflow gives NaN, as in e4m3fn."""

    def __post_init__(self) -> None:
        _check_bits(self, "precision", 2, 53)
        _check_bits(self, "exponent_bits", 2, 11 if self.infinities else 10)
        _check_rounding(self.rounding)

    @classmethod
    def named(cls, name: str) -> FloatFormat:
        if name not in NAMED_FORMATS:
            raise InputError(f"unknown format {name!r}: use {', '.join(NAMED_FORMATS)}")
        return NAMED_FORMATS[name]

    @property
    def grid(self) -> NumberGrid:
        bias, ulp = 2 ** (self.exponent_bits - 1) - 1, 2.0 ** (1 - self.precision)
        most = math.ldexp(2 - ulp, bias) if self.infinities else math.ldexp(2 - 2 * ulp, bias + 1)
        truncate, infinity = self.rounding == "truncate", math.inf if self.infinities else math.nan
        overflow = 0.0 if truncate else infinity
        return NumberGrid(
            self.precision, 2 - bias - self.precision, truncate, -most, most, overflow, infinity
        )


@dataclass(frozen=True)
class FixedFormat:
    """Two's complement with saturation. `bits` counts the sign and the `fraction_bits`."""

    bits: int
    fraction_bits: int
    rounding: Rounding = "nearest"

    def __post_init__(self) -> None:
        _check_bits(self, "bits", 2, 53)
        _check_bits(self, "fraction_bits", -64, 128)
        _check_rounding(self.rounding)

    @property
    def grid(self) -> NumberGrid:
        step = 2.0**-self.fraction_bits
        top = 2 ** (self.bits - 1) * step
        return NumberGrid(
            53, -self.fraction_bits, self.rounding == "truncate", -top, top - step, 0.0, 0.0
        )


Format = FloatFormat | FixedFormat

NAMED_FORMATS = {
    "e5m2": FloatFormat(3, 5),
    "e4m3fn": FloatFormat(4, 4, infinities=False),
    "bfloat16": FloatFormat(8, 8),
    "float16": FloatFormat(11, 5),
    "float32": FloatFormat(24, 8),
    "float64": FloatFormat(53, 11),
}
"""From the narrowest to the widest."""
