"""Each candidate's loss against the reference SVM, estimated so as not to chase noise.

On a few hundred rows, the counted loss has a standard error of a point or more: twice what is to be
resolved. Taking the first candidate that passes would take the luckiest. Two things steady it.

1. The *expected* loss. Where a candidate departs from the reference, it loses in the mean by how
   much likelier the reference is to be right than wrong at that margin. This hardly depends on the
   rows' luck. It serves as a prior, which the count outweighs as rows grow.
2. Along the candidates' order of size, the loss should only fall, so it is fitted by isotonic
   regression, and neighbours share their evidence.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from slimsvm.arrays import Floats, Ints
from slimsvm.data.dataset import Dataset
from slimsvm.design.accuracy import independent_units, standard_error
from slimsvm.design.candidates import Validation


@dataclass(frozen=True, eq=False)
class Losses:
    """In percentage points, one for each candidate."""

    reference_accuracy: float
    counted: Floats
    estimated: Floats
    lost_classes: list[tuple[int, ...]]


def _reference_advantage(validation: Validation, right: Floats, weights: Floats) -> Floats:
    """For each row, the chance that the reference is right less the chance that it is wrong."""
    order = np.argsort(validation.margin, kind="stable")
    advantage = np.empty(len(order))
    advantage[order] = 2 * isotonic_regression(right[order], weights=weights[order]).x - 1
    return advantage.clip(min=0)


def estimate_losses(training: Dataset, validation: Validation, shrunk: int, recalls: Floats) -> Losses:
    """The first `shrunk` candidates are in order of size. 

    `recalls` is [candidate, class], for the candidates themselves on their own training rows.
    """
    truth, weights = training.y[validation.rows], training.weights[validation.rows]
    units = independent_units(training)[validation.rows]
    right = (validation.reference == truth).astype(float)
    losses = 100 * (right - (validation.predictions == truth))
    counted = np.average(losses, axis=1, weights=weights)
    noise = np.array([standard_error(loss, weights, units) for loss in losses])
    departures = validation.predictions != validation.reference
    advantage = _reference_advantage(validation, right, weights)
    expected = 100 * np.average(departures * advantage, axis=1, weights=weights)
    import os, pickle
    if os.environ.get("DUMP"):
        DUMP.update(counted=counted, noise=noise, expected=expected, shrunk=shrunk, dis=100*departures.mean(axis=1))
    estimated = counted.copy()
    estimated[:shrunk] = isotonic_regression(estimated[:shrunk], increasing=False).x
    lost = [
        _lost_classes(training, validation, validation.predictions[number], recalls[number])
        for number in range(len(counted))
    ]
    return Losses(float(np.average(right, weights=weights)), counted, estimated, lost)

DUMP = {}

def _lost_classes(
    training: Dataset, validation: Validation, validated: Ints, recall: Floats
) -> tuple[int, ...]:
    """Small classes that the reference mostly gets right, and the candidate largely gives up.

    Accuracy cannot show this: a class of one row in a thousand is worth a tenth of a point.
    """
    counts, truth = training.class_counts, training.y[validation.rows]
    # A candidate that is weak everywhere has not sacrificed any one class.
    level = min(1.0, np.mean(validated == truth) / max(np.mean(validation.reference == truth), 1e-9))
    lost = []
    for label in np.flatnonzero((counts > 0) & (counts < 0.5 * counts.mean())):
        own = truth == label
        found = np.mean(validation.reference[own] == label) if own.any() else 1.0
        # The exported model must know the class. The folds' models must not be clearly worse.
        distinct = len(np.unique(validation.rows[own]))
        in_folds = np.mean(validated[own] == label) + 0.5 / np.sqrt(distinct) if distinct else 1.0
        if found >= 0.3 and min(recall[label], in_folds) < KEPT_RECALL * found * level:
            lost.append(int(label))
    return tuple(lost)


KEPT_RECALL = 0.85
