"""Favouring a network's classes until it predicts each class as often as its reference does."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.shrink.network import Network

SWEEPS = 5
"""Over the classes, since each one's shift changes the others' counts. Two classes need one."""


@dataclass(frozen=True, eq=False)
class Quota:
    """How often the reference predicts each class on real rows."""

    rows: Floats
    """[row, feature], through the small model's input map."""
    counts: Ints
    """[class]"""


def favours_for(network: Network, quota: Quota) -> Floats:
    """[class] what to add to the scores, for each class to get as many rows as the quota's."""
    scores = network.scores(quota.rows)
    contested = np.flatnonzero((quota.counts > 0) & (quota.counts < len(scores)))
    shifts = np.zeros(scores.shape[1])
    for _ in range(1 if len(shifts) == 2 else SWEEPS):
        for label in contested:
            shifted = scores + shifts
            lead = shifted[:, label] - np.delete(shifted, label, axis=1).max(axis=1)
            count = quota.counts[label]
            # Halfway between the last row that gets the class and the first that does not.
            shifts[label] -= np.sort(lead)[::-1][count - 1 : count + 1].mean()
    return shifts
