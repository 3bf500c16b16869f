"""Fitting each channel's codes to the range of its training samples."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from slimsvm.data.recordings import Recordings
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
    scales = []
    for column in training.samples.T:
        known = column[np.isfinite(column)].astype(np.float64)
        middle, half_range = _range(known) if len(known) else (0.0, 1.0)
        scale = _even(middle, half_range, limit, whole=whole)
        peaks = np.fmax.reduceat(np.abs(column), starts).astype(np.float64)
        quiet = (peaks > 0) & (peaks < math.ldexp(QUIET_CODES, -scale.exponent))
        labels = training.y[starts]
        shares = np.bincount(labels, quiet) / np.bincount(labels).clip(min=1)
        if not whole and np.count_nonzero(shares >= QUIET_SHARE) >= 2:
            scale = _compressed(peaks[quiet], abs(middle) + half_range, limit)
        scales.append(scale)
    exponents, offsets, octave_bits = np.array(scales).T
    return Sampler(
        whole=whole, exponents=exponents, offsets=offsets, limit=limit, octave_bits=octave_bits
    )


def _even(middle: float, half_range: float, limit: int, *, whole: bool) -> _Scale:
    exponent = math.floor(math.log2(limit / (HEADROOM * half_range)))
    if middle:
        exponent = min(exponent, math.floor(math.log2(LARGEST_OFFSET / abs(middle))))
    exponent = int(np.clip(exponent, *(WHOLE_EXPONENTS if whole else FLOAT_EXPONENTS)))
    return _Scale(exponent, round(math.ldexp(middle, exponent)), octave_bits=0)


def _compressed(quiet_peaks: Floats, largest: float, limit: int) -> _Scale:
    """From below the quiet windows to above the largest sample."""
    exponent = SPARE_OCTAVES - math.floor(math.log2(np.quantile(quiet_peaks, 0.1)))
    exponent = int(np.clip(exponent, *FLOAT_EXPONENTS))
    octaves = max(1.0, math.log2(HEADROOM * largest) + exponent)
    octave_bits = min(math.floor(math.log2(limit / octaves)), MOST_OCTAVE_BITS)
    return _Scale(exponent, offset=0, octave_bits=octave_bits)


def _range(values: Floats) -> tuple[float, float]:
    """The middle, and half of the width."""
    low, high = np.quantile(values[:: 1 + len(values) // 100_000], [0.01, 0.99])
    allowed = MOST_SPIKE * (high - low) or np.inf
    low, high = max(values.min(), low - allowed), min(values.max(), high + allowed)
    return float(low + high) / 2, float(high - low) / 2 or 1.0
