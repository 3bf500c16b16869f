"""The front end's compiled loops. They are imported at their first use, since Numba is slow to."""

from __future__ import annotations

import numpy as np

from slimsvm.model.front.signals import RESONANCE_BITS, Stream
from slimsvm.runtime.arrays import Ints
from slimsvm.runtime.simd import compiled


@compiled
def smooth(source: Stream, bounds: Ints, shift: int, values: Stream) -> None:
    """Fill `values` as `Smooth` says."""
    for recording in range(len(bounds) - 1):
        start, end = bounds[recording], bounds[recording + 1]
        state = np.int64(source[start])
        for at in range(start, end):
            state += (source[at] - state) >> shift
            values[at] = state


@compiled
def resonate(
    source: Stream, bounds: Ints, constants: tuple[int, int, int, int], values: Stream
) -> None:
    """Fill `values` as `Resonance` says."""
    turn, decay, gain, limit = constants
    for recording in range(len(bounds) - 1):
        last = before = 0
        for at in range(bounds[recording], bounds[recording + 1]):
            total = turn * last - decay * before + gain * source[at]
            before = last
            last = min(max(total >> RESONANCE_BITS, -limit), limit)
            values[at] = last


@compiled
def sums(values: Stream, starts: Ints, length: int, found: Stream) -> None:
    """Fill `found` with the sum of `length` values from each start."""
    for window in range(len(starts)):
        stretch = values[starts[window] : starts[window] + length]
        total = 0
        for at in range(length):
            total += stretch[at]
        found[window] = total


@compiled
def maxima(values: Stream, starts: Ints, length: int, found: Stream) -> None:
    """Fill `found` with the largest of `length` values from each start."""
    for window in range(len(starts)):
        stretch = values[starts[window] : starts[window] + length]
        largest = stretch[0]
        for at in range(length):
            largest = max(largest, stretch[at])
        found[window] = largest
