"""Each candidate's loss against the reference SVM, estimated so as not to chase noise.

On a few hundred rows, the counted loss has a standard error of a point or more: twice what is to be
resolved. The first candidate to pass would be the luckiest, and often none would pass. So:

1. Where a candidate departs from the reference, it can expect to lose by how much likelier the
   reference is right than wrong at that margin. This sum hardly depends on the rows' luck. Less its
   value for the largest shrunken model, whose departures are no fault of size, it is the prior.
2. Prior and count are averaged by their precisions, so the count takes over as rows grow. The
   result never strays more than two standard errors from the count.
3. Loss should only fall with size, so isotonic regression lets neighbours share their evidence.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import independent_units
from slimsvm.designer.candidates import Kind, Validation
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.stats.accuracy import standard_error

PRIOR_SPREAD = 0.35
"""Points. The prior's standard deviation is this plus half the prior."""
KEPT_RECALL = 0.85
RECALL_SLACK = 2.0
"""Points of one class's recall that may be traded for another's, under a weighted given model."""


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


def steadied(counted: Floats, noise: Floats, expected: Floats, kinds: Sequence[Kind]) -> Floats:
    """Shrunken candidates of one kind come in order of size."""
    plain, projected = (np.array(kinds) == kind for kind in ("shrunk", "projected"))

    def falling(values: Floats) -> Floats:
        values = values.copy()
        for chain in filter(np.any, (plain, projected)):
            values[chain] = isotonic_regression(values[chain], increasing=False).x
        return values

    expected = falling(expected)
    prior = np.maximum(expected - expected[plain][-1], 0)
    variance = (PRIOR_SPREAD + prior / 2) ** 2
    blend = prior + (counted - prior) * variance / (variance + noise**2)
    return falling(np.clip(blend, counted - 2 * noise, counted + 2 * noise))


def estimate_losses(
    training: Dataset,
    validation: Validation,
    kinds: Sequence[Kind],
    recalls: Floats,
    keep_recalls: bool = False,
) -> Losses:
    """`recalls` is [candidate, class], on the candidates' training rows. The reference is last.

    With `keep_recalls`, a candidate also loses a class by trading its recall for another's.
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
    lost = [
        _lost_classes(training, validation, predictions, recall, recalls[-1])
        for predictions, recall in zip(validation.predictions, recalls, strict=True)
    ]
    if keep_recalls:
        for label in np.unique(truth).tolist():
            own = truth == label
            # Weighted accuracy is flat about its best threshold, so it cannot show this drift.
            drift = losses[:, own].mean(axis=1) - counted.clip(min=0)
            errors = np.array([standard_error(e[own], weights[own], units[own]) for e in losses])
            for number in np.flatnonzero(drift - errors > RECALL_SLACK):
                lost[number] = tuple(sorted({*lost[number], label}))
    accuracy = float(np.average(right, weights=weights))
    return Losses(accuracy, counted, steadied(counted, noise, expected, kinds), lost)


def _lost_classes(
    training: Dataset, validation: Validation, validated: Ints, recall: Floats, best: Floats
) -> tuple[int, ...]:
    """Small classes that the reference recognises, and the candidate gives up.

    Accuracy cannot show this: a class of one row in a thousand is worth a tenth of a point.
    """
    counts, truth = training.class_counts, training.y[validation.rows]
    # A candidate that is weak everywhere has not sacrificed any one class.
    level = min(
        1.0, np.mean(validated == truth) / max(np.mean(validation.reference == truth), 1e-9)
    )
    lost = []
    for label in np.flatnonzero((counts > 0) & (counts < 0.5 * counts.mean())):
        own = truth == label
        distinct = len(np.unique(validation.rows[own]))
        found = min(np.mean(validation.reference[own] == label) if distinct else 1.0, best[label])
        # The exported model must know the class. The folds' models must not be clearly worse.
        in_folds = np.mean(validated[own] == label) + 0.8 / np.sqrt(distinct) if distinct else 1.0
        if found >= 0.3 and min(recall[label], in_folds) < KEPT_RECALL * found * level:
            lost.append(int(label))
    return tuple(lost)
