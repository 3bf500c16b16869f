"""Number formats."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from slimsvm.errors import InputError
from slimsvm.model.fields import check_integer

Rounding = Literal["nearest", "truncate"]
"""To nearest with ties to even, or towards zero."""

DOUBLE_PRECISION = 53
DOUBLE_EXPONENT_BITS = 11
"""Every format's numbers are carried in doubles, so none may be finer or wider."""
FEWEST_BITS = 2
FRACTION_BITS_RANGE = -64, 128
SATURATES = 0.0
"""As a `NumberGrid`'s `overflow` or `infinity`: the result stops at the end of the range."""


class NumberGrid(NamedTuple):
    """A format as compiled code sees it. Its numbers have at most `precision` significant bits,
    are multiples of 2^least_exponent, and lie from `least` to `most`."""

    precision: int
    least_exponent: int
    truncate: bool
    least: float
    most: float
    overflow: float
    """What a result past the range becomes, with its sign; or SATURATES."""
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
    """Binary floating point as in IEEE 754, with subnormals, for `simulate` and `error_bound`.

    Parameters
    ----------
    precision : Significant bits, counting the hidden one: from 2 to 53.
    exponent_bits : From 2 to 11. The default is double's, so that only the precision matters.
    rounding : "nearest", with ties to even, or "truncate", towards zero.
    infinities : Without them, the top exponent holds numbers too, and overflow to nearest gives
        NaN, as in e4m3fn. Such a format has at most 10 exponent bits.

    Examples
    --------
    >>> FloatFormat(11, 5) == FloatFormat.named("float16")
    True
    """

    precision: int
    exponent_bits: int = DOUBLE_EXPONENT_BITS
    rounding: Rounding = "nearest"
    infinities: bool = True

    def __post_init__(self) -> None:
        most_exponent_bits = DOUBLE_EXPONENT_BITS if self.infinities else DOUBLE_EXPONENT_BITS - 1
        _check_bits(self, "precision", FEWEST_BITS, DOUBLE_PRECISION)
        _check_bits(self, "exponent_bits", FEWEST_BITS, most_exponent_bits)
        _check_rounding(self.rounding)

    @classmethod
    def named(cls, name: str) -> FloatFormat:
        """One of "e5m2", "e4m3fn", "bfloat16", "float16", "float32" and "float64"."""
        if name not in NAMED_FORMATS:
            raise InputError(f"unknown format {name!r}: use {', '.join(NAMED_FORMATS)}")
        return NAMED_FORMATS[name]

    @property
    def grid(self) -> NumberGrid:
        """The format's numbers, as the compiled loops take them."""
        bias = 2 ** (self.exponent_bits - 1) - 1
        ulp = 2.0 ** (1 - self.precision)
        if self.infinities:
            most = math.ldexp(2 - ulp, bias)
            infinity = math.inf
        else:  # the top exponent's last code is NaN
            most = math.ldexp(2 - 2 * ulp, bias + 1)
            infinity = math.nan
        truncate = self.rounding == "truncate"
        return NumberGrid(
            precision=self.precision,
            least_exponent=2 - bias - self.precision,
            truncate=truncate,
            least=-most,
            most=most,
            overflow=SATURATES if truncate else infinity,
            infinity=infinity,
        )


@dataclass(frozen=True)
class FixedFormat:
    """Two's complement fixed point with saturation, for `simulate` and `error_bound`.

    Parameters
    ----------
    bits : All the bits, counting the sign and the fraction: from 2 to 53.
    fraction_bits : Numbers are multiples of 2 ** -fraction_bits. From -64 to 128.
    rounding : "nearest", with ties to even, or "truncate", towards zero.

    Examples
    --------
    >>> FixedFormat(16, 8).grid.most  # from -128, in steps of 1/256
    127.99609375
    """

    bits: int
    fraction_bits: int
    rounding: Rounding = "nearest"

    def __post_init__(self) -> None:
        _check_bits(self, "bits", FEWEST_BITS, DOUBLE_PRECISION)
        _check_bits(self, "fraction_bits", *FRACTION_BITS_RANGE)
        _check_rounding(self.rounding)

    @property
    def grid(self) -> NumberGrid:
        """The format's numbers, as the compiled loops take them."""
        step = 2.0**-self.fraction_bits
        top = 2 ** (self.bits - 1) * step
        return NumberGrid(
            precision=DOUBLE_PRECISION,
            least_exponent=-self.fraction_bits,
            truncate=self.rounding == "truncate",
            least=-top,
            most=top - step,
            overflow=SATURATES,
            infinity=SATURATES,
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
