"""Telling far values, such as spikes and error codes, from ordinary ones."""

from __future__ import annotations

import numpy as np

from slimsvm.runtime.arrays import Floats

JUMP = 64
"""A value is far if it is this many times the next smaller one, or lies beyond one that is."""
CENTRE_SAMPLE = 128
CENTRAL_SPREADS = 8


def last_before_jump(sizes: Floats, least: Floats | float) -> Floats:
    """[feature] the largest of sizes [row, feature] that is not far, or infinity if none is far.

    Sizes below `least` [feature] count as that.
    """
    ranked = np.maximum(np.sort(sizes, axis=0), least)
    before_jump = np.where(ranked[1:] / JUMP > ranked[:-1], ranked[:-1], np.inf)
    return np.asarray(before_jump.min(axis=0, initial=np.inf))


def central_point(points: Floats) -> Floats:
    """[dimension] the mean of a sample of [point, dimension], without those far from its median."""
    sample = points[:: 1 + len(points) // CENTRE_SAMPLE]
    middle = len(sample) // 2
    median = np.sort(sample, axis=0)[middle]
    offsets = sample - median
    distances = np.abs(offsets).max(axis=1)
    central = distances <= CENTRAL_SPREADS * np.sort(distances)[middle]
    return np.asarray(median + offsets[central].mean(axis=0))
