"""Whether the classes of a recording differ by no more than its readings drift.

Where each class was recorded once, its test rows continue its training rows. Drift alone then
tells the classes apart, and as well in every class, so their agreement is no evidence.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from slimsvm.data.geometry import standardised
from slimsvm.data.splits import LONGEST_WHOLE_BOUT
from slimsvm.runtime.arrays import Floats, Ints

ALL_DRIFT = ", and the classes differ no more than the readings drift"
"""The end of the reason for such a split."""
STRETCHES = 4
"""A bout is cut into so many, whose means are compared."""
MEMORIES_A_BOUT = 25
"""In a bout that outlasts the memory more often, the readings wander but do not drift away."""
FEWEST_BOUTS = 3
"""One change of label is too little to judge by, and two classes get a wide interval anyway."""
CHANCE = 0.025
"""How often drift may pass for a step between classes."""


def classes_may_be_drift(X: Floats, y: Ints, order: Ints, memory: int) -> bool:
    """Whether most classes are one bout, and no feature steps where the label changes.

    The mean moves from each stretch to the next. Fisher's F compares those moves at the changes of
    label with those within the bouts.

    Parameters
    ----------
    X, y : [row, feature] and [row]
    order : The rows' indices, earliest first.
    memory : Rows of a class depend on each other up to this many apart.
    """
    y = y[order]
    starts = np.flatnonzero(np.diff(y, prepend=-1))
    lengths = np.diff(starts, append=len(y))
    alone = lengths > LONGEST_WHOLE_BOUT * np.bincount(y)[y[starts]]
    drifting = alone & (lengths < MEMORIES_A_BOUT * memory)
    if 2 * drifting.sum() < len(np.unique(y)) or np.sum(lengths >= STRETCHES) < FEWEST_BOUTS:
        return False

    bouts = np.split(standardised(X)[order], starts[1:])
    means = np.array(  # [bout, stretch, feature]
        [
            [stretch.mean(axis=0, dtype=float) for stretch in np.array_split(bout, STRETCHES)]
            for bout in bouts
            if len(bout) >= STRETCHES
        ]
    )
    within = np.square(np.diff(means, axis=1)).reshape(-1, X.shape[1])
    at_changes = np.square(means[1:, 0] - means[:-1, -1])
    limit = special.fdtri(len(at_changes), len(within), 1 - CHANCE / X.shape[1])
    return bool(np.all(at_changes.mean(axis=0) <= limit * within.mean(axis=0)))
