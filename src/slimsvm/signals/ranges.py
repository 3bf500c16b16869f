"""Fitting each channel's codes to the range of its training samples."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from slimsvm.data.recordings import Recordings
from slimsvm.errors import InputError, option
from slimsvm.model.front.sampler import (
    FLOAT_EXPONENTS,
    LARGEST_LIMIT,
    LARGEST_OFFSET,
    MOST_OCTAVE_BITS,
    WHOLE_EXPONENTS,
    Sampler,
)
from slimsvm.runtime.arrays import Floats

HEADROOM = 1.5
"""Samples saturate at this many times the training range, or up to twice as far."""
MOST_SPIKE = 50
"""A spike widens the range to at most so many times that of all but the outer hundredths."""
MOST_LOPSIDED = 0.25
"""A range is centred on zero if its middle lies within this share of half its width."""
QUANTILE_SAMPLES = 100_000
WINDOW_BUDGET = 2**29
"""The largest code times the window, which leaves room for signals of four times the codes."""
QUIET_CODES = 16
"""Even codes blur a window whose samples all lie within so many of zero."""
QUIET_SHARE = 0.25
"""A class is blurred if this share of its windows is."""
SPARE_OCTAVES = 4
"""A compressed channel resolves so much below the peaks of its quietest windows."""


class _Scale(NamedTuple):
    """One channel's part of a `Sampler`."""

    exponent: int
    offset: int
    octave_bits: int


def fitted_sampler(training: Recordings, window: int, *, whole: bool) -> Sampler:
    """With even codes, but for float channels on which those would blur two classes or more."""
    limit = min(LARGEST_LIMIT, WINDOW_BUDGET // window - 1)
    starts = np.arange(0, len(training.samples), window)
    labels = training.y[starts]
    windows_of_class = np.bincount(labels).clip(min=1)
    scales = []
    for name, column in zip(training.channels, training.samples.T, strict=True):
        middle, half_range = _range(column)
        _check_resolved(name, half_range, limit)
        scale = _even(middle, half_range, limit, whole=whole)
        if not whole:
            peaks = np.fmax.reduceat(np.abs(column), starts).astype(np.float64)
            quiet = (peaks > 0) & (peaks < math.ldexp(QUIET_CODES, -scale.exponent))
            blurred = np.bincount(labels, quiet) / windows_of_class >= QUIET_SHARE
            if np.count_nonzero(blurred) >= 2:
                scale = _compressed(peaks[quiet], abs(middle) + half_range, limit)
        scales.append(scale)
    exponents, offsets, octave_bits = np.array(scales).T
    return Sampler(
        whole=whole, exponents=exponents, offsets=offsets, limit=limit, octave_bits=octave_bits
    )


def _filling_exponent(size: float, limit: float) -> int:
    """The largest with which `size` stays within the limit."""
    return math.floor(math.log2(limit / size))


def _check_resolved(channel: str, half_range: float, limit: int) -> None:
    if _filling_exponent(HEADROOM * half_range, limit) > FLOAT_EXPONENTS[1]:
        raise InputError(
            f"channel {channel!r} has a range of only {2 * half_range:.2g}, too near the smallest "
            "float32 for the chip to resolve. Give it in a smaller unit, here and on the chip, or "
            f"leave it out with {option('ignore')}"
        )


def _even(middle: float, half_range: float, limit: int, *, whole: bool) -> _Scale:
    """Without an offset if the codes have room enough, which saves the chip a subtraction."""
    reach = HEADROOM * half_range
    exponent = _filling_exponent(reach, limit)
    if middle:
        exponent = min(exponent, _filling_exponent(abs(middle), LARGEST_OFFSET))
    exponent = int(np.clip(exponent, *(WHOLE_EXPONENTS if whole else FLOAT_EXPONENTS)))
    has_room = math.ldexp(abs(middle) + reach, exponent) <= limit
    # A missing sample gets the code 0, which must then be an ordinary one.
    is_centred = whole or abs(middle) <= MOST_LOPSIDED * half_range
    offset = 0 if has_room and is_centred else round(math.ldexp(middle, exponent))
    return _Scale(exponent, offset, octave_bits=0)


def _compressed(quiet_peaks: Floats, largest: float, limit: int) -> _Scale:
    """From below the quiet windows to above the largest sample."""
    exponent = SPARE_OCTAVES - math.floor(math.log2(np.quantile(quiet_peaks, 0.1)))
    exponent = int(np.clip(exponent, *FLOAT_EXPONENTS))
    octaves = max(1.0, math.log2(HEADROOM * largest) + exponent)
    octave_bits = min(_filling_exponent(octaves, limit), MOST_OCTAVE_BITS)
    return _Scale(exponent, offset=0, octave_bits=octave_bits)


def _range(column: Floats) -> tuple[float, float]:
    """The middle, and half of the width, which counts as 1 for a channel that never moves."""
    values = column[np.isfinite(column)].astype(np.float64)
    if not len(values):
        return 0.0, 1.0
    low, high = np.quantile(values[:: 1 + len(values) // QUANTILE_SAMPLES], [0.01, 0.99])
    allowed = MOST_SPIKE * (high - low) or np.inf
    low, high = max(values.min(), low - allowed), min(values.max(), high + allowed)
    return float(low + high) / 2, float(high - low) / 2 or 1.0
