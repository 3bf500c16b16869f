"""What makes a model good at its task. The rest of the choice knows nothing of classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.optimize import isotonic_regression

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import independent_units, sample
from slimsvm.designer.validation import Scores, Validation
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats
from slimsvm.runtime.parallel import Workers
from slimsvm.stats.accuracy import standard_error

SMALL_CLASS = 0.5
"""A class is small if it has under this share of the mean number of rows."""
RECOGNISED = 0.3
"""The reference's recall of a small class, from which on a candidate must keep it."""
KEPT_RECALL = 0.85
RECALL_DOUBT = 0.8
"""Over the root of a class's rows, this is the folds' sampling error that is forgiven."""
RECALL_SLACK = 0.02
"""Of one class's recall that may be traded for another's, under a weighted given model."""
RECALL_ROWS = 3000


class Metric(Protocol):
    """Judges out-of-fold scores."""

    def losses(self, validation: Validation, scores: Scores) -> Floats:
        """[validated row] the loss that the scores incur there, from 0 to 1."""

    def expected_losses(self, validation: Validation) -> Floats:
        """[candidate, validated row] what each can expect to lose against the reference, by a
        measure that hardly depends on the luck of the rows' own labels."""

    def vetoes(
        self, validation: Validation, models: Sequence[IntegerModel], workers: Workers
    ) -> list[str | None]:
        """For each candidate, a fault that the mean loss cannot show. The reference is last."""


@dataclass(frozen=True, eq=False)
class ErrorRate:
    """A wrong label costs 1, and no small class may be given up."""

    training: Dataset
    seed: int = 0
    keep_recalls: bool = False
    """Nor may one class's recall be traded for another's."""

    def losses(self, validation: Validation, scores: Scores) -> Floats:
        """[validated row] 1 where the answer is wrong."""
        return np.asarray(scores.answers != self.training.y[validation.rows], np.float64)

    def expected_losses(self, validation: Validation) -> Floats:
        """Where a candidate departs from the reference, it loses by how much likelier the
        reference is right than wrong at that margin."""
        reference = validation.reference
        right = 1 - self.losses(validation, reference)
        weights = self.training.weights[validation.rows]
        order = np.argsort(reference.leads, kind="stable")
        chance_right = np.empty(len(order))
        chance_right[order] = isotonic_regression(right[order], weights=weights[order]).x
        advantage = (2 * chance_right - 1).clip(min=0)
        departures = np.array([each.answers != reference.answers for each in validation.candidates])
        return np.where(departures, advantage, 0.0)

    def vetoes(
        self, validation: Validation, models: Sequence[IntegerModel], workers: Workers
    ) -> list[str | None]:
        """For each candidate, the first class that it gives up, in words."""
        random = np.random.default_rng(self.seed)
        seen = sample(self.training, RECALL_ROWS, random).observed(random)

        def recall_on_own_rows(model: IntegerModel) -> Floats:
            found = np.bincount(seen.y, model.class_indices(seen.X) == seen.y, seen.classes)
            return np.asarray(found / seen.class_counts.clip(1))

        recalls = workers.map(recall_on_own_rows, models)
        vetoes: list[str | None] = []
        for scores, recall in zip(validation.candidates, recalls, strict=True):
            lost = self.small_classes_lost(validation, scores, recall, recalls[-1])
            if self.keep_recalls:
                lost += self.classes_traded(validation, scores)
            labels = self.training.schema.labels
            vetoes.append(f"gives up rows of class {labels[min(lost)]!r}" if lost else None)
        return vetoes

    def small_classes_lost(
        self, validation: Validation, scores: Scores, recall: Floats, reference_recall: Floats
    ) -> list[int]:
        """Small classes that the reference recognises, and the candidate gives up.

        Accuracy cannot show this: a class of one row in a thousand is worth a tenth of a point.
        Both recalls are [class], those of the finished models on their own training rows.
        """
        counts = self.training.class_counts
        truth = self.training.y[validation.rows]
        right = scores.answers == truth
        reference_right = validation.reference.answers == truth
        # A candidate that is weak everywhere has not sacrificed any one class.
        level = min(1.0, right.mean() / max(reference_right.mean(), 1e-9))
        lost = []
        for label in np.flatnonzero((counts > 0) & (counts < SMALL_CLASS * counts.mean())):
            own = truth == label
            found, kept = reference_recall[label], recall[label]
            # The exported model must know the class. The folds' models must not be clearly worse.
            if distinct := len(np.unique(validation.rows[own])):
                found = min(found, reference_right[own].mean())
                kept = min(kept, right[own].mean() + RECALL_DOUBT / np.sqrt(distinct))
            if found >= RECOGNISED and kept < KEPT_RECALL * found * level:
                lost.append(int(label))
        return lost

    def classes_traded(self, validation: Validation, scores: Scores) -> list[int]:
        """Classes whose recall falls by clearly more than the accuracy does.

        Weighted accuracy is flat about its best threshold, so it cannot show this drift.
        """
        truth = self.training.y[validation.rows]
        weights = self.training.weights[validation.rows]
        units = independent_units(self.training)[validation.rows]
        excess = self.losses(validation, scores) - self.losses(validation, validation.reference)
        overall = max(np.average(excess, weights=weights), 0)
        traded = []
        for label in np.unique(truth):
            own = truth == label
            doubt = standard_error(excess[own], weights[own], units[own])
            if excess[own].mean() - overall - doubt > RECALL_SLACK:
                traded.append(int(label))
        return traded
