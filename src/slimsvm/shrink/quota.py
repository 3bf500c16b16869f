"""Shifting a network's biases until it predicts each class as often as its reference does."""

from __future__ import annotations

from dataclasses import dataclass, replace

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


def meeting_quota(network: Network, quota: Quota) -> Network:
    """The network with biases at which each class is predicted on as many rows as the quota's."""
    scores = network.scores(quota.rows)
    single = scores.shape[1] == 1
    if single:  # the first class's score is zero
        scores = np.pad(scores, ((0, 0), (1, 0)))
    contested = np.flatnonzero((quota.counts > 0) & (quota.counts < len(scores)))
    shifts = np.zeros(scores.shape[1])
    for _ in range(1 if single else SWEEPS):
        for label in contested:
            shifted = scores + shifts
            lead = shifted[:, label] - np.delete(shifted, label, axis=1).max(axis=1)
            count = quota.counts[label]
            # Halfway between the last row that gets the class and the first that does not.
            shifts[label] -= np.sort(lead)[::-1][count - 1 : count + 1].mean()
    return replace(network, bias=network.bias + (np.diff(shifts) if single else shifts))
